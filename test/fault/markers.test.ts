import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MarkerFolder } from '../../server/src/sdk/markers';
import { eventually } from '../support/eventually';
import { FaultyFiles } from '../support/faulty-files';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type InProcess, startInProcess } from '../support/in-process';
import { startStore, type Store } from '../support/store';

const allow = ['ops GET /status'];
const codes = ({ problems }: { problems?: { code: string }[] }) =>
  problems?.map(({ code }) => code).filter((code) => code.startsWith('removal_'));

describe('taking access away when it cannot be recorded', () => {
  let server: HttpsServer;
  before(async () => (server = await startHttpsServer()));
  beforeEach(() => (server.requests.length = 0));
  after(() => server.stop());

  describe('under the service', () => {
    let broker: InProcess, disk: FaultyFiles, agent: ReturnType<InProcess['agent']>;
    let markers: MarkerFolder, grant: string, run: string;
    const call = (id = grant) =>
      agent.request('call/http', { grant: id, method: 'GET', url: `${server.url}/status` });
    const problems = async () => codes(await broker.person.request('broker/status', {}));
    const failLedger = () => (disk.before = (_, operation) => /^write .*(ledger|cache)/.test(operation));
    const mend = () => (disk.before = () => false);

    beforeEach(async () => {
      const files = { ...fs };
      broker = await startInProcess({ files });
      await broker.addTarget('ops', server);
      await broker.restart(() => Object.assign(files, (disk = new FaultyFiles(dirname(broker.home))).files));
      markers = new MarkerFolder(broker.home);
      agent = broker.agent();
      grant = await broker.grant(agent, { allow });
      ({ run } = await agent.request('run/own', {}));
    });
    afterEach(() => broker.close());

    const ways = {
      'a revoke': () => agent.request('grant/revoke', { grant }),
      'a finish': () => agent.request('grant/finish', { grant }),
      'a run’s revoke': () => agent.request('run/revoke', { run }),
      'a task’s closing': () => agent.request('task/close', { task: 'INC-482' }),
      'a stop': () => agent.request('stop/engage', { reason: 'Wrong cluster' }),
    };
    for (const [name, takeAway] of Object.entries(ways)) {
      it(`keeps ${name} across restarts, and records it before any call`, async () => {
        failLedger();
        assert.equal((await takeAway()).durable, false);
        assert.deepEqual(await problems(), ['removal_unrecorded']);
        await broker.restart();
        assert.deepEqual(await problems(), ['removal_unrecorded']);
        await broker.restart(mend);
        assert.equal((await broker.log({ grant, kind: ['grant_ended'] })).length, 1);
        assert.deepEqual([await problems(), markers.list()], [[], []]);
        assert.equal((await call()).reason, 'grant_ended');
      });
    }

    it('keeps a token’s revoke across a restart', async () => {
      const { token, secret } = await broker.person.request('token/delegate', { duration: '1h' });
      failLedger();
      await assert.rejects(agent.request('token/revoke', { token }), { reason: 'ledger_unavailable' });
      await broker.restart(mend);
      await assert.rejects(broker.connect(secret).request('run/own', {}), { reason: 'unauthenticated' });
      assert.equal((await broker.log({ kind: ['token_ended'] })).length, 1);
    });

    it('records a stop after a restart, though a snapshot could have been saved without its record', async () => {
      disk.before = (_, operation) => /^write .*journal/.test(operation);
      await ways['a stop']();
      await broker.restart(mend);
      assert.equal((await broker.log({ kind: ['stop_engaged'] })).length, 1);
    });

    it('drops the marker once the record is written, so that a lifted stop stays lifted', async () => {
      failLedger();
      await ways['a stop']();
      mend();
      await eventually(() => (broker.clock.advance(500), broker.person.request('stop/resume', {})));
      await broker.restart();
      assert.equal((await call(await broker.grant(agent, { allow }))).outcome, 'ok');
      assert.equal((await broker.log({ kind: ['stop_engaged'] })).length, 1);
    });

    it('says that the end is in memory alone when no marker can be written', async () => {
      disk.before = () => true;
      await ways['a revoke']();
      assert.deepEqual(await problems(), ['removal_in_memory']);
      mend();
    });

    it('obeys a marker that comes between a call’s intent and its sending', async () => {
      disk.before = (_, operation) => {
        if (!/^write .*journal/.test(operation)) return;
        mend();
        const marker = { version: 1, removals: [{ kind: 'grant', grant }] };
        writeFileSync(join(broker.home, 'markers', 'late.marker'), JSON.stringify(marker));
      };
      assert.deepEqual([(await call()).reason, server.requests.length], ['grant_ended', 0]);
    });

    it('obeys a marker before it chooses the grant of a call that names none', async () => {
      const later = await broker.grant(agent, { allow: [...allow, 'ops GET /health'] });
      await markers.write([{ kind: 'grant', grant: later }]);
      const result = await agent.request('call/http', { method: 'GET', url: `${server.url}/status` });
      assert.deepEqual([result.outcome, result.grant], ['ok', grant]);
    });

    it('sends no call between a marker’s change to a target and its record', async () => {
      disk.before = (_, operation) => {
        if (!/^write .*journal/.test(operation)) return;
        mend();
        const marker = { version: 1, removals: [{ kind: 'never', target: 'ops', action: '**' }] };
        writeFileSync(join(broker.home, 'markers', 'late.marker'), JSON.stringify(marker));
      };
      assert.deepEqual([(await call()).outcome, server.requests.length], ['denied', 0]);
    });

    it('keeps marks until the ledger takes them, and does not bring back one that was then taken off', async () => {
      const marks = async () => (await agent.request('target/list', {})).targets[0].marks;
      const never = (action: string) => ({ kind: 'never', target: 'ops', action });
      failLedger();
      await markers.write([never('GET /status'), { kind: 'target', target: 'unknown' }, never('PUT /**')]);
      await broker.restart();
      assert.deepEqual([await problems(), await marks()], [['removal_unrecorded'], []]);
      mend();
      await eventually(async () => assert.deepEqual([await problems(), markers.list()], [[], []]));
      assert.match((await call()).hint, /never/);

      await broker.person.request('target/mark', {
        name: 'ops',
        as: 'never',
        action: 'GET /status',
        remove: true,
      });
      await broker.restart();
      assert.deepEqual(await marks(), [{ as: 'never', action: 'PUT /**' }]);
    });

    it('cancels a running call for a marker, though no request comes', async () => {
      const slow = await startHttpsServer(() => undefined);
      try {
        await broker.addTarget('slow', slow);
        const grant = await broker.grant(agent, { allow: ['slow GET /'] });
        const running = agent.request('call/http', { grant, method: 'GET', url: slow.url });
        await eventually(() => assert.equal(slow.requests.length, 1));
        await markers.write([{ kind: 'stop', reason: 'Wrong cluster' }]);
        broker.clock.advance(500);
        await eventually(() => assert.equal(slow.sockets.size, 0));
        assert.equal((await running).outcome, 'cancelled');
      } finally {
        await slow.stop();
      }
    });

    it('refuses calls, and says why, while the markers cannot be listed', async function () {
      if (process.platform === 'win32') this.skip();
      const folder = join(broker.home, 'markers');
      await fs.rm(folder, { recursive: true });
      await fs.symlink(folder, folder);
      assert.deepEqual(
        [(await call()).reason, await problems()],
        ['ledger_unavailable', ['removal_unrecorded']],
      );
      await fs.rm(folder);
      assert.deepEqual([(await call()).outcome, await problems()], ['ok', []]);
    });

    it('names no person for a marker, and obeys the rest of one that names an unknown grant', async () => {
      await markers.write([
        { kind: 'grant', grant: 'g_unknown' },
        { kind: 'grant', grant, reason: 'Leaked password=hunter2' },
      ]);
      const { end_source, ended_by } = await broker.person.request('grant/show', { grant });
      assert.deepEqual([end_source, ended_by], ['revoked', 'local:unknown, through marker']);
      assert.doesNotMatch(JSON.stringify(await broker.log()), /hunter2/);
    });

    for (const text of ['', '{"version":2}', '{"version":1,"removals":[{"kind":"resume"}]}']) {
      it(`stops everything for the marker '${text}', which it cannot read`, async () => {
        writeFileSync(join(broker.home, 'markers', 'odd.marker'), text);
        assert.equal((await call()).reason, 'grant_ended');
        assert.match((await agent.request('broker/status', {})).stops[0].reason, /could not be read/);
      });
    }
  });

  describe('through the CLI', () => {
    let store: Store, grant: string;
    const http = () => store.json(['http', '--grant', grant, 'GET', `${server.url}/status`], { code: 77 });
    const stop = ['stop', '--reason', 'Wrong cluster'];
    const records = async (kind: string) =>
      (await store.admin.request('log/read', { kind: [kind] })).records.length;

    beforeEach(async () => {
      store = await startStore();
      await store.addHttpTarget('ops', server);
      grant = await store.grant({ allow });
    });
    afterEach(() => store.stop());

    it('keeps a stop and a revoke that were made with the master key missing', async () => {
      await store.stop();
      renameSync(store.keyFile, `${store.keyFile}.away`);
      for (const words of [['revoke', grant], stop]) {
        const { durable, reason } = await store.json(words, { code: 1 });
        assert.deepEqual([durable, reason], [false, 'vault_locked']);
      }
      for (const words of [['broker', 'status'], ['doctor'], ['broker', 'stop']]) {
        const { code, stdout, stderr } = await store.cli(words);
        assert.match(stdout + stderr, /the ledger has not recorded that yet/);
        assert.notEqual(code, 0);
      }

      renameSync(`${store.keyFile}.away`, store.keyFile);
      assert.equal((await http()).reason, 'grant_ended');
      const status = await store.json(['broker', 'status']);
      assert.deepEqual([status.stops[0].reason, codes(status)], ['Wrong cluster', []]);
      await store.restart();
      assert.deepEqual([await records('stop_engaged'), await records('grant_ended')], [1, 1]);
    });

    const troubles = {
      'the master key missing': async () => {
        await store.stop();
        renameSync(store.keyFile, `${store.keyFile}.away`);
        return () => fs.rename(`${store.keyFile}.away`, store.keyFile);
      },
      'a ledger that has a fault': async () => {
        await store.stop();
        await fs.rm(join(store.home, 'ledger', 'checkpoints'));
        return () => store.json(['audit', 'succeed', '--reason', 'The disk failed']);
      },
    };
    for (const [name, cause] of Object.entries(troubles)) {
      it(`keeps an approver’s removals that were made with ${name}`, async () => {
        for (const target of ['old', 'shared']) await store.addHttpTarget(target, server);
        await store.admin.request('ws/on', {});
        const mend = await cause();
        const removals = ['target mark ops never', 'target remove old', 'credential remove shared', 'ws off'];
        for (const words of removals)
          assert.equal((await store.json(words.split(' '), { code: 1 })).durable, false);

        await mend();
        await store.restart();
        const { targets } = await store.admin.request('target/list', {});
        const { credentials } = await store.admin.request('credential/list', {});
        assert.deepEqual(
          targets.map(({ name, marks }) => [name, marks.length]),
          [
            ['ops', 1],
            ['shared', 0],
          ],
        );
        assert.deepEqual(
          credentials.map(({ target }) => target),
          ['ops'],
        );
        assert.equal((await store.admin.request('identity/list', {})).ws_url, undefined);
        assert.deepEqual(codes(await store.json(['broker', 'status'])), []);
      });
    }

    it('leaves no marker for an approver’s removal that is refused', async () => {
      await store.json(['target', 'remove', 'unknown'], { code: 1 });
      await store.stop();
      renameSync(store.keyFile, `${store.keyFile}.away`);
      await store.json(['target', 'remove', 'ops'], { code: 77, env: { CURFEW_PASSPHRASE_FILE: undefined } });
      assert.deepEqual(new MarkerFolder(store.home).list(), []);
    });

    it('says that a frozen broker does not answer a stop, and sends no call that was waiting for it', async function () {
      if (process.platform === 'win32') this.skip();
      const agent = await store.agent();
      const { pid } = store.admin.broker;
      process.kill(pid, 'SIGSTOP');
      const waiting = agent.request('call/http', { grant, method: 'GET', url: `${server.url}/status` });
      const answer = await store.json(stop, { code: 69 }).finally(() => process.kill(pid, 'SIGCONT'));
      assert.match(answer.error, /has not answered in 5 seconds.*A marker/);
      assert.equal(answer.durable, false);
      assert.deepEqual([(await waiting).reason, server.requests.length], ['grant_ended', 0]);
      await eventually(async () => assert.equal(await records('stop_engaged'), 1));
    });

    it('keeps a revoke that was made after the journal was replaced with a copy', async () => {
      const ledger = join(store.home, 'ledger');
      const journal = join(
        ledger,
        readdirSync(ledger).findLast((name) => name.endsWith('.journal'))!,
      );
      writeFileSync(`${journal}.copy`, readFileSync(journal));
      renameSync(`${journal}.copy`, journal);
      assert.equal((await store.json(['revoke', grant], { code: 1 })).durable, false);
      assert.deepEqual(codes(await store.json(['broker', 'status'], { code: 1 })), ['removal_unrecorded']);
      assert.match((await store.cli(['doctor'])).stdout, /the ledger has not recorded that yet/);
      assert.deepEqual(codes(await store.json(['broker', 'stop'], { code: 1 })), ['removal_unrecorded']);
      assert.equal((await http()).reason, 'grant_ended');
    });

    it('warns, when the broker is stopped, of an end that neither the ledger nor a marker holds', async () => {
      for (const name of ['ledger', 'markers']) await fs.rm(join(store.home, name), { recursive: true });
      writeFileSync(join(store.home, 'markers'), '');
      assert.equal((await store.json(['revoke', grant], { code: 1 })).durable, false);
      assert.deepEqual(codes(await store.json(['broker', 'stop'], { code: 1 })), ['removal_in_memory']);
      renameSync(store.keyFile, `${store.keyFile}.away`);
      assert.match((await store.json(stop, { code: 1 })).error, /No marker could be left.*may still be live/);
    });

    it('carries a stop through a ledger with a fault, and its succession', async () => {
      await store.stop();
      await fs.rm(join(store.home, 'ledger', 'checkpoints'));
      await store.json(stop, { code: 1 });
      await store.restart();
      await store.json(['audit', 'succeed', '--reason', 'The disk failed']);
      await store.restart();
      const status = await store.json(['broker', 'status']);
      assert.deepEqual([status.stops.length, await records('stop_engaged')], [1, 1]);
    });
  });
});
