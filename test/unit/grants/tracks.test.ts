import assert from 'node:assert/strict';
import {
  extentOf,
  packed,
  type GrantMarks,
  unpacked,
} from '../../../server/src/features/timeline/mark-series';

describe("a grant's tracks", () => {
  it('come back from packing as they were, also where the clock went back', () => {
    const tracks: GrantMarks = {
      call: {
        resolutionMs: 4,
        marks: [
          [9000, 9003, 12, 16, 3],
          [2000, 2000, 20, 20, 1],
          [9500, 9501, 31, 33, 2],
        ],
      },
      refusal: { resolutionMs: 1, marks: [] },
      end: { resolutionMs: 1, marks: [[9400, 9400, 40, 40, 1]] },
    };
    const kept = JSON.parse(JSON.stringify(packed(tracks)));
    assert.deepEqual(unpacked(kept), tracks);
    const { first, last, latest } = extentOf(kept);
    assert.deepEqual([first, last, latest], [12, 40, 9501]);
  });
});
