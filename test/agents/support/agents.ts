/** The real agents: how each is pointed at the scripted model, started with no terminal, and asked to use a tool. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { needs, toolCache } from '../../support/programs';
import { modelUrl, needsIsolation } from './isolation';
import { generateContentApi, messagesApi, type ModelApi, responsesApi, type ToolCall } from './model';

export interface RealAgent {
  name: string;
  program: string;
  api: ModelApi;
  /** The files in the home of someone who has used it in `project` before, with no word of Curfew. */
  files(project: string): Record<string, string>;
  env: Record<string, string>;
  headless(prompt: string): string[];
  /** The model's call to one of Curfew's tools. */
  mcpCall(tool: string, input: object): ToolCall;
  shellCall(command: string): ToolCall;
  /** For an agent that holds tools back: the call that loads Curfew's. */
  search?: ToolCall;
}

export const agentsFolder = join(toolCache, 'agents', 'node_modules', '.bin');
export const madeUpKey = 'made-up-key-of-the-scripted-model';

export const claude: RealAgent = {
  name: 'Claude Code',
  program: 'claude',
  api: messagesApi,
  files: (project) => ({
    '.claude.json': JSON.stringify({
      hasCompletedOnboarding: true,
      projects: { [project]: { hasTrustDialogAccepted: true } },
    }),
  }),
  env: {
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: madeUpKey,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    MCP_TIMEOUT: '120000',
  },
  headless: (prompt) => ['-p', prompt],
  mcpCall: (tool, input) => ({ name: `mcp__curfew__${tool}`, input }),
  shellCall: (command) => ({ name: 'Bash', input: { command } }),
  search: { name: 'ToolSearch', input: { query: 'curfew', max_results: 20 } },
};

/** Codex gives its model one tool, which runs JavaScript that calls the others. */
export const evaluate = (expression: string): ToolCall => ({
  name: 'exec',
  input: `// @exec: {"yield_time_ms": 120000}\ntext(${expression})`,
});

/** Codex's settings, with a provider of the person's own whose key is in `keyVariable`. */
export const codexConfig = (project: string, keyVariable = 'OPENAI_API_KEY') => `\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
env_key = "${keyVariable}"

[projects."${project}"]
trust_level = "trusted"
`;

export const codex: RealAgent = {
  name: 'Codex',
  program: 'codex',
  api: responsesApi,
  files: (project) => ({ '.codex/config.toml': codexConfig(project) }),
  env: { OPENAI_API_KEY: madeUpKey },
  headless: (prompt) => ['exec', '--skip-git-repo-check', prompt],
  mcpCall: (tool, input) =>
    evaluate(`(await tools.mcp__curfew__${tool}(${JSON.stringify(input)})).content[0].text`),
  shellCall(cmd) {
    // Its sandbox keeps a command from the broker's socket, so the model asks to run this one outside.
    const input = { cmd, sandbox_permissions: 'require_escalated', justification: 'To reach Curfew' };
    return evaluate(`await tools.exec_command(${JSON.stringify(input)})`);
  },
  search: evaluate(`ALL_TOOLS.filter(({ name }) => name.includes('curfew'))`),
};

export const geminiSettings = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  // A named model, so that it does not first ask which to use.
  model: { name: 'gemini-2.5-pro' },
  security: { auth: { selectedType: 'gemini-api-key' } },
};

export const gemini: RealAgent = {
  name: 'Gemini CLI',
  program: 'gemini',
  api: generateContentApi,
  files: (project) => ({
    '.gemini/settings.json': JSON.stringify(geminiSettings),
    '.gemini/trustedFolders.json': JSON.stringify({ [project]: 'TRUST_FOLDER' }),
  }),
  env: { GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_API_KEY: madeUpKey },
  headless: (prompt) => ['-p', prompt],
  mcpCall: (tool, input) => ({ name: `mcp_curfew_${tool}`, input }),
  shellCall: (command) => ({ name: 'run_shell_command', input: { command } }),
};

/** Call first inside `describe`. An agent on PATH is not used: it is the person's own, of any version. */
export function needsAgent({ program }: RealAgent) {
  needs('the real agents', 'bash test/agents/install.sh', existsSync(join(agentsFolder, program)));
  needsIsolation();
}
