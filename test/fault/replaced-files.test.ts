import assert from 'node:assert/strict';
import { cpSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startStore, type Store } from '../support/store';

describe('a running broker whose ledger is changed under it', () => {
  let server: HttpsServer, store: Store, grant: string, ledger: string;
  const http = (code: number) =>
    store.json(['http', '--grant', grant, 'GET', `${server.url}/status`], { code });

  before(async () => (server = await startHttpsServer()));
  after(() => server.stop());
  beforeEach(async () => {
    server.requests.length = 0;
    store = await startStore();
    ledger = join(store.home, 'ledger');
    await store.addHttpTarget('ops', server);
    grant = await store.grant({ allow: ['ops GET /status'] });
    await http(0);
  });
  afterEach(() => store.stop());

  function replaceJournal() {
    const journal = join(
      ledger,
      readdirSync(ledger).findLast((name) => name.endsWith('.journal'))!,
    );
    cpSync(journal, `${journal}.copy`);
    renameSync(`${journal}.copy`, journal);
  }

  /** Moved first, since the broker may add a checkpoint to the folder while it is being emptied. */
  function deleteLedger() {
    renameSync(ledger, `${ledger}.deleted`);
    rmSync(`${ledger}.deleted`, { recursive: true });
  }

  it('sends no call once its journal is replaced with a copy, and goes on after a restart', async () => {
    replaceJournal();
    assert.equal((await http(77)).reason, 'ledger_unavailable');
    await store.restart();
    await http(0);
    const { records } = await store.admin.request('log/read', { grant });
    const intents = records.filter(({ kind }) => kind === 'call_intent');
    assert.deepEqual([intents.length, server.requests.length], [2, 2]);
  });

  it('sends no call once ledger/ is deleted, and does not call a revoke durable', async () => {
    deleteLedger();
    assert.equal((await http(77)).reason, 'ledger_unavailable');
    assert.equal((await store.json(['revoke', grant], { code: 1 })).durable, false);
    assert.equal(server.requests.length, 1);
  });

  it('does not call an earlier revoke or stop durable once ledger/ is deleted', async () => {
    await store.json(['stop', '--reason', 'Wrong cluster']);
    deleteLedger();
    assert.equal((await store.json(['revoke', grant], { code: 1 })).durable, false);
    assert.equal((await store.json(['stop', '--reason', 'Again'], { code: 1 })).durable, false);
  });

  it('says so in its status before anything is written', async () => {
    replaceJournal();
    const { problems } = await store.json(['broker', 'status'], { code: 1 });
    assert.match(problems[0].message, /journal was replaced.*curfew broker stop/);
  });
});
