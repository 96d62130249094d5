import type { Channel } from '../../core/channel';
import type { ListedTarget } from '../../core/channel-wording';
import { quoted } from '../../core/rules/catalog';
import { invalid, isCurfewError } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import { givenInput } from '../matching';
import { bindPreset, splitSettings } from '../preset-settings';
import { readCredential } from './credential';
import { addressOfHop } from './destination';
import { lineFor, mostLineBytes } from './login-shell';
import { withoutNames } from '../without-names';
import { builtInPresets } from './presets';
import { checkCommands } from './presets/check';
import { version1Presets } from './presets/version-1';
import { parseSshCall, type SshCall } from './rules/call';
import { matcher, notExact } from './rules/matcher';
import type { SshPattern } from './rules/pattern';
import { ruleWording } from './wording';
import { schema, type SshAction, type SshEndpoint, type SshParams } from './schema';

export const ssh: Channel<{
  endpoint: SshEndpoint;
  params: SshParams;
  call: SshCall;
  action: SshAction;
  pattern: SshPattern;
}> = {
  ...schema,
  title: 'SSH',
  labels: { heading: 'Command', verb: 'run', input_heading: 'Standard input', input_name: 'Standard input' },
  schemes: ['ssh'],
  runsCommands: true,
  address: addressOfHop,
  via: ({ proxy_command, jumps }) => [
    ...(proxy_command ? ['a ProxyCommand'] : []),
    ...jumps.map(addressOfHop),
  ],
  parseCall(params, targets, upload) {
    const { target, command, stdin, stdin_base64 } = params;
    return parseSshCall({ target, command, stdin: givenInput(params, stdin, stdin_base64, upload) }, targets);
  },
  paramsOf: (command, { name }) => ({ target: name, command }),
  matcher,
  withoutNames: (rule, target) => withoutNames(ssh.presets, rule, target),
  presets: {
    builtIn: (version) => (version > 1 ? builtInPresets : version1Presets),
    owns: ({ commands }) => commands !== undefined,
    check: checkCommands,
    parse: (preset, settings) => bindPreset(preset, splitSettings(settings)),
    objection: (target) => target.no_posix_shell && notExact(target),
  },
  contentOf: ({ command }) => ({ command }),

  refusal({ action, credential }) {
    if (Buffer.byteLength(lineFor(action).line) > mostLineBytes) {
      const hint =
        'The command is over 128 KiB once it is quoted for the login shell. Send the long part as stdin.';
      return { reason: 'invalid_request', hint };
    }
    try {
      readCredential(credential);
      return undefined;
    } catch (error) {
      if (!isCurfewError(error)) throw error;
      return { reason: 'no_credential', hint: [error.message, error.hint].filter(Boolean).join(' ') };
    }
  },

  openSender: async (clock) => (await import('./sender')).createSshSender({ clock }),
  ruleWording,
  grantFile: { find },
};

const isSsh = (target: Target): target is Target & { endpoint: SshEndpoint } =>
  target.endpoint.channel === 'ssh';

/** A grant file may leave out the user and the port, and give the target's name for its host. */
function find(address: string, targets: Target[]): ListedTarget | undefined {
  if (!URL.canParse(address)) return undefined;
  const { username, hostname, port } = new URL(address);
  const host = hostname.replace(/^\[|\]$/g, '').toLowerCase();
  const [target, other] = targets
    .filter(isSsh)
    .filter(
      ({ name, endpoint }) =>
        [endpoint.host.toLowerCase(), name.toLowerCase()].includes(host) &&
        ['', endpoint.user].includes(username) &&
        ['', String(endpoint.port)].includes(port),
    );
  if (target && other) {
    throw invalid(
      `${quoted(address)} fits ${target.name} and ${other.name}.`,
      'List the one that you mean by name.',
    );
  }
  return target && { target, within: '', byUrl: false };
}
