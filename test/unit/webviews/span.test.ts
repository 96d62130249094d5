import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Lane } from '../../../server/src/features/timeline/protocol/methods';
import { latestOf, spanAround, ticksOf } from '../../../webviews/src/timeline/time';
import { runs } from '../../support/soak';

const now = Date.parse('2031-04-18T16:00:00Z');
const ago = (minutes: number) => now - minutes * 60_000;
const lane = (from: number, to?: number, marks: object[] = []) =>
  ({
    state: to === undefined ? 'active' : 'ended',
    requested_at: new Date(ago(from)).toISOString(),
    ended_at: to === undefined ? undefined : new Date(ago(to)).toISOString(),
    marks,
  }) as Lane;

describe('the picture’s span', () => {
  it('reaches to now for a live grant, and to the last attempt for an ended one', () => {
    assert.deepEqual(spanAround([lane(30)], now), { from: ago(30), to: now });
    assert.deepEqual(spanAround([lane(30, 20, [{ to: ago(5) }])], now), { from: ago(30), to: ago(5) });
  });

  it('leaves out what came before a long lull', () => {
    const lanes = [lane(10), lane(90, 60), lane(3000, 2970)];
    assert.deepEqual(latestOf(lanes, now), lanes.slice(0, 2));
    assert.deepEqual(latestOf(lanes.slice(2), now), lanes.slice(2));
  });

  it('has no more ticks than fit, all within it, from a millisecond to decades', () => {
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 40 }), fc.integer({ min: 1, max: 20 }), (power, most) => {
        const span = { from: now - 2 ** power, to: now };
        const ticks = ticksOf(span, most);
        assert.ok(ticks.length <= most + 1);
        assert.ok(ticks.every(({ time }) => time >= span.from && time <= span.to));
      }),
      runs(100),
    );
  });
});
