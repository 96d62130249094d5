import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isNamedBy, type KnownAgent, type Plan, savedServer, type ServerCommand } from './agent';
import { json, jsonFaultLine } from './json';
import { type Format, SettingsFile } from './settings-file';

/** Claude Code passes over any other settings file in silence, and so would allow nothing. */
const strictJson: Format = {
  ...json,
  parse(text) {
    const settings = json.parse(text);
    const line = jsonFaultLine(text, { disallowComments: true });
    if (!line) return settings;
    throw new Error(`has a comment or a trailing comma at line ${line}, so Claude Code ignores it.`);
  },
};

export const claude: KnownAgent = {
  agent: 'claude',
  name: 'Claude Code',
  plan(server, tools) {
    const folder = process.env.CLAUDE_CONFIG_DIR ? resolve(process.env.CLAUDE_CONFIG_DIR) : undefined;
    const run = addServer(join(folder ?? homedir(), '.claude.json'), server);
    if (!tools) return { files: [], run };

    const settings = new SettingsFile(
      join(folder ?? join(homedir(), '.claude'), 'settings.json'),
      strictJson,
    );
    const entries = (list: string) => settings.list(['permissions', list]) ?? [];
    const nameOf = (tool: string) => `mcp__curfew__${tool}`;
    const limits = [...entries('deny'), ...entries('ask')].map(String);
    const left = tools.filter((tool) =>
      limits.some((limit) => limit === 'mcp__curfew' || isNamedBy(limit, nameOf(tool))),
    );
    const allow = entries('allow');
    const names = tools.filter((tool) => !left.includes(tool)).map(nameOf);
    const added = names.filter((name) => !allow.includes(name));
    if (added.length > 0) settings.set(['permissions', 'allow'], [...allow, ...added]);
    return { files: [settings], run, permissions: { file: settings.path, left } };
  },
};

/** A running Claude Code keeps rewriting the file that lists its servers, so its own command changes that one. */
function addServer(path: string, { command, args }: ServerCommand): Plan['run'] {
  const saved = savedServer(new SettingsFile(path, json), 'mcpServers');
  if (saved.command === command && isDeepStrictEqual(saved.args, args)) return undefined;
  // It can only replace an entry whole, so what else that holds, such as `env`, is given again.
  const words =
    saved.command === undefined
      ? ['add', '--scope', 'user', 'curfew', '--', command, ...args]
      : ['add-json', '--scope', 'user', 'curfew', JSON.stringify({ ...saved, command, args })];
  return async (program) => {
    const add = () => program('mcp', ...words);
    await add().catch(async (error: unknown) => {
      if (!String(error).includes('already exists')) throw error;
      await program('mcp', 'remove', '--scope', 'user', 'curfew');
      await add();
    });
  };
}
