import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { mock } from 'node:test';
import { describeRun } from '../../../../server/src/platform/process/describe-run';
import { findRun, isAlive } from '../../../../server/src/platform/process/find-run';
import { agentProcess, isRunning } from '../../../../server/src/sdk/agent-process';
import { dist, needs } from '../../../support/programs';
import { scratch } from '../../../support/scratch';
import { stopAfterSuite } from '../../../support/stop-after-suite';

/** Runs `work` while the file reads that `fails` picks, by their number, throw `code`. */
function withFailingReads(code: string, fails: (read: number) => boolean, work: () => unknown) {
  let reads = 0;
  for (const [owner, name] of [
    [fs, 'readFileSync'],
    [fs, 'readlinkSync'],
    [fs.realpathSync, 'native'],
  ] as [Record<string, (...args: unknown[]) => unknown> & object, string][]) {
    const real = owner[name];
    mock.method(owner, name, (...args) => {
      if (fails(reads++)) throw Object.assign(new Error(`${code}: cannot read`), { code });
      return real(...args);
    });
  }
  try {
    return { value: work(), reads };
  } catch (error) {
    return { error: error as { message: string; hint?: string }, reads };
  } finally {
    mock.restoreAll();
  }
}

describe('when the OS fails to show a process', () => {
  needs('Linux', 'Run the tests on Linux.', process.platform === 'linux');
  const stopLater = stopAfterSuite();
  let peer: number;

  before(async () => {
    const folder = scratch();
    fs.mkdirSync(join(folder, 'dist'));
    fs.writeFileSync(join(folder, 'dist/curfew.js'), 'console.log(process.pid); process.stdin.resume();');
    fs.symlinkSync('dist/curfew.js', join(folder, 'curfew'));
    const shell = spawn('sh', ['-c', '"$0" curfew; true', process.execPath], { cwd: folder });
    stopLater({ stop: () => shell.stdin.end() });
    peer = Number(await once(createInterface(shell.stdout), 'line'));
  });

  for (const code of ['EMFILE', 'ENFILE', 'ENOMEM', 'EIO', 'EACCES', 'ENOENT']) {
    it(`a live agent's run and lease go on after ${code}`, async () => {
      const run = await describeRun(findRun(process.pid, dist));
      const agent = agentProcess();
      const { value } = withFailingReads(
        code,
        () => true,
        () => [isAlive(run), isRunning(agent)],
      );
      assert.deepEqual(value, [true, true]);
    });
  }

  for (const code of ['EMFILE', 'ENFILE', 'ENOMEM', 'EIO']) {
    for (const [transport, identify] of Object.entries({
      socket: () => findRun(peer, dist)?.key,
      WebSocket: agentProcess,
    })) {
      it(`a ${transport} caller is told to try again, whichever read fails with ${code}`, () => {
        const { reads } = withFailingReads(code, () => false, identify);
        assert.ok(reads > 1);
        for (let failing = 0; failing < reads; failing++) {
          const { value, error } = withFailingReads(code, (read) => read === failing, identify);
          assert.equal(value, undefined, `read ${failing}`);
          assert.match(`${error?.message} ${error?.hint}`, new RegExp(`${code}.*Try again`));
        }
      });
    }
  }
});
