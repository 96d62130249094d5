import assert from 'node:assert/strict';
import { countWorkByTurn } from '../../support/count-work';
import { eventually } from '../../support/eventually';
import { type Incident, rowsUnder, rules, startIncident, summaryIn, under } from './incident';

describe('a task’s report', () => {
  let t: Incident;
  beforeEach(async () => (t = await startIncident()));
  afterEach(() => t.stop());

  it('tells an incident of 300 calls over three grants in one short page, and nothing of another task', async () => {
    const other = await t.open({ task: 'INC-9', purpose: 'Another matter' }, t.agent());
    const first = await t.open();
    for (let invoice = 0; invoice < 290; invoice++) await t.call(first, `GET /invoices/in_${invoice}`);
    for (let tries = 0; tries < 7; tries++) await t.call(first, 'GET /broken');
    await t.call(first, 'DELETE /customers');
    t.clock.advance(60_000);
    const second = await t.open({ task: 'inc-482', purpose: 'Void the duplicate', supersedes: first });
    await t.call(first, 'GET /invoices/in_1');
    const voided = await t.approved(second, 'POST /invoices/in_123/void');
    const { call: unwanted } = await t.call(second, 'POST /invoices/in_124/void');
    await t.approver.deny(await t.person.request('request/show', { id: unwanted }), 'Not that one');
    const asked = { task: 'INC-482', purpose: 'Everything', duration: '1h', wait_ms: 0 };
    const { grant: greedy } = await t.first.request('grant/request', { ...asked, ask: ['billing * /**'] });
    await t.approver.deny(await t.person.request('request/show', { id: greedy }), 'Too wide');
    t.clock.advance(60_000);
    await t.end(second, 'Fixed');
    await t.call(second, 'GET /invoices/in_1');

    const { task, markdown, totals, commands } = await t.report({ task: 'Inc-482' });
    assert.deepEqual([task, commands], ['INC-482', 'hidden']);
    assert.deepEqual(totals, {
      ...{ grants: 3, live_grants: 0, changes: 1, reads: 297, failed: 7, unknown: 0 },
      ...{ refused: 3, attempts_after_end: 1, erased_records: 0 },
    });
    const { 'Commands and URLs': hidden, ...summary } = summaryIn(markdown);
    assert.match(hidden, /^Hidden.*curfew report INC-482 --reveal/);
    assert.deepEqual(summary, {
      'Asked by': 'agent (pid 101), acting for on-call',
      Why: 'Find why checkout fails; Void the duplicate',
      Where: 'billing in production',
      'Approved by': 'on-call (2 grants and 1 single call); 1 request denied',
      When: 'From 2031-04-18 16:00:00 to 2031-04-18 16:02:00 (2m)',
      Changes: '1 call that could change something: 1 succeeded',
      Reads: '297 calls: 290 succeeded, 7 failed',
      Refused: '3 calls',
      'How it ended':
        'Of 2 grants, 1 replaced by a newer grant; 1 revoked. The latest end: Revoked at 2031-04-18 16:02:00, by on-call: Fixed',
      'After the end': '1 attempt to use access that had ended. Nothing was sent',
      Proof: '2 ends proved: Curfew itself tried the ended grant, and was refused',
      Erased: 'Nothing',
      'As of': '2031-04-18 16:02:00',
    });
    assert.deepEqual(rowsUnder(markdown, 'Changes'), [
      [
        '16:01:00',
        'billing',
        'POST /invoices/{id}/void',
        'May write',
        'By on-call',
        'Succeeded, status 200',
        String((await t.log({ call: voided, kind: ['call_intent'] }))[0].seq),
      ],
    ]);
    assert.deepEqual(rowsUnder(markdown, 'Reads'), [
      ['16:00:00', '290', 'billing', 'GET /invoices/{id}'],
      ['16:00:00', '7', 'billing', 'GET /broken'],
    ]);
    assert.deepEqual(
      ['Failures', 'Refusals', 'Attempts after the end'].map((heading) =>
        rowsUnder(markdown, heading).map((row) => `${row[1]} ${row.at(-2)}`),
      ),
      [
        ['7 Failed, status 503'],
        [
          '1 The grant does not cover it',
          '1 Its grant had been replaced, so it was told to use the new one',
          '1 Denied by on-call',
        ],
        ['1 Its grant had ended'],
      ],
    );
    assert.match(under(markdown, 'Grants'), /Denied:\*\* By `on-call`\n.*note:\*\* `Too wide`/);
    assert.doesNotMatch(markdown, new RegExp(`in_1|planted|Another matter|${other}|^>`, 'm'));
    assert.ok(markdown.split('\n').length < 120);
    assert.deepEqual(await t.log({ kind: ['protected_revealed'] }), []);
  });

  it('has the real URLs and error text once revealed, after one record of who saw which', async () => {
    const grant = await t.open();
    for (const invoice of [1, 2, 1]) await t.call(grant, `GET /invoices/in_${invoice}`);
    const voided = await t.approved(grant, 'POST /invoices/in_123/void');
    const { call: id } = await t.call(grant, 'POST /invoices/in_124/void');
    await t.approver.deny(await t.person.request('request/show', { id }), 'Not that one');

    const { markdown, commands } = await t.report({ reveal: true, reason: 'Postmortem' });
    assert.equal(commands, 'revealed');
    assert.equal(rowsUnder(markdown, 'Changes')[0][2], 'POST /invoices/in_123/void');
    assert.match(under(markdown, 'Refusals'), /in_124\/void` \| Denied by `on-call`: `Not that one` /);
    assert.deepEqual(
      rowsUnder(markdown, 'Each different read').map(([, count, , call]) => [count, call]),
      [
        ['2', 'GET /invoices/in_1'],
        ['1', 'GET /invoices/in_2'],
      ],
    );
    const [{ by, reason, seqs }, ...more] = await t.log({ kind: ['protected_revealed'] });
    assert.deepEqual([by, reason, more], ['on-call', 'Postmortem', []]);
    assert.ok((seqs as number[]).includes((await t.log({ call: voided, kind: ['call_intent'] }))[0].seq));
  });

  it('gives each rule as it worked when it was approved, and a denied request’s as asked for', async () => {
    const mark = (action: string, as: 'always-ask' | 'never') =>
      t.person.request('target/mark', { name: 'billing', action, as });
    await mark('GET /secrets', 'always-ask');
    const allow = ['billing GET /status', 'billing GET /secrets', 'billing DELETE /cache/{key}'];
    const grant = await t.open({ allow, ask: [] });
    const asked = { task: 'INC-482', purpose: 'Drop the table', duration: '1h', wait_ms: 0 };
    const { grant: id } = await t.first.request('grant/request', { ...asked, allow: ['billing GET /all'] });
    await t.approver.deny(await t.person.request('request/show', { id }), 'No');
    await t.end(grant);
    await mark('GET /status', 'never');

    const { markdown } = await t.report();
    assert.deepEqual(under(markdown, 'Grants').match(/^.*`billing [A-Z].*/gm), [
      '- **With no prompt:** `billing GET /status`',
      '- **Asking each time:** `billing GET /secrets`, `billing DELETE /cache/{key}`',
      '- **Asked for:** `billing GET /all`',
    ]);
    assert.doesNotMatch(summaryIn(markdown).Why, /Drop/);
    assert.match(await t.closure(grant), /^- ask `billing DELETE/m);
    assert.match(await t.bundle({ grant }), /<div>ask <bdi>billing DELETE/);
  });

  it('marks a query that was left out, and names the transcript that has it', async () => {
    const grant = await t.open();
    const terms = { readers: ['on-call'], reason: 'Look', expires: '7d', review: '2d' };
    await t.person.request('capture/approve', { case: 'SEC-1', selector: { task: 'INC-482' }, ...terms });
    const { call } = await t.call(grant, 'GET /invoices/in_1?email=a');
    const { markdown } = await t.report({ reveal: true });
    assert.equal(rowsUnder(markdown, 'Each different read')[0].at(-1), 'GET /invoices/in_1?…');
    assert.match(markdown, /^- The transcript `SEC-1`, which has all of those for 1 call\./m);
    assert.equal(summaryIn(await t.bundle({ calls: [call] })).Task, 'INC-482');
  });

  it('does no more in one turn of the event loop for many reports at once than one takes in all', async () => {
    const grant = await t.open();
    for (let invoice = 0; invoice < 100; invoice++) await t.call(grant, `GET /invoices/in_${invoice}`);
    await t.end(grant);
    const ask = () => t.first.request('grant/report', { grant });
    const one = await countWorkByTurn(ask);
    const many = await countWorkByTurn(() => Promise.all(Array.from({ length: 30 }, ask)));
    assert.ok(many.longestTurn < 1.5 * one.total, `${many.longestTurn} against ${one.total}`);
  });

  it('says first that a call is running, then that a grant is live and a call waits, and after a stop that it may still run', async () => {
    const grant = await t.open();
    const { call } = await t.call(grant, 'POST /slow');
    await t.approve(call);
    await eventually(() => assert.equal(t.server.requests.length, 1));
    await t.call(grant, 'POST /invoices/in_1/void');
    const warnings = async () =>
      (await t.report()).markdown
        .split('## Summary')[0]
        .match(/^> \S.*/gm)!
        .join('\n');
    assert.match(
      await warnings(),
      new RegExp(
        `^> \\*\\*1 call may still be running.*\n.*POST /slow.*No result yet.*${call}.*\n.*1 grant is still live.*\n.*${grant}.*\n.*1 call is waiting`,
      ),
    );
    assert.equal(summaryIn((await t.report()).markdown)['How it ended'], 'Still live');

    await t.person.request('stop/engage', { reason: 'It hangs' });
    assert.match(
      await warnings(),
      /^> \*\*1 call may still be running.*\n.*Cancelled, may still be running[^\n]*$/,
    );
    assert.match(await t.closure(grant), /^# .*\n\n> \*\*1 call may still be running/);
    assert.match(
      await t.bundle({ grant }),
      /<\/h1>\n<aside class="warning"> <p><strong>1 call may still be running/,
    );
  });

  it('shows a grant as ended at its deadline, though no timer has fired', async () => {
    await t.open();
    t.clock.sleep(3_600_000);
    assert.equal(
      summaryIn((await t.report()).markdown)['How it ended'],
      'Ran out of time at 2031-04-18 16:30:00',
    );
  });

  it('keeps an agent’s text as text, wherever it is shown', async () => {
    const hostile =
      '` | \\| \\\\| [a](https://example.com) ![b](x.png) <img src=x> www.example.com \u001b[2J\u202e ``';
    const terms = {
      task: hostile,
      purpose: `${hostile}\n# Heading\n| a | b |`,
      done_when: hostile,
      duration: '5m',
    };
    const grant = await t.open(terms);
    await t.call(grant, 'GET /invoices/a|b`[c](d)');
    await assert.rejects(
      t.first.request('grant/request', { ...terms, ...rules, allow: [`nowhere GET /${hostile}`] }),
    );
    const { call: id } = await t.call(grant, 'POST /invoices/in_1/void');
    await t.approver.deny(await t.person.request('request/show', { id }), hostile);
    await t.end(grant, hostile);

    const { markdown } = await t.report({ task: hostile, reveal: true });
    for (const page of [markdown, await t.closure(grant)]) {
      const outsideCode = page.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
      assert.doesNotMatch(outsideCode, /<img|example\.com|Heading|`/);
      assert.doesNotMatch(page, /[^\P{C}\n]/u);
    }
    const row = /^\| \d.*/m.exec(under(markdown, 'Refusals'))![0];
    assert.equal(row.match(/(?<!\\)\|/g)!.length, 7);
    assert.ok(!row.includes('\\\\|'));
  });

  it('points to refusals that belong to no task', async () => {
    await t.end(await t.open());
    await t.call(undefined, 'DELETE /customers');
    assert.match(
      under((await t.report()).markdown, 'What this does not show'),
      /1 refused call .* no grant or task/,
    );
  });

  it('is refused for a task with no record, and to an agent', async () => {
    await t.open();
    await assert.rejects(t.report({ task: 'INC-48' }), { reason: 'not_found' });
    await assert.rejects(t.first.request('task/report', { task: 'INC-482' }), { reason: 'not_permitted' });
  });
});
