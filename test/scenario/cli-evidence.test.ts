import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { faultIn } from '../../server/src/cli/drill';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { emptyStore, startStore, type Store } from '../support/store';

describe('the CLI, for evidence', () => {
  let store: Store, ops: HttpsServer, grant: string;
  const get = (path: string) =>
    store.admin.request('call/http', { grant, method: 'GET', url: ops.url + path });
  async function log(...words: string[]) {
    const { code, stdout, stderr } = await store.cli(['log', ...words]);
    assert.equal(code, 0, stderr);
    return stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  before(async () => {
    [store, ops] = await Promise.all([startStore(), startHttpsServer()]);
    await store.addHttpTarget('ops', ops, { environment: 'staging' });
    grant = await store.grant({
      allow: ['ops GET /status', 'ops GET /invoices/{invoice}', 'ops GET /unused'],
    });
    await get('/invoices/in_77');
    for (let batch = 0; batch < 11; batch++)
      await Promise.all(Array.from({ length: 50 }, () => get('/status')));
    await store.admin.request('grant/revoke', { grant });
    await store.admin.request('grant/show', { grant });
    await get('/status');
  });
  after(() => Promise.all([store.stop(), ops.stop()]));

  it('prints every record once, oldest first, across pages', async () => {
    const seqs = (await log()).map(({ seq }) => seq);
    assert.ok(seqs.length > 1100);
    assert.deepEqual(seqs, [...seqs.keys()]);
    assert.deepEqual(
      (await log('--limit', '1001', '--json')).map(({ seq }) => seq),
      seqs.slice(-1001),
    );
    assert.deepEqual(
      (await log('--after', '4', '--limit', '2')).map(({ seq }) => seq),
      [5, 6],
    );
  });

  it('filters, counts, and prints nothing where nothing matches', async () => {
    const [refusal] = await log('--grant', grant, '--outcome', 'denied', '--since', '1h', '--limit', '1');
    assert.deepEqual(
      [refusal.kind, refusal.reason, refusal.subject],
      ['call_refused', 'grant_ended', 'dana'],
    );
    assert.deepEqual(await store.json(['log', '--task', 'INC-482', '--kind', 'call_result', '--count']), {
      count: 551,
    });
    assert.deepEqual(await log('--task', 'INC-0'), []);
  });

  it('shows a protected value only with --reveal, and records who looked', async () => {
    const filter = ['--identifier', 'in_77', '--kind', 'call_intent'];
    assert.doesNotMatch(JSON.stringify(await log(...filter)), /in_77/);
    const [record] = await log(...filter, '--reveal', '--reason', 'Postmortem');
    assert.match(record.protected.submitted, /in_77/);
    const { records } = await store.admin.request('log/read', { kind: ['protected_revealed'] });
    assert.deepEqual(
      records.map(({ by, seqs, reason }) => [by, seqs, reason]),
      [['dana', [record.seq], 'Postmortem']],
    );
  });

  it('prints a task’s report, as Markdown or JSON, and its paths only with --reveal', async () => {
    const { stdout } = await store.cli(['report', 'inc-482']);
    assert.match(stdout, /^# Report on `INC-482`\n.*`ops` in `staging`.*551 calls.*1 attempt to use/s);
    assert.doesNotMatch(stdout, /in_77/);
    const { markdown, totals } = await store.json(['report', 'INC-482', '--reveal']);
    assert.deepEqual([markdown.includes('GET /invoices/in_77'), totals.reads], [true, 551]);
    assert.equal((await store.json(['report', 'INC-0'], { code: 1 })).reason, 'not_found');
    assert.match((await store.json(['report', 'INC-482', '--reason', 'Why'], { code: 2 })).hint, /--reveal/);
  });

  it('prints the closure as Markdown, and reviews the late try and the unused rule', async () => {
    assert.match((await store.cli(['grant', 'show', grant, '--markdown'])).stdout, /^# .*grant_ended/s);
    const { stdout } = await store.cli(['review']);
    assert.match(
      stdout,
      new RegExp(
        `after the end\n  ${grant} \\(INC-482\\): 1 call.*never used\n  ${grant} \\(INC-482\\): ops GET /unused\n`,
        's',
      ),
    );
  });

  it('verifies a copy with no store, and names the first bad record when one byte changes', async () => {
    const auditor = emptyStore();
    writeFileSync(join(auditor.folder, 'note'), (await store.cli(['audit', 'checkpoint'])).stdout);
    const key = (await store.cli(['audit', 'key'])).stdout.trim();
    const copy = join(auditor.folder, 'copy');
    cpSync(join(store.home, 'ledger'), copy, { recursive: true });
    const words = ['audit', 'verify', 'copy', '--checkpoint', 'note', '--key', key];
    const good = await auditor.cli(words, { env: { CURFEW_PASSPHRASE_FILE: undefined } });
    assert.equal(good.code, 0);
    assert.match(
      good.stdout,
      /^records_checked: \d{4}\nchain_status: valid\nfirst_error: none\ncheckpoint_status: valid\n/,
    );

    const journal = join(
      copy,
      readdirSync(copy).find((name) => name.endsWith('.journal'))!,
    );
    const bytes = readFileSync(journal);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(journal, bytes);
    const found = await auditor.json(words, { code: 1 });
    assert.equal(found.chain_status, 'broken');
    const bad = await auditor.cli(words);
    assert.equal(bad.code, 1);
    assert.match(bad.stdout, /^last_good_checkpoint: \d+ records?, root [0-9a-f]{64}$/m);
    assert.match(
      bad.stdout,
      new RegExp(
        `^first_bad_seq: ${found.first_bad_seq}\nrecord_hash: .+\nexpected_predecessor: .+\nobserved_predecessor: .+`,
        'm',
      ),
    );
  });

  it('drills expiry and revoking, with one request reaching the target for each', async () => {
    const { passed, checks } = await store.json(['drill', 'ops', '--action', 'GET /health', '--for', '3s']);
    assert.equal(passed, true);
    const ends = checks.map(
      async ({ grant }: { grant: string }) => (await store.admin.request('grant/show', { grant })).end_source,
    );
    assert.deepEqual(await Promise.all(ends), ['expired', 'revoked']);
    assert.equal(ops.requests.filter(({ path }) => path === '/health').length, 2);
  });

  it('fails a drill on a target that is down, and refuses one on production', async () => {
    const gone = await startHttpsServer();
    await store.addHttpTarget('gone', gone, { environment: 'staging' });
    await store.addHttpTarget('live', { url: `${gone.url}/live`, ca: gone.ca });
    await gone.stop();
    const { code, stdout } = await store.cli(['drill', 'gone', '--for', '1s']);
    assert.equal(code, 1);
    assert.match(stdout, /^FAILED {2}revoke .* did not run: transport_error/m);
    assert.match((await store.json(['drill', 'live'], { code: 77 })).error, /production/);
  });

  it('fails a drill whose retry is anything but grant_ended, or whose closure is unverified', async () => {
    const ended = await store.admin.request('grant/show', { grant });
    const use = { call: 'c', outcome: 'ok', truncated: false } as const;
    const retry = await get('/status');
    assert.equal(faultIn({ use, retry, ended }), undefined);
    assert.match(faultIn({ use, retry: use, ended })!, /not refused/);
    assert.match(faultIn({ use, retry: { ...retry, reason: 'call_limit' }, ended })!, /call_limit/);
    assert.match(faultIn({ use, retry, ended: { ...ended, closure: undefined } })!, /not verified/);
  });
});
