/** Adds `curfew mcp` to an agent's settings for this user, through the agent's own `mcp add` where it has one. */
import spawn from 'cross-spawn';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { storeFile, storeHome } from '../../machine/paths';
import { CurfewError, invalid } from '../../protocol/errors';
import { launcherPath, readLauncher, writeLauncher } from '../../sdk/launcher';
import { quoteWord } from '../../words/text';
import type { Cli } from '../cli';
import { addToCursor, cursorFolder } from './cursor';

interface KnownAgent {
  /** Its word for `curfew connect`, and its program. */
  agent: string;
  name: string;
  add(run: RunProgram, server: ServerCommand): Promise<void> | void;
}
type RunProgram = (...words: string[]) => Promise<void>;
type ServerCommand = [command: string, ...args: string[]];

const agents: KnownAgent[] = [
  {
    agent: 'claude',
    name: 'Claude Code',
    async add(run, server) {
      const add = () => run('mcp', 'add', '--scope', 'user', 'curfew', '--', ...server);
      await add().catch(async (error: unknown) => {
        if (!String(error).includes('already exists')) throw error;
        await run('mcp', 'remove', '--scope', 'user', 'curfew');
        await add();
      });
    },
  },
  { agent: 'codex', name: 'Codex', add: (run, server) => run('mcp', 'add', 'curfew', '--', ...server) },
  {
    agent: 'gemini',
    name: 'Gemini CLI',
    add: (run, server) => run('mcp', 'add', '--scope', 'user', 'curfew', ...server),
  },
  { agent: 'cursor', name: 'Cursor', add: (_, [command, ...args]) => addToCursor(command, args) },
];

export function listAgents(cli: Cli): void {
  const found = agents.map(({ agent, name }) => ({ agent, name, installed: isInstalled(agent) }));
  cli.show({ agents: found }, [
    ...found.map(
      ({ agent, name, installed }) =>
        `${agent.padEnd(8)}${name.padEnd(13)}${installed ? 'installed' : 'not found'}`,
    ),
    'Connect one with: curfew connect AGENT',
    'For any other MCP client: curfew connect --print',
  ]);
}

/** With no names, it only writes the launcher and prints how to start the server. */
export async function connectAgents(cli: Cli, names: string[]): Promise<void> {
  const chosen = [...new Set(names)].map(choose);
  const home = storeHome();
  const given = keptEnvironment(cli);
  // With no store here, the remote broker that was named before is the only one.
  const earlier = given.CURFEW_URL || existsSync(storeFile(home)) ? undefined : readLauncher(home)?.env;
  writeLauncher(home, cli.dist, { ...earlier, ...given });
  const launcher = launcherPath(home);
  const server: ServerCommand =
    process.platform === 'win32' ? ['cmd', '/c', launcher, 'mcp'] : [launcher, 'mcp'];
  for (const each of chosen) {
    await each.add((...words) => run(each, words, dirname(launcher)), server);
    if (!cli.json) cli.note(`${each.name} is connected. Start it afresh to get Curfew’s tools.`);
  }
  const [command, ...args] = server;
  const connected = chosen.map(({ agent, name }) => ({ agent, name }));
  cli.show({ command, args, connected }, chosen.length > 0 ? [] : server.map(quoteWord).join(' '));
}

function choose(word: string): KnownAgent {
  const found = agents.find(({ agent }) => agent === word);
  if (!found) {
    const hint = `Name one of ${agents.map(({ agent }) => agent).join(', ')}, or use --print for any other.`;
    throw invalid(`Curfew cannot set up ${JSON.stringify(word.slice(0, 40))} by itself.`, hint);
  }
  if (word === 'cursor' || isInstalled(word)) return found;
  const hint = `Install ${found.name}, or run this from a terminal where \`${word}\` works.`;
  throw new CurfewError('not_found', `${word} is not on PATH.`, hint);
}

function isInstalled(agent: string): boolean {
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const isIn = (folder: string) => endings.some((ending) => existsSync(join(folder, agent + ending)));
  return (
    (process.env.PATH ?? '').split(delimiter).some(isIn) || (agent === 'cursor' && existsSync(cursorFolder()))
  );
}

/**
 * Agents strip their servers' environment, each in its own way, so the launcher carries what the bridge
 * needs: the way to a remote broker, and the folder in which a Linux keychain is found.
 */
function keptEnvironment({ options }: Cli): Record<string, string> {
  const { env } = process;
  const full = (path: string | undefined) => path && resolve(path);
  const kept = Object.entries({
    CURFEW_URL: options.url ?? env.CURFEW_URL,
    CURFEW_TOKEN_FILE: full(options.tokenFile ?? env.CURFEW_TOKEN_FILE),
    CURFEW_CA_FILE: full(env.CURFEW_CA_FILE),
    XDG_RUNTIME_DIR: env.XDG_RUNTIME_DIR,
  });
  return Object.fromEntries(kept.filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/** `cwd` is a folder with no project's settings. */
async function run({ agent, name }: KnownAgent, words: string[], cwd: string): Promise<void> {
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined };
  const child = spawn(agent, words, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], timeout: 60_000 });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (child.exitCode === 0) return;
  const output = stripVTControlCharacters(stderr + stdout);
  const said = output.trim().replace(/\s+/g, ' ').slice(0, 600) || 'it gave no reason.';
  const hint = `Check that \`${agent} mcp list\` works, and connect again.`;
  throw new CurfewError('internal', `${name} did not take the server: ${said}`, hint);
}
