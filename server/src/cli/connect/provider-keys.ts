/** The variables that an agent's model provider is known to need, so that `curfew run` can say how to keep them. */
import { isObject } from '../../protocol/json-outline';
import { codexConfig } from './codex';

/** The variable that switches an agent to a cloud's models, and those that it then logs in with. */
const clouds = {
  CLAUDE_CODE_USE_BEDROCK: /^AWS_/,
  CLAUDE_CODE_USE_FOUNDRY: /^ANTHROPIC_FOUNDRY_/,
  CLAUDE_CODE_USE_VERTEX: /^(GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_CONFIG)$/,
  GOOGLE_GENAI_USE_VERTEXAI: /^(GOOGLE_API_KEY|GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_CONFIG)$/,
};

/** Those of `names` that the model provider needs. */
export function providerKeys(names: string[], isCodex: boolean): string[] {
  if (isCodex) return codexKeys().filter((key) => names.includes(key));
  const logins = Object.entries(clouds).filter(([choice]) => /^(1|true)$/i.test(process.env[choice] ?? ''));
  return names.filter((name) => logins.some(([, login]) => login.test(name)));
}

function codexKeys(): string[] {
  try {
    const config = codexConfig();
    const provider = ['model_providers', String(config.get(['model_provider']))];
    const headers = config.get([...provider, 'env_http_headers']);
    const keys = [config.get([...provider, 'env_key']), ...Object.values(isObject(headers) ? headers : {})];
    return [...new Set(keys.map(String))];
  } catch {
    // Codex says what is wrong with its own settings.
    return [];
  }
}
