import assert from 'node:assert/strict';
import { verify } from '../exports/billing';
import { day } from '../retention/rig';
import { type Incident, startIncident, summaryIn } from './incident';

describe('the summary that reports share', () => {
  let t: Incident, grant: string;
  beforeEach(async () => {
    t = await startIncident();
    grant = await t.open();
    await t.call(grant, 'GET /invoices/in_123');
    t.clock.advance(1000);
    await t.approved(grant, 'POST /invoices/in_123/void');
    await t.end(grant);
  });
  afterEach(() => t.stop());

  /** Checks that the task's report, the closure record and both bundles agree. */
  async function agreed() {
    const { 'Commands and URLs': _, ...summary } = summaryIn((await t.report()).markdown);
    const bundles = [await t.bundle({ grant }), await t.bundle({ task: 'INC-482' })];
    for (const page of [await t.closure(grant), ...bundles]) assert.deepEqual(summaryIn(page), summary);
    for (const bundle of bundles) assert.equal((await verify(bundle)).message, null);
    return summary;
  }

  async function eraseAfter(days: number) {
    t.clock.sleep(days * day);
    assert.equal((await t.person.request('retention/run', {})).result, 'done');
  }

  it('counts an attempt that came after the closure was written', async () => {
    assert.equal((await agreed())['After the end'], 'No attempts');
    t.clock.advance(4000);
    await t.call(grant, 'GET /invoices/in_123');
    assert.match((await agreed())['After the end'], /^1 attempt /);
    assert.doesNotMatch(await t.bundle({ grant }), /came too/);
  });

  it('says that commands were erased, and then reveals nothing and records no reveal', async () => {
    await eraseAfter(181);
    assert.equal(
      (await agreed()).Erased,
      'Retention has erased the commands and URLs of 2 calls; the timings and error text of 2 calls',
    );
    assert.equal((await t.report({ reveal: true })).commands, 'none');
    assert.deepEqual(await t.log({ kind: ['protected_revealed'] }), []);
  });

  it('does not pass off erased calls as none', async () => {
    await t.person.request('retention/set', {
      classes: { action: { period: '30d' }, denial: { period: '30d' } },
    });
    await eraseAfter(31);
    const summary = await agreed();
    assert.deepEqual(
      [summary.Changes, summary['After the end'], summary.Erased],
      [
        'None in these records',
        'No attempts in these records',
        'Retention has erased 7 whole records, with any transcript of them (before that, 2 calls had been counted as successful)',
      ],
    );
    assert.match((await t.report()).markdown, /^> \*\*Retention has erased 7 records/m);
  });

  it('says that a task, or an older grant of it, may have been erased whole', async () => {
    await eraseAfter(401);
    await assert.rejects(t.report(), { reason: 'not_found', hint: /Retention has erased/ });
    await t.open();
    assert.match(summaryIn((await t.report()).markdown).Erased, /older grant of this task/);
  });

  it('says that a case holds only part of a grant, and does not call that erased', async () => {
    const selector = { grant, since: new Date(t.clock.now()).toISOString() };
    await t.person.request('hold/place', { case: 'LEGAL-7', selector, authority: 'Counsel', review: '90d' });
    const bundle = await t.bundle({ case: 'LEGAL-7' });
    assert.match(bundle, /This leaves out 2 other records of the same grants/);
    assert.deepEqual(
      [summaryIn(bundle).Reads, summaryIn(bundle).Erased],
      ['None in these records', 'Nothing'],
    );
  });
});
