import { homedir } from 'node:os';
import type { ChannelName } from '../../../server/src/protocol/channel';
import { hasReason } from '../../../server/src/protocol/errors';
import type { Params } from '../../../server/src/protocol/methods';
import { Name, type UnknownHostKey } from '../../../server/src/protocol/target';
import type { Broker } from '../broker/broker';
import { checkLabel, type Fields } from '../forms/fields';
import { showForm } from '../forms/form';
import { confirm, tell } from '../ui/prompts';
import { credentialFields, keyUnlocker } from './credentials';
import { sshHosts } from './ssh-hosts';
import { pathField } from './try-path';

const title = 'Add Target';

export async function addTarget(broker: Broker): Promise<void> {
  await broker.approver();
  const aliases = sshHosts(homedir());
  const withKey = keyUnlocker(title);
  /** The host keys that the person has compared, by the address that they were shown for. */
  const trusted = new Map<string, string[]>();

  showForm(broker, {
    title,
    intro: 'Agents will be able to ask for access to it. It is tested before it is saved.',
    describe(fields, failure) {
      const { channel, url } = addressFields(fields, aliases);
      const name = nameField(fields, url, broker.overview?.targets ?? []);
      const environment = environmentFields(fields);
      const auth = credentialFields(fields, channel, url);
      const path = channel === 'http' ? pathField(fields, { optional: true }) : undefined;
      const { ca, hostKeys = [] } = trustFields(fields, channel);

      const add = async (test?: Params<'target/add'>['test']): Promise<void> => {
        const host_keys = [...hostKeys, ...(trusted.get(url) ?? [])];
        const target = { name, url, environment, test, ...(channel === 'ssh' ? { host_keys } : { ca }) };
        const added = await withKey(auth, (spec) => broker.request('target/add', { ...target, ...spec }));
        if (added.unknown_host_key) {
          trusted.set(url, [...(trusted.get(url) ?? []), await confirmHostKey(added.unknown_host_key)]);
          await add(test);
        } else tell(`Added ${name}. ${added.tested ?? 'It was not tested.'}`);
      };
      const tested = { label: 'Test and Add', busy: 'Testing…', run: () => add({ path }) };
      const untested = { label: 'Add Without Testing', busy: 'Adding…', run: () => add() };
      return hasReason(failure, 'target_unreachable', 'no_credential') ? [tested, untested] : [tested];
    },
  });
}

const addresses: Record<ChannelName, { scheme: string; help: string; placeholder: string }> = {
  http: {
    scheme: 'https',
    help: 'With a base path, if you wish.',
    placeholder: 'https://ops.example.com/api',
  },
  ssh: {
    scheme: 'ssh',
    help: 'The user, the host and any port. A command such as ssh -p 2222 deploy@worker works too.',
    placeholder: 'deploy@worker.example.com:22',
  },
};

function addressFields(fields: Fields, aliases: string[]): { channel: ChannelName; url: string } {
  const { channel, alias } = fields.choice<{ label: string; channel: ChannelName; alias?: string }>('Kind', [
    { label: 'HTTP API', channel: 'http' },
    { label: 'SSH host', channel: 'ssh' },
    ...aliases.map((alias) => ({ label: `${alias}, from your SSH config`, channel: 'ssh' as const, alias })),
  ]);
  if (alias) return { channel, url: `ssh://${alias}` };
  const { scheme, help, placeholder } = addresses[channel];
  const complete = (typed: string) => {
    const text = channel === 'ssh' ? addressInCommand(typed) : typed;
    return text === '' || text.includes('://') ? text : `${scheme}://${text}`;
  };
  const check = (text: string) => {
    const address = URL.parse(complete(text));
    if (!address?.protocol.startsWith(channel) || /\s/.test(complete(text)))
      return `Write it as ${placeholder}, or choose another kind.`;
    if (address.password || (address.username && channel === 'http'))
      return 'Leave the login out: it goes below.';
    return /[?#]/.test(text) ? 'Leave out the query and the fragment.' : undefined;
  };
  return { channel, url: complete(fields.text('Address', { help, placeholder, check })) };
}

/** `ssh -p 2222 deploy@worker` as `deploy@worker:2222`. Text with any other option stays as it is. */
function addressInCommand(text: string): string {
  const [, before, host, after] = /^(?:ssh +)?(?:-p *(\d+) +)?([^\s-]\S*)(?: +-p *(\d+))?$/.exec(text) ?? [];
  return host === undefined ? text : [host, before ?? after ?? []].flat().join(':');
}

function nameField(fields: Fields, url: string, targets: { name: string }[]): string {
  return fields.text('Name', {
    initial: /^\w+:\/\/(?:[^@/]*@)?(?![^/]*@)(?:(?:api|www)\.)?([a-z][\w-]*)/i.exec(url)?.[1],
    help: 'Rules call the target by it.',
    check(name) {
      if (targets.some((target) => target.name === name)) return 'A target has this name already.';
      return Name.safeParse(name).success
        ? undefined
        : 'Use up to 63 letters, digits, dots, dashes and underscores.';
    },
  });
}

function environmentFields(fields: Fields): string {
  const other = { label: 'Another…' };
  const chosen = fields.choice('Environment', [
    { label: 'production' },
    { label: 'staging' },
    { label: 'development' },
    other,
  ]);
  const help = 'It counts as production, unless it is known to mean otherwise.';
  return chosen === other ? fields.text('Its label', { help, check: checkLabel }) : chosen.label;
}

/** How the target proves who it is, where the usual way will not do. */
function trustFields(fields: Fields, channel: ChannelName): { ca?: string; hostKeys?: string[] } {
  if (channel === 'http') {
    const help = 'For a private authority. The target then trusts only the certificates in it.';
    return { ca: fields.file('CA file', { optional: true, help }) || undefined };
  }
  const key = fields.text('Host key', {
    optional: true,
    placeholder: 'SHA256:…',
    help: 'Without it, known_hosts decides, and you are shown a key that is not in there.',
    check: (text) =>
      /^SHA256:[a-z\d+/]{43}=?$/i.test(text) ? undefined : 'Write SHA256: and 43 characters.',
  });
  return { hostKeys: key ? [key] : [] };
}

async function confirmHostKey({ host, port, type, fingerprint }: UnknownHostKey): Promise<string> {
  const detail = `${type}\n${fingerprint}\n\nCompare it with what the host’s owner gives you. Any other key will be refused.`;
  await confirm(`Is this the host key of ${host}:${port}?`, detail, 'Trust This Key');
  return fingerprint;
}
