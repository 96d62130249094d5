import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { approverFile } from '../../server/src/machine/paths';
import { unlockKey } from '../../server/src/sdk/key-file';
import { startHttpsServer } from '../support/https-server';
import { repo } from '../support/programs';
import { quickKeyFile } from '../support/quick-key';
import { freePort, needsSshd, startSshd } from '../support/sshd';
import { cliScript, emptyStore } from '../support/store';

describe('docs/cli.md', () => {
  needsSshd();

  it('has examples that run in order, each with the exit code that it states', async function () {
    this.timeout(240_000);
    const place = emptyStore();
    const [ops, sshd] = await Promise.all([startHttpsServer(), startSshd()]);
    cpSync(ops.caFile, join(place.folder, 'corp-ca.pem'));
    cpSync(sshd.clientKeyFile, join(place.folder, '.ssh', 'deploy'));
    const commands = [
      ...readFileSync(join(repo, 'docs', 'cli.md'), 'utf8').matchAll(/^```sh\n(.*?)\n```$/gms),
    ]
      .map(([, block]) => block.replaceAll('\\\n', ''))
      .join('\n')
      .replaceAll('https://ops.example.internal', ops.url)
      .replaceAll('ssh://deploy@worker-03.internal', sshd.url)
      .replaceAll('7482', String(await freePort()))
      .split('\n');
    const [init, ...rest] = commands.map(
      (line) => `${line}\ntest $? = ${/# exits with (\d+)$/.exec(line)?.[1] ?? 0} || exit 1`,
    );
    function bash(lines: string[]) {
      const script = join(place.folder, 'manual.sh');
      const curfew = `curfew() { "${process.execPath}" "${cliScript}" "$@"; }`;
      writeFileSync(script, [curfew, 'set -v', ...lines].join('\n'));
      const env = { ...place.env, OPS_TOKEN: 'planted-token', HOST_KEY: sshd.hostKey };
      return promisify(execFile)('bash', [script], { cwd: place.folder, env });
    }
    try {
      await bash([init]);
      const { home, passphrase } = place;
      writeFileSync(
        approverFile(home),
        quickKeyFile(await unlockKey(home, { passphrase }), passphrase, true),
      );
      const { stdout, stderr } = await bash(rest);
      assert.match(stdout, /^chain_status: valid$.*^The broker has stopped\.$/ms);
      assert.doesNotMatch(stdout + stderr, /planted-token/);
    } finally {
      await Promise.all([place.stop(), ops.stop(), sshd.stop()]);
    }
  });
});
