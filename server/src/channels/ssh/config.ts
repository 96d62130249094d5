// What `ssh` itself would do for a destination, as told by `ssh -G`.
import { existsSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import type { Surroundings } from '../../protocol/credential';
import { invalid } from '../../protocol/errors';
import { type Destination, parseDestination } from './destination';
import { runTool } from './programs';

const mostJumps = 8;
/** Windows' agent sets no SSH_AUTH_SOCK, and its ssh looks here. */
const systemAgent = process.platform === 'win32' ? '\\\\.\\pipe\\openssh-ssh-agent' : undefined;

export interface HopConfig {
  name: string;
  user: string;
  host: string;
  port: number;
  identityFiles: string[];
  certificateFiles: string[];
  identitiesOnly: boolean;
  agentSocket?: string;
  knownHostsFiles: string[];
  hostKeyAlias?: string;
  proxyJump?: string;
  proxyCommand?: string;
}

interface SshRoute {
  /** Nearest first. */
  jumps: HopConfig[];
  target: HopConfig;
  /** Reaches the nearest hop. */
  proxyCommand?: string;
}

/** As in ssh, only the nearest hop's own ProxyJump or ProxyCommand is followed further. */
export async function resolveRoute(destination: Destination, surroundings: Surroundings): Promise<SshRoute> {
  const target = await resolveHop(destination, surroundings);
  const jumps: HopConfig[] = [];
  let nearest = target;
  while (nearest.proxyJump !== undefined) {
    for (const jump of nearest.proxyJump.split(',').reverse()) {
      if (jumps.length === mostJumps) {
        throw invalid(
          `The way to ${destination.name} has more than ${mostJumps} jumps.`,
          'Check whether a ProxyJump also applies to its own jump host.',
        );
      }
      nearest = await resolveHop(parseDestination(jump), surroundings);
      jumps.unshift(nearest);
    }
  }
  return { jumps, target, proxyCommand: nearest.proxyCommand };
}

export async function resolveHop(destination: Destination, surroundings: Surroundings): Promise<HopConfig> {
  const { name, user, port } = destination;
  const words = [
    ...configFlag(surroundings.home),
    ...(user === undefined ? [] : ['-l', user]),
    ...(port === undefined ? [] : ['-p', String(port)]),
  ];
  const { code, stdout, stderr } = await runTool('ssh', ['-G', '-T', ...words, '--', name], surroundings);
  if (code === 0) return readConfig(name, stdout, surroundings);
  if (code !== 'ENOENT')
    throw invalid(`\`ssh -G ${name}\` failed: ${stderr}`, 'Correct the SSH configuration.');
  if (user === undefined) {
    throw invalid(`Resolving ${name} needs ssh, which is not on PATH.`, 'Use ssh://user@host[:port].');
  }
  return readConfig(name, `user ${user}\nhostname ${name}\nport ${port ?? 22}`, surroundings);
}

/** ssh looks in the account's home folder whatever HOME says. Naming a file also skips the system's. */
function configFlag(home: string): string[] {
  if (home === userInfo().homedir) return [];
  const file = join(home, '.ssh', 'config');
  return ['-F', existsSync(file) ? file : 'none'];
}

function readConfig(name: string, dump: string, surroundings: Surroundings): HopConfig {
  const lines = dump.split(/\r?\n/);
  const all = (key: string) =>
    lines.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
  const one = (key: string) => all(key).at(0);
  const login = { user: one('user') ?? '', host: one('hostname') ?? name, port: Number(one('port')) };
  const hostKeyAlias = one('hostkeyalias');

  const tokens: Record<string, string> = {
    '%': '%',
    d: surroundings.home,
    h: login.host,
    k: hostKeyAlias ?? name,
    l: hostname(),
    n: name,
    p: String(login.port),
    r: login.user,
    u: userInfo().username,
  };
  const expand = (text: string) => text.replace(/%(.)/g, (whole, letter: string) => tokens[letter] ?? whole);
  const path = (text: string) => underHome(expand(text), surroundings.home);
  const files = (key: string) => one(key)?.split(/ (?=[/~]|[A-Z]:)/) ?? [];
  const proxyCommand = one('proxycommand');
  const agent = one('identityagent') ?? 'SSH_AUTH_SOCK';
  const namedAgent = agent === 'none' ? undefined : path(agent);

  return {
    name,
    ...login,
    identityFiles: all('identityfile').map(path),
    certificateFiles: all('certificatefile').map(path),
    identitiesOnly: one('identitiesonly') === 'yes',
    agentSocket: /^\$?SSH_AUTH_SOCK$/.test(agent) ? (surroundings.ssh_auth_sock ?? systemAgent) : namedAgent,
    knownHostsFiles: [...files('userknownhostsfile'), ...files('globalknownhostsfile')].map(path),
    hostKeyAlias,
    proxyJump: one('proxyjump'),
    proxyCommand: proxyCommand && expand(proxyCommand),
  };
}

/** `ssh -G` leaves `~` in some paths, and in others has put the account's home folder. */
function underHome(path: string, home: string): string {
  const account = userInfo().homedir;
  if (path.startsWith('~/')) return join(home, path.slice(2));
  const inHome = path.replaceAll('${HOME}', home);
  return inHome.startsWith(join(account, '.ssh/')) ? join(home, inHome.slice(account.length)) : inHome;
}
