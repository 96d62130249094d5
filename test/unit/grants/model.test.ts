import assert from 'node:assert/strict';
import * as fs from 'node:fs/promises';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import type { Sending, Sent } from '../../../server/src/core/sender';
import { createHttpSender } from '../../../server/src/channels/http/sender';
import { isCurfewError } from '../../../server/src/protocol/errors';
import { FakeClock } from '../../support/fake-clock';
import { startInProcess, withHttpSender } from '../../support/in-process';
import { soak } from '../../support/soak';

const interleavings = soak ? 10_000 : 300;
const perStore = 20;
const url = 'https://ops.example.test';
const durationMs = 4000;

const weights = {
  ...{ request: 2, approve: 3, read: 12, write: 4, approveCall: 4 },
  ...{ revoke: 1, finish: 1, closeTask: 1, stop: 1, supersede: 1 },
  ...{ pass: 1, sleep: 1, setForward: 1, setBack: 1, restart: 1 },
};
const Step = fc.record({
  does: fc.constantFrom(...Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))),
  pick: fc.nat(5),
  /** Turns of the event loop before the next step starts. With none, it waits for this one's answer. */
  overlap: fc.option(fc.nat(3), { freq: 3 }),
});

/** What a client can know of a grant, from the answers that it was given and its own clocks. */
interface Known {
  id: string;
  offered?: boolean;
  ends?: { wall: number; uptime: number };
  ended?: boolean;
}

/** Durability is the fault tests' subject, and would only slow this one. */
const files = {
  ...fs,
  async open(path: string, flags: string | number, mode?: number) {
    const skip = () => Promise.resolve();
    const unsynced = typeof flags === 'number' ? flags & ~fs.constants.O_DSYNC : flags;
    return Object.assign(await fs.open(path, unsynced, mode), { sync: skip, datasync: skip });
  },
};

async function startWorld(tally: { sent: number; refused: number; late: string[] }) {
  const clock = new FakeClock();
  const known = new Map<string, Known>();
  const hasEnded = ({ ends, ended }: Known) =>
    ended ?? (ends && (clock.now() >= ends.wall || clock.uptime() >= ends.uptime));
  let sends = 0;

  /** Queues for a varying time, as a connection would, and notes what leaves. */
  async function send(call: Sending): Promise<Sent> {
    for (let turns = sends++ % 4; turns > 0; turns--) await turn();
    if (!call.maySend()) return { outcome: 'cancelled', sent: false };
    const grant = known.get(call.grant.id)!;
    if (!grant.offered || hasEnded(grant)) tally.late.push(grant.id);
    tally.sent++;
    return { outcome: 'ok', sent: true, status: 200 };
  }
  const http = () => Promise.resolve(Object.assign(createHttpSender({ clock }), { send }));
  const broker = await startInProcess({ clock, files, channels: withHttpSender(http) });
  await broker.addTarget('ops', { url });

  /** The steps of one interleaving, by one agent on one task. */
  function stepsFor(task: string) {
    const agent = broker.agent();
    const grants: Known[] = [];
    const held: string[] = [];
    const heard = (ending: { grants: { grant: string }[] }) => {
      for (const { grant } of ending.grants) Object.assign(known.get(grant) ?? {}, { ended: true });
    };
    const request = async (supersedes?: string) => {
      const terms = { task, purpose: 'Look', duration: '4s', allow: ['ops GET /a'], ask: ['ops POST /a'] };
      const grant = {
        id: (await agent.request('grant/request', { ...terms, supersedes, wait_ms: 0 })).grant,
      };
      known.set(grant.id, grant);
      grants.push(grant);
      return grant;
    };
    const approve = async (grant: Known) => {
      grant.offered = true;
      const { ends_at } = (await broker.approve(grant.id)).grant;
      grant.ends = { wall: Date.parse(ends_at!), uptime: clock.uptime() + durationMs };
    };
    const call = async (grant: Known, method: string) => {
      const result = await agent.request('call/http', {
        grant: grant.id,
        method,
        url: `${url}/a`,
        wait_for_approval: false,
      });
      if (result.outcome === 'pending') held.push(result.call);
      if (result.reason !== 'grant_ended') return;
      grant.ended = true;
      tally.refused++;
    };
    const steps: Record<string, (grant: Known, pick: number) => unknown> = {
      request: () => request(),
      approve,
      read: (grant) => call(grant, 'GET'),
      write: (grant) => call(grant, 'POST'),
      approveCall: () => held.length > 0 && broker.approve(held.shift()!),
      revoke: ({ id }) => agent.request('grant/revoke', { grant: id }).then(heard),
      finish: ({ id }) => agent.request('grant/finish', { grant: id }).then(heard),
      closeTask: () => agent.request('task/close', { task }).then(heard),
      async stop() {
        heard(await agent.request('stop/engage', { reason: 'Drill' }));
        await broker.person.request('stop/resume', {});
      },
      async supersede(grant) {
        await approve(await request(grant.id));
        grant.ended = true;
      },
      pass: (_, pick) => clock.advance(pick * 1000),
      sleep: (_, pick) => clock.sleep(pick * 1000),
      setForward: (_, pick) => clock.jump(pick * 1000),
      setBack: (_, pick) => clock.jump(-pick * 1000),
      restart: (_, pick) => broker.restart(() => clock.jump((pick - 3) * 2000)),
    };
    return {
      begin: async () => approve(await request()),
      take: async (does: string, pick: number) => await steps[does](grants[pick % grants.length], pick),
      exit: agent.exit,
    };
  }
  return { broker, stepsFor };
}

describe('any interleaving of request, approve, call, end, clock change and restart', () => {
  it(`sends no call after an end, in ${interleavings} seeded ones`, async function () {
    this.timeout(soak ? 0 : 600_000);
    const plans = fc.sample(fc.array(Step, { minLength: 4, maxLength: 8 }), {
      seed: 482,
      numRuns: interleavings,
    });
    const tally = { sent: 0, refused: 0, late: [] };
    const expected = (error: unknown) => assert.ok(isCurfewError(error), error as Error);

    for (let first = 0; first < plans.length; first += perStore) {
      const { broker, stepsFor } = await startWorld(tally);
      for (const [index, plan] of plans.slice(first, first + perStore).entries()) {
        const steps = stepsFor(`T-${index}`);
        await steps.begin();
        const begun: Promise<unknown>[] = [];
        for (const { does, pick, overlap } of plan) {
          begun.push(steps.take(does, pick).catch(expected));
          if (overlap === null) await begun.at(-1);
          else for (let turns = overlap; turns > 0; turns--) await turn();
        }
        await Promise.all(begun);
        steps.exit();
        await broker.person.request('stop/resume', {});
        assert.deepEqual(tally.late, [], `Interleaving ${first + index}: ${JSON.stringify(plan)}`);
      }
      await broker.close();
      assert.deepEqual(
        broker.reported.filter((error) => !isCurfewError(error)),
        [],
      );
    }
    // Both sides of an end must have been reached, or the test would show nothing.
    assert.ok(tally.sent > interleavings / 2 && tally.refused > interleavings / 4, JSON.stringify(tally));
  });
});
