import assert from 'node:assert/strict';
import { formatDuration, parseDuration } from '../../../server/src/words/time';

describe('durations', () => {
  for (const [text, ms] of Object.entries({ '45s': 45e3, '20m': 12e5, '1h30m': 54e5, '400d': 3456e7 })) {
    it(`reads and writes ${text}`, () => {
      assert.equal(parseDuration(text), ms);
      assert.equal(formatDuration(ms), text);
    });
  }

  for (const text of ['30', '', '0s', '-5m', '1.5h', '30m1h', '5 minutes', '1e3s', `${'9'.repeat(40)}d`]) {
    it(`refuses "${text}", with an example of what works`, () => {
      assert.throws(() => parseDuration(text), { reason: 'invalid_request', hint: /1h30m/ });
    });
  }
});
