import assert from 'node:assert/strict';
import { paced } from '../../../server/src/platform/wait';

describe('a paced loop', () => {
  it('whose items never wait for anything still lets other work run', async () => {
    const other = { ran: false };
    function* untilOtherRan() {
      yield 0;
      setImmediate(() => (other.ran = true));
      for (let count = 1; !other.ran && count < 5_000_000; count++) yield count;
    }
    let next = 0;
    for await (const count of paced(untilOtherRan())) assert.equal(count, next++);
    assert.ok(other.ran);
  });
});
