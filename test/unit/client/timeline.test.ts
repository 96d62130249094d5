import assert from 'node:assert/strict';
import { scopesOfRecord, selectorOf } from '../../../client/src/evidence/scopes';
import { holdRows } from '../../../client/src/sidebar/holds';
import { detailOf, summaryOf } from '../../../client/src/timeline/answers';
import { bannerOf } from '../../../client/src/timeline/banner';
import { find, parseSearch } from '../../../client/src/timeline/matches';
import { rig } from '../grants/rig';

const now = Date.parse('2031-04-18T16:00:00Z');

describe('the timeline’s search', () => {
  const at = rig();
  const calls = ['call_intent', 'call_refused'];
  async function operations(search: string) {
    const matches = await find(at.broker.person, { search, kinds: calls });
    const { count } = await matches.count();
    return (await matches.records(0, count)).map(({ operation }) => operation);
  }

  it('reads fields, quoted values and words, and passes over a field that is still being typed', () => {
    assert.deepEqual(parseSearch('Task:"a \\"b\\"" since:2h ssh://host "two words" run:'), {
      filter: { task: 'a "b"', since: '2h' },
      words: ['ssh://host', 'two words'],
    });
    assert.throws(() => parseSearch('x'.repeat(2001)), { reason: 'invalid_request' });
  });

  it('a word finds a task, a protected id or part of an operation, and never part of a protected value', async () => {
    await at.call(await at.grant({ task: 'INC-1' }));
    await at.call(
      await at.grant({ task: 'INC-2', allow: ['ops GET /invoices/{id}'] }),
      'GET /invoices/in_zq123',
    );
    assert.deepEqual(await operations('INC-1'), ['GET /status']);
    for (const search of ['in_zq123', 'INVOICES', 'inc-2 get', 'task:INC-2'])
      assert.deepEqual(await operations(search), ['GET /invoices/{id}'], search);
    for (const search of ['in_zq', 'INC-1 invoices', 'x'.repeat(300)])
      assert.deepEqual(await operations(search), []);
  });

  for (const search of ['task:INC-482', 'statu']) {
    it(`under ${search}, a record keeps its place as others come, and shows a later correction`, async () => {
      const grant = await at.grant();
      await at.call(grant);
      const matches = await find(at.broker.person, { search, kinds: calls });
      await matches.count();
      await at.call(grant);
      const [first, second] = await at.broker.log({ kind: calls });
      await at.broker.person.request('log/correct', {
        seq: first.seq,
        field: 'task',
        reading: 'INC-9',
        reason: 'Typo',
      });
      assert.equal((await matches.count()).count, 2);
      const places = await Promise.all([first.seq, second.seq, 0].map((seq) => matches.placeOf(seq)));
      assert.deepEqual(places, [0, 1, null]);
      assert.equal((await matches.records(0, 1))[0].corrections?.[0]?.reading, 'INC-9');
    });
  }

  it('a search for a call draws its grant alone, and a refusal for an unknown grant still has a detail', async () => {
    const [grant] = [await at.grant(), await at.grant()];
    const { call } = await at.call(grant);
    const { lanes } = await summaryOf(at.broker.person, await find(at.broker.person, { search: call }));
    assert.deepEqual(
      lanes.map((lane) => lane.grant),
      [grant],
    );
    await at.call('made-up');
    const { seq } = (await at.broker.log({ kind: ['call_refused'] }))[0];
    const detail = await detailOf(at.broker.person, seq);
    assert.deepEqual([detail.grant, detail.call.length, detail.run?.kind], [undefined, 1, 'run_started']);
  });
});

describe('the timeline’s banner', () => {
  const verdict = { state: 'valid', at: '2031-04-18T15:00:00Z', records_checked: 10 };
  const banner = (integrity: object, more = {}) =>
    bannerOf('ready', { records: 12, integrity: { witnesses: [], ...integrity }, ...more } as never, now);

  it('vouches only for the records that were checked', () => {
    assert.match(banner({ verdict }).text, /10 records are intact\. 2 more since\.$/);
    assert.equal(banner({ verdict }).tone, 'good');
    assert.equal(banner({}).tone, 'plain');
  });

  it('is never good with a fault, a failed pass, a failing witness or no broker', () => {
    assert.equal(banner({ verdict }, { ledger_fault: 'Cut short.' }).button?.action, 'succeed');
    assert.equal(banner({ verdict: { ...verdict, state: 'damaged' } }).tone, 'error');
    assert.equal(banner({ verdict: { ...verdict, state: 'error' } }).tone, 'warning');
    assert.equal(banner({ verdict, witnesses: [{ name: 'git', trouble: {} }] }).tone, 'warning');
    assert.equal(banner({ witnesses: [{ name: 'git', trouble: {}, conflict: true }] }).tone, 'error');
    assert.equal(bannerOf('stopped', undefined, now).button?.label, 'Start Broker');
  });

  it('offers no new ledger for a copy of a store', () => {
    const { tone, button } = banner({ verdict }, { ledger_fault: 'It is a copy.', copy_of: '/original' });
    assert.deepEqual([tone, button], ['error', undefined]);
  });
});

describe('holds in the editor', () => {
  it('suspended erasure comes first, then an overdue review', () => {
    const hold = (name: string, review_at: string, overdue: boolean) => ({
      case: name,
      selectors: [{}],
      review_at,
      placed_at: review_at,
      overdue,
    });
    const holds = [hold('LATER', '2031-05-01T12:00:00Z', false), hold('DUE', '2031-04-01T12:00:00Z', true)];
    const rows = holdRows({ holds, deletion: { suspended: true } } as never, now);
    assert.deepEqual(
      rows.map(({ label }) => label),
      ['Erasure is suspended', 'DUE', 'LATER'],
    );
    assert.match(rows[1].description!, /^review overdue .* every record$/);
  });

  it('a record that belongs to nothing is held by its millisecond, and not with the whole ledger', () => {
    const [scope] = scopesOfRecord({ time: '2031-04-18T16:00:00.000Z' } as never);
    const { since, until } = selectorOf(scope.selection);
    assert.deepEqual([since, until], ['2031-04-18T16:00:00.000Z', '2031-04-18T16:00:00.001Z']);
  });
});
