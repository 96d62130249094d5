import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { repo } from '../../support/programs';

describe('a key that has just been made', () => {
  it('gives its public half however the garbage collector falls, and never hangs the process', () => {
    const script = `const { generateKey } = require('./server/src/sdk/approver');
      const { publicKeyOf } = require('./server/src/protocol/signing');
      for (let made = 0; made < 1000; made++) {
        const key = generateKey();
        for (let read = 0; read < 100; read++) publicKeyOf(key);
      }`;
    const flags = ['--max-semi-space-size=1', '-r', 'tsx/cjs', '-e', script];
    const { status } = spawnSync(process.execPath, flags, {
      cwd: repo,
      timeout: 50_000,
      killSignal: 'SIGKILL',
    });
    assert.equal(status, 0);
  });
});
