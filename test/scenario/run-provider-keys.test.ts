import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { standInPrograms } from '../support/stand-in-programs';
import { emptyStore } from '../support/store';

describe('curfew run, given a model provider’s key', () => {
  async function said(words: string[], env: NodeJS.ProcessEnv, codexConfig = '') {
    const { folder, cli } = emptyStore();
    writeFileSync(join(folder, 'config.toml'), codexConfig);
    const PATH = standInPrograms({ claude: '', codex: '', gemini: '' }).folder;
    const { code, stderr } = await cli(['run', ...words], {
      env: { PATH, CODEX_HOME: folder, GH_TOKEN: 'planted', ...env },
    });
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /planted/);
    return stderr;
  }

  it('gives the flags that keep what the chosen provider needs, and no more', async () => {
    const config = `model_provider = "ours"
      [model_providers.ours]
      env_http_headers = { X-Key = "OURS_KEY" }
      [model_providers.unused]
      env_key = "GH_TOKEN"`;
    assert.match(
      await said(['--keep', 'A', '--', 'codex'], { OURS_KEY: 'planted' }, config),
      /curfew run --keep A --keep OURS_KEY -- /,
    );
    const bedrock = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_PROFILE: 'planted' };
    assert.match(await said(['--', 'claude'], bedrock), /curfew run --keep AWS_PROFILE -- /);
    const vertex = { GOOGLE_GENAI_USE_VERTEXAI: 'true', GOOGLE_API_KEY: 'planted' };
    assert.match(await said(['--', 'gemini'], vertex), /curfew run --keep GOOGLE_API_KEY -- /);
  });

  it('says how to keep one that it cannot tell from the rest', async () => {
    const stderr = await said(['--', 'codex'], { MISTRAL_API_KEY: 'planted' }, 'not TOML');
    assert.match(stderr, /removed .*MISTRAL_API_KEY.*\n.*model provider’s key.*--keep NAME/);
  });
});
