import assert from 'node:assert/strict';
import { setImmediate as settle } from 'node:timers/promises';
import { ScheduledJob } from '../../../server/src/platform/scheduled-job';
import { FakeClock } from '../../support/fake-clock';

function start() {
  const clock = new FakeClock();
  const began = clock.uptime();
  const rig = {
    dueInMs: 1000 as number | undefined,
    work: (): Promise<unknown> | undefined => undefined,
    ranAt: [] as number[],
    failures: [] as unknown[],
  };
  const job = new ScheduledJob(clock, {
    dueInMs: () => rig.dueInMs,
    run() {
      rig.ranAt.push(clock.uptime() - began);
      return rig.work();
    },
    report: (error) => rig.failures.push(error),
  });
  return Object.assign(rig, { job, clock });
}

describe('a scheduled job', () => {
  it('repeats from its first wake, and further wakes do not move it', () => {
    const { job, clock, ranAt } = start();
    clock.advance(5000);
    job.wake();
    clock.advance(500);
    job.wake();
    clock.advance(1500);
    assert.deepEqual(ranAt, [6000, 7000]);
  });

  it('with nothing due, rests until it is woken', () => {
    const rig = start();
    rig.job.wake();
    rig.dueInMs = undefined;
    rig.clock.advance(10_000);
    rig.dueInMs = 1000;
    rig.job.wake();
    rig.clock.advance(1000);
    assert.deepEqual(rig.ranAt, [1000, 11_000]);
  });

  it('when rescheduled, drops the earlier timer', () => {
    const rig = start();
    rig.job.wake();
    rig.dueInMs = 3000;
    rig.job.reschedule();
    rig.clock.advance(3000);
    assert.deepEqual(rig.ranAt, [3000]);
  });

  it('never starts a run while one is under way, and closes only once that has ended', async () => {
    const rig = start();
    let finish!: (value?: unknown) => void;
    rig.work = () => new Promise((resolve) => (finish = resolve));
    rig.job.wake();
    rig.clock.advance(1000);
    rig.job.reschedule();
    rig.clock.advance(5000);
    const closing = rig.job.close().then(() => 'closed');
    assert.equal(await Promise.race([closing, settle('running')]), 'running');
    finish();
    await closing;
    rig.job.wake();
    rig.clock.advance(5000);
    assert.deepEqual(rig.ranAt, [1000]);
  });

  it('reports a run that throws or rejects, and goes on', async () => {
    const rig = start();
    const [thrown, rejected] = [new Error('thrown'), new Error('rejected')];
    rig.work = () => {
      if (rig.ranAt.length === 1) throw thrown;
      return rig.ranAt.length === 2 ? Promise.reject(rejected) : undefined;
    };
    rig.job.wake();
    rig.clock.advance(2000);
    await settle();
    rig.clock.advance(1000);
    assert.deepEqual(rig.failures, [thrown, rejected]);
    assert.deepEqual(rig.ranAt, [1000, 2000, 3000]);
  });
});
