import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createHttpSender } from '../../server/src/channels/http/sender';
import { isCurfewError } from '../../server/src/protocol/errors';
import { verifyLedger } from '../../server/src/verify/verify-ledger';
import { eventually } from '../support/eventually';
import { FakeClock } from '../support/fake-clock';
import { FaultyFiles, losses, type Loss } from '../support/faulty-files';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type InProcess, startInProcess, withHttpSender } from '../support/in-process';
import { dist } from '../support/programs';
import { scratch } from '../support/scratch';
import { soak, some } from '../support/soak';

const day = 86_400_000;
const terms = { allow: ['ops GET /items/{item}'], ask: ['ops POST /items/{item}/void'] };

/** What the world outside the broker has been sent or told. */
const nothingYet = () => ({
  /** How many calls were handed to the channel, which comes before any server could see one. */
  sent: 0,
  succeeded: [] as string[],
  approved: [] as string[],
  ended: [] as string[],
  secrets: ['planted-token'],
  stopped: false,
});
type Told = ReturnType<typeof nothingYet>;

describe('the broker under faults in its files', function () {
  this.timeout(soak ? 0 : 240_000);
  const clock = new FakeClock();
  const files = { ...fs };
  const template = scratch();
  let broker: InProcess, server: HttpsServer, folder: string;
  let told = nothingYet();

  before(async () => {
    server = await startHttpsServer(undefined, { plain: true });
    const http = () => {
      const channel = createHttpSender({ clock });
      const send = channel.send.bind(channel);
      channel.send = (call) => (told.sent++, send(call));
      return Promise.resolve(channel);
    };
    broker = await startInProcess({ clock, files, channels: withHttpSender(http) });
    folder = dirname(broker.home);
    await broker.addTarget('ops', { url: server.url });
    await broker.restart(() => cpSync(folder, template, { recursive: true }));
  });
  after(async () => {
    await broker.close();
    await server.stop();
  });

  /** Starts the broker on a copy of `image`: a store, with its key file and anchor. */
  const startFrom = (image: string, prepare: () => unknown) =>
    broker.restart(() => {
      rmSync(folder, { recursive: true });
      cpSync(image, folder, { recursive: true });
      [broker.reported.length, server.requests.length] = [0, 0];
      return prepare();
    });

  const call = (agent, grant: string, method: string, path: string) =>
    agent.request('call/http', { grant, method, url: server.url + path, wait_for_approval: false });

  /** A step may be refused, and only in words. */
  const step = <T>(work: Promise<T>) =>
    work.catch((error: unknown) => {
      if (!isCurfewError(error) || error.reason === 'internal') throw error;
      return undefined;
    });

  /** A grant's whole life, a vault write, sealing, erasure, a change of key and a stop. */
  async function work() {
    const { person } = broker;
    const agent = broker.agent();
    const note = ({ call, outcome, reason }) => {
      assert.notEqual(reason, 'internal');
      if (outcome === 'ok') told.succeeded.push(call);
    };
    const grant = await step(broker.grant(agent, terms));
    if (grant) {
      told.approved.push(grant);
      for (const result of await Promise.all([1, 2].map((n) => call(agent, grant, 'GET', `/items/${n}`))))
        note(result);
      const { call: id, outcome } = await call(agent, grant, 'POST', '/items/3/void');
      if (outcome === 'pending' && (await step(broker.approve(id))))
        note((await agent.request('request/wait', { id })).call as never);
      if ((await agent.request('grant/revoke', { grant })).durable) told.ended.push(grant);
      assert.equal((await call(agent, grant, 'GET', '/items/4')).outcome, 'denied');
    }
    told.secrets.push('rotated');
    const auth = [{ kind: 'bearer' as const, secret: { value: 'rotated' } }];
    const surroundings = { home: folder, path: '' };
    if (await step(person.request('credential/set', { name: 'ops', auth, surroundings })))
      told.secrets.shift();
    await step(person.request('audit/rotate-key', {}));
    clock.sleep(15 * day);
    await step(person.request('retention/run', {}));
    told.stopped = (await agent.request('stop/engage', { reason: 'Drill' })).durable;
  }

  /** Does the work and shuts down. `before` sees each file operation, and may fail it. */
  async function run(before: (index: number, disk: FaultyFiles) => unknown) {
    let disk!: FaultyFiles;
    await startFrom(template, () => Object.assign(files, (disk = new FaultyFiles(folder)).files));
    told = nothingYet();
    const start = disk.operations.length;
    disk.before = (index) => before(index - start, disk);
    await work();
    assert.ok(server.requests.length <= told.sent);
    await broker.close();
    return { disk, operations: disk.operations.slice(start) };
  }

  function crash(disk: FaultyFiles, loss: Loss, label: string) {
    const image = scratch();
    disk.crashInto(image, loss);
    return { image, before: structuredClone(told), label: `${label}, losing ${loss}` };
  }

  async function expectRecovery({ image, before, label }: { image: string; before: Told; label: string }) {
    const verify = async (root) => (await verifyLedger(join(root, 'store', 'ledger'), { dist })).message;
    assert.equal(await verify(image), null, label);
    await startFrom(image, () => Object.assign(files, fs));
    const { person } = broker;
    const { ledger_fault, stops } = await person.request('broker/status', {});
    assert.equal(ledger_fault, undefined, label);
    assert.ok(stops.length > 0 || !before.stopped, label);

    const intents = await broker.log({ kind: ['call_intent'] });
    assert.ok(intents.length >= before.sent, `a call left with no intent: ${label}`);
    for (const { call } of intents) {
      const outcomes = await broker.log({ call: String(call), kind: ['call_result', 'call_refused'] });
      assert.equal(outcomes.length, 1, label);
      assert.match(String(outcomes[0].outcome), /^(ok|unknown)$/, label);
    }
    for (const id of before.succeeded)
      assert.ok(
        intents.some(({ call }) => call === id),
        label,
      );
    for (const grant of before.approved) {
      const show = async () =>
        (await person.request('grant/list', {})).grants.find((view) => view.grant === grant)!;
      const { state, end_source } = await show();
      assert.equal(state, 'ended', label);
      if (before.ended.includes(grant)) assert.equal(end_source, 'revoked', label);
      await eventually(async () => assert.ok((await show()).closure, label));
    }
    assert.equal(server.requests.length, 0, `a call was sent again: ${label}`);

    if (stops.length > 0) await person.request('stop/resume', {});
    const agent = broker.agent();
    assert.equal(
      (await call(agent, await broker.grant(agent, terms), 'GET', '/items/5')).outcome,
      'ok',
      label,
    );
    assert.ok(before.secrets.includes(server.requests[0].headers.authorization!.slice(7)), label);
    await broker.close();
    assert.deepEqual([await verify(folder), broker.reported], [null, []], label);
    rmSync(image, { recursive: true });
  }

  it('loses nothing that it acknowledged, and sends no call without its intent, when killed at any operation', async () => {
    const { operations } = await run(() => false);
    for (const part of [/journal/, /sqlite/, /checkpoints/, /anchor/, /vault/, /snapshot/])
      assert.match(operations.join('\n'), part);
    assert.deepEqual([told.succeeded.length, told.ended.length, told.stopped], [3, 1, true]);

    const chosen = some(
      operations.flatMap((_, index) => losses.map((loss) => ({ index, loss }))),
      12,
    );
    const crashes: ReturnType<typeof crash>[] = [];
    let sent = 0;
    await run((at, disk) => {
      const label = `before ${at}: ${disk.operations.at(-1)}`;
      // The moment after each send is where a late intent would show, so the quick subset has them all.
      if (told.sent > sent) crashes.push(crash(disk, 'unsynced', label));
      sent = told.sent;
      for (const { loss } of chosen.filter(({ index }) => index === at))
        crashes.push(crash(disk, loss, label));
    });
    for (const each of crashes) await expectRecovery(each);
  });

  it('does the same when any operation fails, and it is killed afterwards', async () => {
    const { operations } = await run(() => false);
    for (const index of some([...operations.keys()], 6)) {
      let [label, crashed] = ['nothing failed', [] as ReturnType<typeof crash>[]];
      const { disk } = await run((at, disk) => {
        if (at === index + 1) crashed = [crash(disk, 'half', `just after ${label}`)];
        if (at === index) label = `failing ${at}: ${disk.operations.at(-1)}`;
        return at === index;
      });
      for (const each of [...crashed, crash(disk, 'unsynced', label)]) await expectRecovery(each);
    }
  });
});
