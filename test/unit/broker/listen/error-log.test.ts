import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { logError } from '../../../../server/src/broker/serve';
import { CurfewError } from '../../../../server/src/protocol/errors';
import { scratch } from '../../../support/scratch';

describe('broker.log', () => {
  it('stays under a megabyte however much fails, and keeps the latest', () => {
    const home = scratch();
    for (let count = 1; count <= 500; count++) {
      logError(home, new CurfewError('internal', `number ${count} ${'x'.repeat(10_000)}`));
    }
    const sizes = readdirSync(home).map((file) => statSync(join(home, file)).size);
    assert(sizes.reduce((sum, size) => sum + size) < 2 ** 20);
    assert.match(readFileSync(join(home, 'broker.log'), 'utf8'), /number 500 /);
  });
});
