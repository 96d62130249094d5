/** Adds `curfew mcp` to an agent's settings for this user, and allows its tools there. */
import spawn from 'cross-spawn';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { tools } from '../../fronts/mcp/tools';
import { storeFile, storeHome } from '../../machine/paths';
import { CurfewError, invalid } from '../../protocol/errors';
import { launcherPath, readLauncher, writeLauncher } from '../../sdk/launcher';
import { quoteWord } from '../../words/text';
import type { Cli } from '../cli';
import { type KnownAgent, type Plan, setServer } from './agent';
import { claude } from './claude';
import { codex } from './codex';
import { gemini } from './gemini';
import { json } from './json';
import { SettingsFile } from './settings-file';

const cursorFolder = () => join(homedir(), '.cursor');
const cursor: KnownAgent = {
  agent: 'cursor',
  name: 'Cursor',
  plan(server) {
    const file = new SettingsFile(join(cursorFolder(), 'mcp.json'), json);
    setServer(file, 'mcpServers', server);
    return { files: [file] };
  },
};
const agents = [claude, codex, gemini, cursor];

/** Only these are ever allowed. The shell command is not, because it can start any program. */
const toolNames = Object.keys(tools);

export function listAgents(cli: Cli): void {
  const found = agents.map(({ agent, name }) => ({
    agent,
    name,
    installed: isInstalled(agent),
    allows_tools: agent !== cursor.agent,
  }));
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
export async function connectAgents(cli: Cli, names: string[], leavePermissions = false): Promise<void> {
  const home = storeHome();
  const launcher = launcherPath(home);
  const server =
    process.platform === 'win32'
      ? { command: 'cmd', args: ['/c', launcher, 'mcp'] }
      : { command: launcher, args: ['mcp'] };
  // Every file is read before any is written, so one that does not parse, or is read-only, leaves all as they were.
  const plans = [...new Set(names)]
    .map(choose)
    .map((known) => ({ known, plan: known.plan(server, leavePermissions ? undefined : toolNames) }));
  for (const file of plans.flatMap(({ plan }) => plan.files)) file.checkWritable();

  const given = keptEnvironment(cli);
  // With no store here, the remote broker that was named before is the only one.
  const earlier = given.CURFEW_URL || existsSync(storeFile(home)) ? undefined : readLauncher(home)?.env;
  writeLauncher(home, cli.dist, { ...earlier, ...given });
  const connected = [];
  for (const { known, plan } of plans) {
    await plan.run?.((...words) => run(known, words, dirname(launcher)));
    for (const file of plan.files) file.save();
    const report = reportOf(known, plan);
    if (!cli.json) cli.note(report.notes);
    connected.push(report);
  }
  const commandLine = [server.command, ...server.args].map(quoteWord).join(' ');
  cli.show({ ...server, connected }, plans.length > 0 ? [] : commandLine);
}

/** The editor shows the same `notes`. */
function reportOf({ agent, name }: KnownAgent, { permissions }: Plan) {
  const notes = [`${name} is connected. Start it afresh to get Curfew’s tools.`];
  if (!permissions) {
    notes.push('Its permissions are as they were, so it may ask you before each call, as well as Curfew.');
    return { agent, name, permissions: null, notes };
  }
  const { file, left } = permissions;
  const allowed = toolNames.filter((tool) => !left.includes(tool));
  if (allowed.length > 0) {
    notes.push(
      `Allowed in ${file}, so that only Curfew asks you: ${allowed.join(', ')}.`,
      'No shell command was allowed. It gets no access until you approve a request.',
    );
  }
  if (left.length > 0)
    notes.push(`Not allowed, because your own settings deny them or ask: ${left.join(', ')}.`);
  return { agent, name, permissions: { file, allowed, left }, notes };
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
  const { CLAUDE_CONFIG_DIR: folder } = process.env;
  const env = {
    ...process.env,
    CLAUDE_CONFIG_DIR: folder && resolve(folder),
    ELECTRON_RUN_AS_NODE: undefined,
  };
  const child = spawn(agent, words, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], timeout: 60_000 });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (child.exitCode === 0) return;
  const output = stripVTControlCharacters(stderr + stdout);
  const said = output.trim().replace(/\s+/g, ' ').slice(0, 600) || 'it gave no reason.';
  const hint = `Check that \`${agent} mcp list\` works, and connect again.`;
  throw new CurfewError('internal', `${name} did not take the server: ${said}`, hint);
}
