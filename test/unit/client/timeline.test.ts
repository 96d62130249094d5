import assert from 'node:assert/strict';
import { scopesOfRecord, scopesOfShown, selectorOf } from '../../../client/src/evidence/scopes';
import { holdRows } from '../../../client/src/sidebar/holds';
import { bannerOf } from '../../../client/src/timeline/banner';

const now = Date.parse('2031-04-18T16:00:00Z');

describe('the timeline’s banner', () => {
  const verdict = { state: 'valid', at: '2031-04-18T15:00:00Z', records_checked: 10 };
  const banner = (integrity: object, more = {}) =>
    bannerOf(
      'ready',
      { records: 12, stops: [], integrity: { witnesses: [], ...integrity }, ...more } as never,
      now,
    );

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

  describe('for the rows on show', () => {
    const shown = { calls: ['c_1', 'c_2'], others: 0, tasks: ['INC-1'], isCut: false };
    const offered = (more: object, use: 'hold' | 'export' = 'hold') =>
      scopesOfShown({ ...shown, ...more }, use).map(({ selection }) => selection);
    const [calls, task] = [{ calls: shown.calls }, { task: 'INC-1' }];

    it('a search that a hold cannot express holds its calls, and never the whole ledger', () => {
      for (const selection of [
        undefined,
        { identifier: 'in_123' },
        { outcome: 'ok' },
        { kind: ['call_refused'] },
        { call: 'c_1' },
      ])
        assert.deepEqual(offered({ selection }), [calls, task], JSON.stringify(selection));
      assert.deepEqual(offered({ selection: { ...task, outcome: 'ok' } }), [calls, task]);
      assert.deepEqual(offered({ selection: { outcome: 'ok' } }, 'export'), [{ outcome: 'ok' }]);
      assert.deepEqual(offered({ selection: task }), [task]);
    });

    it('with no filter, the whole ledger is a choice that has to be made', () => {
      assert.deepEqual(offered({ selection: { task: undefined } }), [task, {}]);
    });

    it('says what the calls leave out, and offers nothing that was not found', () => {
      const [{ detail }] = scopesOfShown({ ...shown, others: 2, isCut: true }, 'hold');
      assert.equal(detail, 'Older records were not searched · Leaves out 2 other rows');
      assert.deepEqual(offered({ calls: Array.from({ length: 1001 }, String) }), [task]);
      assert.throws(() => offered({ calls: [], tasks: [] }), /No call or task is on show/);
    });
  });
});
