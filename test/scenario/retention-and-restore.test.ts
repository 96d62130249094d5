import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { restoreStore } from '../../server/src/broker/set-up';
import { setAside } from '../../server/src/features/recovery/restore';
import { verifyLedger } from '../../server/src/verify/verify-ledger';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type InProcess, startInProcess } from '../support/in-process';
import { dist } from '../support/programs';

const day = 86_400_000;
const erasable = ['action', 'capture', 'denial', 'diagnostic', 'grant', 'protected'];

describe('records of every class, over their whole life', function () {
  this.timeout(120_000);
  let broker: InProcess, server: HttpsServer;

  before(async () => {
    [broker, server] = await Promise.all([startInProcess(), startHttpsServer()]);
    await broker.addTarget('billing', server);
  });
  after(async () => {
    await broker.close();
    await server.stop();
  });

  /** A call that is captured, one that is refused, and a closure. Gives the grant and its records' numbers. */
  async function incident(task: string, invoice: string) {
    const agent = broker.agent();
    const grant = await broker.grant(agent, { task, allow: ['billing GET /invoices/{invoice}'] });
    const get = (path) => agent.request('call/http', { grant, method: 'GET', url: server.url + path });
    assert.equal((await get(`/invoices/${invoice}`)).outcome, 'ok');
    assert.equal((await get('/customers')).reason, 'out_of_scope');
    await agent.request('grant/finish', { grant });
    await eventually(async () =>
      assert.equal((await broker.log({ grant, kind: ['grant_closed'] })).length, 1),
    );
    agent.exit();
    broker.clock.advance(2000);
    return { grant, seqs: (await broker.log({ grant })).map(({ seq }) => seq) };
  }

  /** The classes that these records have lost, as a reader sees them. */
  async function lost({ seqs }: { seqs: number[] }) {
    const records = (await broker.log()).filter(({ seq }) => seqs.includes(seq));
    assert.equal(records.length, seqs.length);
    return [...new Set(records.flatMap(({ erased }) => erased))].sort();
  }
  const finds = async (identifier: string) => (await broker.log({ identifier })).length > 0;

  async function expectVerified(checkpoint?: string, dir = join(broker.home, 'ledger')) {
    assert.equal((await verifyLedger(dir, { dist, checkpoint })).message, null);
  }

  it('are held, erased, released and restored from a backup, and verify at each step', async () => {
    const { person, clock, home, machine } = broker;
    const [file, passphrase] = [join(dirname(home), 'backup'), 'correct horse'];
    const capture = { readers: ['on-call'], reason: 'A dispute', expires: '7d', review: '3d' };
    await person.request('capture/approve', { case: 'CAP-1', selector: { target: 'billing' }, ...capture });
    const [held, free] = [await incident('INC-1', 'in_held'), await incident('INC-2', 'in_free')];
    const { note: first } = await person.request('audit/checkpoint', {});
    await expectVerified(first);

    const hold = { case: 'LEGAL-7', selector: { task: 'INC-1' }, authority: 'Counsel', review: '90d' };
    await person.request('hold/place', hold);
    const agent = broker.agent();
    const live = await broker.grant(agent, { task: 'INC-3', allow: ['billing GET /status'] });
    const backup = await person.request('store/backup', { file, passphrase });
    await expectVerified(backup.checkpoint);

    clock.sleep(15 * day);
    await person.request('retention/run', {});
    assert.deepEqual([await lost(held), await lost(free)], [[], ['capture', 'diagnostic']]);
    await expectVerified(first);

    clock.sleep(400 * day);
    await person.request('retention/run', {});
    assert.deepEqual([await lost(held), await lost(free)], [[], erasable]);
    assert.deepEqual([await finds('in_held'), await finds('in_free')], [true, false]);
    await expectVerified(first);

    await person.request('hold/release', { case: 'LEGAL-7', reason: 'Settled' });
    await person.request('retention/run', {});
    assert.deepEqual([await lost(held), await finds('in_held')], [erasable, false]);
    await expectVerified(first);

    // The backup has everything, and knows of the hold but not of its release.
    await broker.restart(async () => {
      await expectVerified(first, join((await setAside(home, machine)).kept_at, 'ledger'));
      await restoreStore({ home, dist, request: { file, passphrase, key_file: broker.keyFile } }, machine);
    });
    await expectVerified(backup.checkpoint);
    assert.deepEqual([await lost(held), await lost(free)], [[], erasable]);
    assert.deepEqual([await finds('in_held'), await finds('in_free')], [true, false]);
    assert.deepEqual(await person.request('grant/list', {}), { grants: [] });
    const refused = { reason: 'ledger_unavailable' };
    await assert.rejects(person.request('log/reveal', { seqs: free.seqs }), refused);
    await assert.rejects(person.request('retention/run', {}), refused);

    const { kept_at } = await person.request('audit/succeed', {});
    await broker.restart();
    await expectVerified(backup.checkpoint, kept_at);
    await expectVerified();
    const status = { method: 'GET', url: `${server.url}/status` };
    assert.equal((await agent.request('call/http', { grant: live, ...status })).outcome, 'denied');
    const { holds } = await person.request('hold/list', {});
    assert.deepEqual(
      holds.map((carried) => carried.case),
      ['LEGAL-7'],
    );
    assert.ok((await person.request('retention/show', {})).deletion.suspended);
    assert.deepEqual(broker.reported, []);
  });
});
