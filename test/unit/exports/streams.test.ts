import assert from 'node:assert/strict';
import { streamTable } from '../../../server/src/features/exports/cli/outlets';
import { sendEvents } from '../../../server/src/features/exports/outlets/otlp';
import { publicKeyOf, signEnrolment } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { logBodies, openTelemetryCollector, startCollector } from '../../support/collector';
import { eventually } from '../../support/eventually';
import { needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { assertHas } from '../retention/rig';
import { type Billing, jsonLines, startBilling, verify } from './billing';

describe('a stream', () => {
  let billing: Billing;
  const view = async () => (await billing.person.request('stream/list', {})).streams[0];
  /** Lets time pass until `check` holds. */
  const inTime = (check: () => unknown, stepMs = 1000) =>
    eventually(() => {
      billing.clock.advance(stepMs);
      return check();
    });
  const caughtUp = () => inTime(async () => assert.equal((await view()).behind, 0));
  const inTrouble = (error: RegExp) =>
    inTime(async () => assert.match((await view()).trouble?.error ?? '', error));

  beforeEach(async () => void (billing = await startBilling()));
  afterEach(async () => {
    await billing.close();
    assert.deepEqual(billing.reported, []);
  });

  describe('to a stand-in', () => {
    let collector: Awaited<ReturnType<typeof startCollector>>;
    const spec = () => ({ name: 'siem', address: collector.url, ca: collector.ca });
    const add = (more = {}) => billing.person.request('stream/add', { ...spec(), ...more });
    const sequences = () => collector.events().map(({ metadata }) => metadata.sequence);
    const problems = async () =>
      (await billing.person.request('broker/status', {})).problems!.map(({ code }) => code);
    const allSeqs = async () => (await billing.log()).map(({ seq }) => seq);

    beforeEach(async () => void (collector = await startCollector()));
    afterEach(() => collector.stop());

    it('sends each record as the OCSF export has it, with nothing protected, and then rests', async () => {
      await add({ from_start: true, header: 'X-Api-Key', secret: 'planted-collector-key' });
      await billing.voidInvoice('in_123');
      const exported = jsonLines(await billing.exported({ format: 'ocsf' }));
      await caughtUp();
      assert.deepEqual(collector.events().slice(0, -1), exported);
      assert.doesNotMatch(JSON.stringify(collector.events()), /in_123|planted/);
      const { path, headers } = collector.requests.at(-1)!;
      assert.deepEqual([path, headers['x-api-key']], ['/v1/logs', 'planted-collector-key']);

      await billing.restart();
      await caughtUp();
      billing.clock.advance(600_000);
      await billing.person.request('audit/verify', {});
      assert.deepEqual(sequences(), await allSeqs());
    });

    it('sends again what was not acknowledged, through an outage and a restart, and in order', async () => {
      const { length: from } = await allSeqs();
      await add();
      await caughtUp();
      collector.respond = (_, response) => response.destroy();
      await billing.voidInvoice('in_1');
      await inTrouble(/could not be reached/);
      await billing.restart();
      collector.respond = (_, response) => response.writeHead(503).end();
      await inTrouble(/status 503/);

      const acknowledged = [from];
      collector.respond = ({ body }, response) => {
        acknowledged.push(...logBodies(body).map(({ metadata }) => metadata.sequence));
        response.end();
      };
      await caughtUp();
      assert.deepEqual(acknowledged, (await allSeqs()).slice(from));
      assert.equal((await view()).trouble, undefined);
    });

    it('waits as long as Retry-After asks', async () => {
      await add();
      const times: number[] = [];
      collector.respond = (_, response) => {
        response
          .writeHead(times.push(billing.clock.uptime()) === 1 ? 429 : 200, { 'retry-after': '600' })
          .end();
      };
      await inTrouble(/status 429/);
      await inTime(() => assert.equal(times.length, 2), 20_000);
      assert.ok(times[1] - times[0] >= 600_000);
    });

    it('reads a Retry-After that is a date', async () => {
      const date = new Date(Date.now() + 7_200_000).toUTCString();
      collector.respond = (_, response) => response.writeHead(503, { 'retry-after': date }).end();
      const { retryAfterMs } = await sendEvents({ definition: spec(), secrets: {} }, []);
      assert.equal(Math.round(retryAfterMs / 3_600_000), 2);
    });

    it('splits a batch that is too large, and counts what the collector dropped', async () => {
      await add({ from_start: true });
      let taken = 0;
      collector.respond = ({ body }, response) => {
        if (logBodies(body).length > 1) return response.writeHead(413).end();
        taken++;
        return response.end(Buffer.of(0x0a, 2, 0x08, 1));
      };
      await caughtUp();
      const { length } = await allSeqs();
      assert.deepEqual([taken, (await view()).rejected], [length, length]);
    });

    for (const status of [502, 503, 504]) {
      it(`sends a batch again after a ${status}`, async () => {
        await add();
        let tries = 0;
        collector.respond = (_, response) => response.writeHead(tries++ === 0 ? status : 200).end();
        await caughtUp();
        const last = (await allSeqs()).at(-1);
        assert.deepEqual([sequences(), (await view()).rejected], [[last, last], 0]);
      });
    }

    for (const status of [400, 401, 413, 500]) {
      it(`after a ${status} goes on to later records, and tells the ledger, the collector and monitoring`, async () => {
        await add();
        const refused = (await allSeqs()).at(-1);
        collector.respond = ({ body }, response) =>
          response.writeHead(logBodies(body)[0].metadata.sequence === refused ? status : 200).end();
        await caughtUp();
        await billing.voidInvoice('in_1');
        await caughtUp();
        assert.deepEqual(sequences(), (await allSeqs()).slice(refused));

        const rejection = { first: refused, last: refused, count: 1, status };
        const told = collector.events().find(({ message }) => message === 'stream_records_rejected');
        assertHas(told.unmapped, { stream: 'siem', ...rejection });
        await billing.restart();
        await caughtUp();
        assert.equal((await view()).rejected, 1);
        assertHas((await view()).last_rejection, rejection);
        assert.deepEqual(await problems(), ['stream_records_rejected']);
        billing.clock.sleep(86_400_000);
        assert.deepEqual(await problems(), []);
      });
    }

    it('whose token expired says so, and added anew from the gap’s start gets every record', async () => {
      await add({ secret: 'old-token' });
      await caughtUp();
      const { length: gapFrom } = await allSeqs();
      collector.respond = ({ headers }, response) =>
        response.writeHead(headers.authorization === 'Bearer new-token' ? 200 : 401).end();
      for (const invoice of ['in_1', 'in_2']) {
        await billing.voidInvoice(invoice);
        await caughtUp();
      }
      const told = streamTable([await view()]).join('\n');
      assert.match(told, /status 401\. Its token may have expired/);
      assert.match(told, new RegExp(`stream add siem \\S+ --from ${gapFrom}$`));

      await billing.person.request('stream/remove', { name: 'siem' });
      await assert.rejects(add({ secret: 'new-token', from: 1_000_000 }), { reason: 'invalid_request' });
      const { length: sent } = sequences();
      await add({ secret: 'new-token', from: gapFrom });
      await caughtUp();
      assert.deepEqual(sequences().slice(sent), (await allSeqs()).slice(gapFrom));
      assert.deepEqual(await problems(), []);
    });

    it('that refuses everything is shown as failing, and does not make an idle ledger grow', async () => {
      await add();
      await add({ name: 'second' });
      collector.respond = (_, response) => response.writeHead(400).end();
      await inTime(async () => {
        const { streams } = await billing.person.request('stream/list', {});
        assert.deepEqual(
          streams.map(({ behind }) => behind),
          [0, 0],
        );
      });
      assert.equal((await billing.log({ kind: ['stream_records_rejected'] })).length, 2);
      assert.match((await view()).trouble?.error ?? '', /status 400/);
      assert.ok((await problems()).includes('stream_failing'));
    });

    it('is not saved unless the collector answers, and the key may read the ledger', async () => {
      const key = generateKey();
      const enrolee = {
        public_key: publicKeyOf(key),
        person: 'lee',
        duties: ['configure' as const],
        label: 'laptop',
      };
      await billing.person.request('approver/enrol', signEnrolment(billing.key, billing.store, enrolee));
      const lee = billing.connect(4, (client) => logIn(client, key));
      await assert.rejects(lee.request('stream/add', spec()), /audit duty/);
      collector.respond = (_, response) => response.writeHead(401).end();
      await assert.rejects(add(), /status 401/);
      assert.equal(await view(), undefined);
    });

    it('goes on in a successor ledger, as do witnesses and bundles', async () => {
      await add();
      await billing.person.request('witness/add', { name: 'w', kind: 'folder', address: scratch() });
      await billing.voidInvoice('in_1');
      await billing.person.request('witness/send', {});
      await caughtUp();
      await billing.person.request('audit/succeed', { force: true });
      await billing.restart();
      collector.requests.length = 0;

      const { grant } = await billing.voidInvoice('in_2');
      await billing.person.request('witness/send', {});
      const bundle = await billing.exported({ grant });
      assert.equal((await verify(bundle)).message, null);
      assert.match(bundle, /Sent to the witness/);
      await caughtUp();
      assert.deepEqual(sequences(), await allSeqs());
    });

    it('stops once it is removed', async () => {
      await add();
      await assert.rejects(add(), { reason: 'already_exists' });
      await billing.person.request('stream/remove', { name: 'siem' });
      await billing.restart();
      billing.clock.advance(600_000);
      await billing.person.request('audit/verify', {});
      assert.deepEqual([await view(), sequences()], [undefined, []]);
    });
  });

  describe('to the OpenTelemetry Collector', () => {
    needsProgram('tmux', 'apt-get install tmux');
    needsProgram(
      'otel-tui',
      'micromamba create -p ~/.cache/curfew-test/otel-tui -c conda-forge otel-tui=0.7.1',
    );

    it('is read as structured events, and makes up for the time that the collector was down', async () => {
      const collector = await openTelemetryCollector('planted-collector-token');
      const add = (secret: string) =>
        billing.person.request('stream/add', { name: 'otel', address: collector.url, secret });
      collector.start();
      try {
        await eventually(() => assert.rejects(add('wrong'), /status 401/));
        await add('planted-collector-token');
        await caughtUp();
      } finally {
        await collector.stop();
      }
      const { voided } = await billing.voidInvoice('in_123');
      await inTrouble(/could not be reached/);

      collector.start();
      try {
        await caughtUp();
        const api = `"api":{"operation":"POST /invoices/{invoice}/void","request":{"uid":"${voided}"},"response":{"code":200}`;
        await eventually(() => {
          const logs = collector.logs();
          assert.ok(logs.includes(api), logs.replace(/[ ─═]{4,}/g, ' '));
        });
      } finally {
        await collector.stop();
      }
    });
  });
});
