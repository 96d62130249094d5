import assert from 'node:assert/strict';
import { setImmediate as settle } from 'node:timers/promises';
import type { PollResult } from '../../../server/src/features/trackers/item-reader';
import { Poller } from '../../../server/src/features/trackers/poller';
import { FakeClock } from '../../support/fake-clock';

function start() {
  const clock = new FakeClock();
  const began = clock.uptime();
  const rig = {
    answer: { state: 'open', etag: 'e1' } as PollResult | Promise<PollResult>,
    asked: [] as { key: string; second: number; etag?: string }[],
    closed: [] as string[],
    changes: 0,
    seconds: () => rig.asked.map(({ second }) => second),
    watch: (...keys: string[]) =>
      poller.watch(new Map(keys.map((key) => [key, { active: key.startsWith('active'), since: began }]))),
    async pass(seconds: number) {
      await settle();
      for (let passed = 0; passed < seconds; passed++) {
        clock.advance(1000);
        await settle();
      }
    },
  };
  const poller = new Poller({
    clock,
    everyMs: 30_000,
    report: assert.ifError,
    readItem(key, _, etag) {
      rig.asked.push({ key, second: (clock.uptime() - began) / 1000, etag });
      return Promise.resolve(rig.answer);
    },
    closed: (key) => rig.closed.push(key),
    changed: () => rig.changes++,
  });
  return Object.assign(rig, { poller, clock });
}

describe('a poller', () => {
  it('asks at once, then regularly with the ETag, and announces only a change', async () => {
    const rig = start();
    rig.watch('a');
    await rig.pass(65);
    assert.deepEqual(rig.seconds(), [0, 30, 60]);
    assert.deepEqual(
      rig.asked.map(({ etag }) => etag),
      [undefined, 'e1', 'e1'],
    );
    assert.equal(rig.changes, 1);
  });

  it('with nothing left to watch, has no timer and asks nothing', async () => {
    const rig = start();
    rig.watch('a');
    await rig.pass(1);
    rig.watch();
    assert.equal(rig.clock['timers'].size, 0);
    await rig.pass(100);
    assert.deepEqual(rig.seconds(), [0]);
  });

  it('keeps the time of the last answer while the tracker is unreachable, and recovers', async () => {
    const rig = start();
    rig.watch('a');
    await rig.pass(1);
    rig.answer = { state: 'unreachable', problem: 'down' };
    await rig.pass(60);
    assert.deepEqual(rig.poller.status('a'), {
      state: 'unreachable',
      problem: 'down',
      answered_at: '2031-04-18T16:00:00.000Z',
    });
    rig.answer = { state: 'open' };
    await rig.pass(30);
    assert.equal(rig.poller.status('a').state, 'open');
    assert.equal(rig.changes, 3);
  });

  it('when told to wait, asks about nothing until then, even if hurried, and says so for every item', async () => {
    const rig = start();
    rig.answer = { state: 'unreachable', problem: 'limited', rateLimited: true, pauseMs: 100_000 };
    rig.watch('a', 'b');
    await rig.pass(10);
    rig.poller.hurry('a');
    assert.equal(rig.poller.status('b').problem, 'limited');
    rig.answer = { state: 'open' };
    await rig.pass(95);
    assert.deepEqual(rig.seconds(), [0, 100, 100]);
    assert.equal(rig.poller.status('b').state, 'open');
  });

  it('when limited with no time given, waits a minute and then twice as long', async () => {
    const rig = start();
    rig.answer = { state: 'unreachable', problem: 'limited', rateLimited: true };
    rig.watch('a');
    await rig.pass(430);
    assert.deepEqual(rig.seconds(), [0, 60, 180, 420]);
  });

  it('under a flood of requests, asks 30 times a minute, and about active grants first', async () => {
    const rig = start();
    rig.watch(...Array.from({ length: 200 }, (_, index) => `pending-${index}`), 'active');
    await rig.pass(125);
    assert.equal(rig.asked.length, 90);
    assert.deepEqual(
      rig.asked.filter(({ key }) => key === 'active').map(({ second }) => second),
      [0, 60, 120],
    );
  });

  it('does not apply a slow "closed" to a key that was dropped and watched anew meanwhile', async () => {
    const rig = start();
    let finish!: (answer: PollResult) => void;
    rig.answer = new Promise((resolve) => (finish = resolve));
    rig.watch('a');
    rig.watch();
    rig.watch('a');
    rig.answer = { state: 'open' };
    finish({ state: 'closed' });
    await rig.pass(0);
    assert.deepEqual([rig.closed, rig.poller.status('a').state], [[], 'open']);
    rig.answer = { state: 'closed' };
    await rig.pass(30);
    assert.deepEqual(rig.closed, ['a']);
  });
});
