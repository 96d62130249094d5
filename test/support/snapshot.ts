import assert from 'node:assert/strict';
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import { emptyState } from '../../server/src/core/state';
import { features } from '../../server/src/features';
import { openLedger } from '../../server/src/store/file/open';
import type { Projection } from '../../server/src/store/ledger';
import { keySourceOf, readStoreFile } from '../../server/src/store/store-file';
import { openVault } from '../../server/src/store/vault/vault';
import type { InProcess } from './in-process';
import { dist } from './programs';
import { channels } from '../../server/src/channels';

/** What the projections hold once they have loaded the stopped broker's snapshot. */
export async function readSnapshot({ home, clock }: Pick<InProcess, 'home' | 'clock'>) {
  await files.stat(join(home, 'cache', 'snapshot'));
  const source = keySourceOf(await readStoreFile(home, files), dist, files);
  const secrets = await openVault({ home, source, files });
  const projections: Projection[] = [...Object.values(emptyState(channels)), ...features().projections];
  let loaded = false;
  const first = projections[0];
  const load = first.load.bind(first);
  first.load = (saved) => {
    loaded = true;
    load(saved);
  };
  const place = { home, dist, secrets, anchor: source.anchor, clock, files, projections };
  await (await openLedger({ ...place, report: assert.ifError })).close();
  assert.ok(loaded);
  return JSON.stringify(projections.map((projection) => projection.save()));
}
