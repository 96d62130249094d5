import { join } from 'node:path';
import { checkpointsName, journalName, listTornTails, segmentName, tornName } from '../../verify/folder';
import type { CopiedFile } from '../ledger';
import { ledgerDir, lengthOf, type State, type Store } from './state';

/** The files of the first `size` records, and `notes`. The caller owes that none is rewritten meanwhile. */
export async function* copyLedger(
  { files, home }: Store,
  state: State,
  size: number,
  notes: string[],
): AsyncGenerator<CopiedFile> {
  const dir = ledgerDir(home);
  const copied = async (name: string, length?: number) => ({
    name,
    bytes: (await files.readFile(join(dir, name))).subarray(0, length),
  });
  for (const span of state.spans.filter(({ first }) => first < size)) {
    yield span.sealed
      ? await copied(segmentName(span.first))
      : await copied(journalName(span.first), span.rows[size - span.first]?.start ?? lengthOf(span));
  }
  for (const { name } of await listTornTails(files, dir)) yield await copied(`${tornName}/${name}`);
  yield { name: checkpointsName, bytes: Buffer.from(notes.join('')) };
}
