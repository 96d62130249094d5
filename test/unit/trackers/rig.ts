import assert from 'node:assert/strict';
import type { Params } from '../../../server/src/protocol/methods';
import type { TrackerSpec } from '../../../server/src/features/trackers/protocol/schema';
import { eventually } from '../../support/eventually';
import { type Kind, type StandIn, startStandIn } from '../../support/tracker';
import { rig as grantsRig } from '../grants/rig';

/** Call inside `describe`. The grants' rig, with a stand-in tracker that is polled every 30 seconds. */
export function rig() {
  const t = Object.assign(grantsRig(), {
    tracker: undefined as unknown as StandIn,
    /** The tracker's clock is `aheadMs` ahead of the broker's. */
    async addTracker(kind: Kind, spec: Partial<TrackerSpec> = {}, aheadMs = 0) {
      const { clock, person } = t.broker;
      const origin = clock.now() - clock.uptime() + aheadMs;
      t.tracker = await startStandIn(kind, () => origin + clock.uptime());
      await person.request('tracker/add', { ...t.tracker.spec, ...spec });
      return t.tracker;
    },
    links: async () => (await t.broker.person.request('tracker/status', {})).links,
    /** A grant on the tracker's item, once the tracker has been asked about it. */
    async linkedGrant(terms: Params<'grant/request'> = {}) {
      const grant = await t.grant({ task: t.tracker.page, ...terms });
      await eventually(async () => assert.ok((await t.links()).every(({ state }) => state !== 'checking')));
      return grant;
    },
    /** Lets the next poll come, and waits for its answer. */
    async poll() {
      const before = JSON.stringify(await t.links());
      t.broker.clock.advance(30_000);
      await eventually(async () => assert.notEqual(JSON.stringify(await t.links()), before));
    },
    /** Makes the tracker keep its answers back, until the function that this returns is called. */
    stall() {
      const { tracker } = t;
      let release!: () => void;
      const released = new Promise<void>((resolve) => (release = resolve));
      tracker.respond = (request, response) => released.then(() => tracker.asUsual(request, response));
      return release;
    },
  });
  afterEach(() => t.tracker.stop());
  return t;
}
