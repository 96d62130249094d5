/**
 * `gemini mcp add` drops the limits that a person has put on the entry, and saves other servers' `$VARIABLES` as
 * their values. So it is not used. Tools are allowed by a policy file, since `tools.allowed` is deprecated.
 */
import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isObject } from '../../protocol/json-outline';
import { isNamedBy, type KnownAgent, setServer } from './agent';
import { json } from './json';
import { SettingsFile, type Table } from './settings-file';
import { toml } from './toml';

/** The lowest priority lets the person's own rules win. Plan mode is left out, so that it stays read-only. */
const allowing = { decision: 'allow', priority: 0, modes: ['default', 'autoEdit'] };

export const gemini: KnownAgent = {
  agent: 'gemini',
  name: 'Gemini CLI',
  plan(server, tools) {
    const { GEMINI_CLI_HOME } = process.env;
    const home = GEMINI_CLI_HOME ? resolve(GEMINI_CLI_HOME) : homedir();
    const settings = new SettingsFile(join(home, '.gemini', 'settings.json'), json);
    setServer(settings, 'mcpServers', server);
    if (!tools) return { files: [settings] };

    const policy = new SettingsFile(join(home, '.gemini', 'policies', 'curfew.toml'), toml);
    // Given `policyPaths`, Gemini CLI reads those in place of its policies folder.
    const listed = settings.list(['policyPaths']) ?? [];
    const places = listed.map((path) => String(path).replace(/^~(?=$|[/\\])/, () => home));
    const isRead =
      places.length === 0 ||
      places.some((place) => [policy.path, dirname(policy.path)].includes(resolve(place)));
    if (!isRead) settings.set(['policyPaths'], [...listed, policy.path]);

    const rules = (places.length > 0 ? [...places, policy.path] : [dirname(policy.path)]).flatMap(rulesAt);
    const left = tools.filter(
      (tool) => isLimitedBy(settings, tool) || rules.some((rule) => limits(rule, tool)),
    );
    const own = rulesOf(policy);
    const toolName = tools.filter(
      (tool) => !left.includes(tool) && !own.some((rule) => rule.decision === 'allow' && names(rule, tool)),
    );
    if (toolName.length > 0) policy.set(['rule'], [...own, { mcpName: 'curfew', toolName, ...allowing }]);
    return { files: [policy, settings], permissions: { file: policy.path, left } };
  },
};

const rulesOf = (policy: SettingsFile) => (policy.list(['rule']) ?? []).filter(isObject);

/** The rules in a policy file, or in a folder of them. */
function rulesAt(path: string): Table[] {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  return (isFolder ? readdirSync(path).map((name) => join(path, name)) : [path])
    .filter((file) => file.endsWith('.toml'))
    .flatMap((file) => rulesOf(new SettingsFile(file, toml)));
}

function names({ mcpName, toolName = '*' }: Table, tool: string): boolean {
  if (mcpName !== undefined && mcpName !== 'curfew' && mcpName !== '*') return false;
  const spellings = [`mcp_curfew_${tool}`, ...(mcpName ? [tool] : [])];
  return [toolName].flat().some((pattern) => spellings.some((name) => isNamedBy(String(pattern), name)));
}

/** A rule for some calls only outranks Curfew's by itself, unless it too has the lowest priority. */
function limits(rule: Table, tool: string): boolean {
  const conditions = ['argsPattern', 'modes', 'interactive', 'subagent', 'toolAnnotations'];
  const isForSomeCalls = conditions.some((key) => key in rule) && rule.priority !== 0;
  return rule.decision !== 'allow' && names(rule, tool) && !isForSomeCalls;
}

function isLimitedBy(settings: SettingsFile, tool: string): boolean {
  const has = (name: string, ...keys: string[]) =>
    settings.list(keys)?.some((entry) => isNamedBy(String(entry), name));
  return (
    has(tool, 'mcpServers', 'curfew', 'includeTools') === false ||
    (has('curfew', 'mcp', 'allowed') === false && settings.list(['mcp', 'allowed'])?.length !== 0) ||
    [
      has(tool, 'mcpServers', 'curfew', 'excludeTools'),
      has('curfew', 'mcp', 'excluded'),
      has(`mcp_curfew_${tool}`, 'tools', 'exclude'),
      has(`mcp_curfew_${tool}`, 'tools', 'confirmationRequired'),
    ].includes(true)
  );
}
