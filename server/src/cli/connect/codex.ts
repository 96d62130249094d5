/** `codex mcp add` cannot allow a tool, and drops the limits that a person has put on the entry. So it is not used. */
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type KnownAgent, setServer } from './agent';
import { SettingsFile } from './settings-file';
import { toml } from './toml';

export function codexConfig(): SettingsFile {
  const { CODEX_HOME } = process.env;
  return new SettingsFile(
    join(CODEX_HOME ? resolve(CODEX_HOME) : join(homedir(), '.codex'), 'config.toml'),
    toml,
  );
}

export const codex: KnownAgent = {
  agent: 'codex',
  name: 'Codex',
  plan(server, tools) {
    const config = codexConfig();
    setServer(config, 'mcp_servers', server);
    if (!tools) return { files: [config] };

    const inEntry = (...keys: string[]) => ['mcp_servers', 'curfew', ...keys];
    const modeOf = (tool: string) => inEntry('tools', tool, 'approval_mode');
    const isLimited = (tool: string) =>
      config.get(inEntry('enabled')) === false ||
      config.list(inEntry('enabled_tools'))?.includes(tool) === false ||
      config.list(inEntry('disabled_tools'))?.includes(tool) === true ||
      (config.get(modeOf(tool)) ?? config.get(inEntry('default_tools_approval_mode')) ?? 'approve') !==
        'approve';
    const left = tools.filter(isLimited);
    for (const tool of tools) if (!left.includes(tool)) config.set(modeOf(tool), 'approve');
    return { files: [config], permissions: { file: config.path, left } };
  },
};
