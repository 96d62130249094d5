import assert from 'node:assert/strict';
import { type HttpsServer, startHttpsServer } from '../../support/https-server';
import { emptyStore, startStore, type Store } from '../../support/store';
import { assertHas } from './rig';

describe('the commands for retention', () => {
  let store: Store, server: HttpsServer;
  const words = (line: string) => line.split(' ');
  const text = async (line: string) => {
    const { code, stdout, stderr } = await store.cli(words(line));
    assert.equal(code, 0, stderr);
    return stdout;
  };
  before(async () => {
    server = await startHttpsServer((_, response) => response.end('paid\u001b[2J'));
    store = await startStore();
    await store.addHttpTarget('billing', server);
  });
  after(() => Promise.all([store.stop(), server.stop()]));

  it('works a period out, and warns of each class that falls short', async () => {
    const needs = 'retention plan --detection 90d --triage 7d --gathering 14d --margin 30d';
    assertHas(await store.json(words(needs)), { investigation: '111d', period: '141d' });
    assert.deepEqual((await store.json(words(`${needs} --obligation 365d`))).warnings, [
      'The policy keeps protected for 180d, which is 215d too short.',
    ]);
  });

  it('makes a version for each change, and prints the policy with its text made literal', async () => {
    const set = 'retention set --period denial=720h --owner privacy=[sam](x)|\u001b --cadence deletion=2d';
    assert.match(await text(set), /Version 2 .*\nWarning: Denials \(30d\) go before actions/);
    assert.match(await text(set), /Version 2 /);
    const page = await text('retention show');
    assert.match(page, /^Version 2, set by dana/m);
    assert.match(page, /^\| denial +\| 30d +\| dana +\| Show what was tried/m);
    assert.ok(page.includes(String.raw`| Privacy review | \[sam\](x)\|\\u{1b} |`));
    for (const bad of ['action=400', 'governance=1d', 'action']) {
      await store.json(words(`retention set --period ${bad}`), { code: 2 });
    }
  });

  it('captures, holds, corrects, releases and erases', async () => {
    await text(
      'capture approve SEC-1 --target billing --reader dana --expires 7d --review 2d --reason Fraud',
    );
    const grant = await store.grant({ allow: ['billing GET /invoices/{id}'] });
    const { call } = await store.json(words(`http --grant ${grant} GET ${server.url}/invoices/in_123`));
    assert.equal(
      await text(`capture read ${call}`),
      `request:\n  │ GET ${server.url}/invoices/in_123\nbody:\n  │ paid\\u{1b}[2J\n`,
    );

    const hold = 'hold place LEGAL-1 --authority Counsel --review 90d';
    await store.json(words(hold), { code: 2 });
    assert.match(await text(`${hold} --grant ${grant}`), /^LEGAL-1 holds 4 records/);
    assert.match(await text('hold list'), new RegExp(`LEGAL-1 +grant=${grant} +dana`));
    const intent = async () => (await store.admin.request('log/read', { call })).records[0];
    await text(`correct ${(await intent()).seq} --field task --reading INC-483 --reason Typo`);
    assert.equal((await intent()).corrections?.[0]?.reading, 'INC-483');

    await text('capture end SEC-1 --reason Done');
    assert.match(await text('retention run --dry-run'), /^capture +0 +1 /m);
    await text('hold release LEGAL-1 --reason Settled');
    await text('retention run');
    assert.deepEqual((await store.admin.request('log/read', { call })).records[1]?.erased, ['capture']);
    assert.match(await text('audit verify'), /chain_status: valid/);
  });

  it('starts a transcript with an approval, and says when what it shows was cut', async () => {
    const terms = { task: 'INC-9', purpose: 'Import', duration: '5m', ask: ['billing PUT /import'] };
    const { grant } = await store.admin.request('grant/request', { ...terms, wait_ms: 0 });
    const { stderr } = await store.cli(['approve', grant, '--transcript', '--yes']);
    assert.match(stderr, /Transcript +Whole URLs, .* for 14 days\./);

    const put = { grant, method: 'PUT', url: `${server.url}/import`, body: 'a row\n'.repeat(200_000) };
    const { call } = await store.admin.request('call/http', { ...put, wait_for_approval: false });
    assert.match(
      (await store.json(['approve', call, '--transcript', '--yes'], { code: 2 })).error,
      /not with a call/,
    );
    await store.approve(call);
    await store.admin.request('request/wait', { id: call });
    assert.match(await text(`capture read ${call}`), /^input: CUT: 1048576 of its 1200000 bytes were kept$/m);
    await text('capture end INC-9 --reason Done');
  });

  it('starts a transcript with a grant that is given or renewed', async () => {
    const { run } = await store.admin.request('run/own', {});
    const cases = async () =>
      (await store.admin.request('capture/list', {})).captures.map((capture) => capture.case);
    const terms = ['--task', 'INC-10', '--purpose', 'Look', '--for', '5m', '--allow', 'billing GET /a'];
    const { id } = await store.json(['grant', 'give', '--run', run, ...terms, '--transcript', '--yes']);
    assert.deepEqual(await cases(), ['INC-10']);
    await text('capture end INC-10 --reason Done');
    await text(`renew ${id} --transcript --yes`);
    assert.deepEqual(await cases(), ['INC-10']);
    await text('capture end INC-10 --reason Done');
  });

  it('says how often holds are reviewed, and what becomes of backups', async () => {
    assert.match(
      await text('retention show'),
      /own review date[^]*No hold is in force[^]*does not say how long backups/,
    );
    await text('hold place LEGAL-2 --authority Counsel --review 200d --everything');
    await text('retention set --cadence hold_review=90d --period backup=336h');
    await text('retention set --owner holds=sam');
    await text(`backup ${store.folder}/monday.backup`);
    await store.restart();
    const page = await text('retention show');
    assert.match(page, /reviewed at least every 90d/);
    assert.match(page, /^\| LEGAL-2 \| \d.* UTC \| not yet +\| \d.* UTC \|$/m);
    assert.match(page, /Deletion does not reach a backup[^]*delete it after 14d[^]*last backup .* by dana/);
    assert.match(page, /^- The hold for LEGAL-2 goes more than 90d between reviews/m);

    await text('hold review LEGAL-2 --next 90d');
    assert.doesNotMatch(await text('retention show'), /not yet|between reviews/);
    await store.json(words('retention set --period backup=soon'), { code: 2 });
  });

  it('prints the schema with no store, and it names every field that the ledger holds', async () => {
    const { kinds } = await emptyStore().json(words('retention schema'));
    const fieldsOf = (name: string) => kinds.find(({ kind }: { kind: string }) => kind === name).fields;
    const field = (kind: string, name: string) =>
      fieldsOf(kind).find((one: { field: string }) => one.field === name);
    assertHas(field('call_intent', 'subject'), {
      class: 'action',
      duty: 'audit',
      shown: 'always',
      personal: true,
    });
    assertHas(field('call_intent', 'operation'), { personal: false });
    assertHas(field('call_intent', 'protected.identifiers'), {
      class: 'protected',
      shown: 'reveal',
      personal: true,
    });
    assertHas(field('call_result', 'capture.body'), {
      class: 'capture',
      shown: 'named_readers',
      personal: true,
    });

    await store.admin.request('audit/rotate-key', { reason: 'Yearly' });
    const { records } = await store.admin.request('log/read', {});
    await store.admin.request('audit/succeed', { reason: 'Drill', force: true });
    await store.restart();
    for (const record of [...records, ...(await store.admin.request('log/read', {})).records]) {
      const {
        seq,
        time,
        hash,
        kind,
        class: _,
        erased_class,
        concealed,
        erased,
        holds,
        corrections,
        ...rest
      } = record;
      const named = fieldsOf(kind).map(({ field }: { field: string }) => field);
      assert.deepEqual(
        Object.keys(rest).filter((field) => !named.includes(field)),
        [],
        kind,
      );
    }
  });

  it('shows the holds and keys before it resumes erasure after that succession', async () => {
    await store.json(words('retention run'), { code: 77 });
    const unasked = await store.cli(words('retention resume'));
    assert.deepEqual([unasked.code, /dana +terminal/.test(unasked.stderr)], [2, true]);
    await text('retention resume --yes');
    assert.equal((await store.json(words('retention run'))).result, 'done');
  });
});
