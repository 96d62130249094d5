import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { damageRecord } from '../../support/tamper';
import { type Incident, rowsUnder, startIncident, summaryIn } from './incident';

describe('a report, when the ledger was damaged or replaced', () => {
  let t: Incident, closed: string, cutOff: string;
  beforeEach(async () => {
    t = await startIncident();
    closed = await t.open();
    await t.approved(closed, 'POST /invoices/in_123/void');
    await t.end(closed);
    cutOff = await t.open();
    await t.call(cutOff, 'GET /invoices/in_1');
  });
  afterEach(() => t.stop());

  async function succeed() {
    t.clock.advance(1000);
    await t.person.request('audit/succeed', { force: true });
    await t.restart();
    return (await t.person.request('log/ledgers', {})).ledgers[0].name;
  }

  it('has the grants of both ledgers, and an attempt on an old grant that the new ledger recorded', async () => {
    const earlier = await succeed();
    await t.call(cutOff, 'GET /invoices/in_2');
    await t.approved(await t.open(), 'POST /invoices/in_124/void');

    const { markdown, totals, incomplete } = await t.report({ reveal: true });
    assert.deepEqual(
      [totals.grants, totals.live_grants, totals.reads, totals.attempts_after_end, incomplete],
      [3, 1, 1, 1, undefined],
    );
    assert.deepEqual(
      rowsUnder(markdown, 'Changes').map((row) => [row[2], row.at(-1)!.endsWith('(earlier ledger)')]),
      [
        ['POST /invoices/in_123/void', true],
        ['POST /invoices/in_124/void', false],
      ],
    );
    assert.match(
      summaryIn(markdown)['How it ended'],
      /1 revoked; 1 ended when a new ledger was started; 1 still live/,
    );
    const reveals = await t.log({ kind: ['protected_revealed'] });
    assert.deepEqual(new Set(reveals.map(({ ledger }) => ledger)), new Set([earlier, undefined]));
  });

  it('gives an auditor the closure record of a grant in an earlier ledger, and not an agent', async () => {
    await succeed();
    assert.match(summaryIn(await t.closure(closed)).Changes, /^1 call/);
    await assert.rejects(t.first.request('grant/report', { grant: closed }), { reason: 'grant_unknown' });
  });

  it('has the same summary in a bundle, and does not take a damaged record for an erased one', async () => {
    const [{ seq }] = await t.log({ grant: closed, kind: ['call_held'] });
    await t.restart(() => damageRecord(join(t.home, 'ledger'), seq));
    await succeed();
    const { 'Commands and URLs': _, ...summary } = summaryIn((await t.report()).markdown);
    assert.deepEqual(summaryIn(await t.bundle({ task: 'INC-482' })), summary);
    assert.match(summary.Erased, /^Retention or the fault has taken 1 whole record/);
  });

  it('says that old grants are hidden while their erasure is suspended', async () => {
    await succeed();
    await t.restart(() => t.clock.sleep(401 * 86_400_000));
    await t.open();
    const { markdown, totals } = await t.report();
    assert.equal(totals.grants, 1);
    assert.match(summaryIn(markdown).Erased, /older grant of this task.* hidden until they are erased/);
  });

  it('names an earlier ledger that it could not search', async () => {
    const earlier = await succeed();
    await t.restart(() => rmSync(join(t.home, earlier), { recursive: true }));
    await assert.rejects(t.report(), { reason: 'not_found', hint: /damaged or missing/ });
    await t.open();
    assert.match(summaryIn((await t.report()).markdown)['Not searched'], new RegExp(earlier));
  });

  it('gives what can be read, and does not pass for whole, before a new ledger or after', async () => {
    const [{ seq }] = await t.log({ grant: closed, kind: ['call_result'] });
    await t.restart(() => damageRecord(join(t.home, 'ledger'), seq));
    for (const next of [() => t.person.request('audit/verify', {}), succeed]) {
      await next();
      const { markdown, incomplete, totals } = await t.report();
      assert.ok(incomplete);
      assert.match(markdown, /^> \*\*Records may be missing/m);
      assert.deepEqual([totals.reads, totals.changes, totals.unknown], [1, 1, 1]);
      assert.equal(summaryIn(markdown).Refused, 'None in these records');
    }
    t.reported.length = 0;
  });
});
