/** One ledger's part of a bundle: its records are under its head, and its key signed every checkpoint. */
import type { Checkpoint } from '../checkpoint';
import { checkExtends, checkSigned, type LedgerSigner, readCheckpoint, signerOf } from './checkpoints';
import { type CheckpointLine, malformed, type SectionLines } from './format';
import { type Disclosed, openRecords, openUnproved } from './records';

export interface CheckedSection extends Pick<SectionLines, 'ledger' | 'erased'> {
  signer: LedgerSigner | undefined;
  records: Disclosed[];
  /** The records of an earlier ledger that lie past its last good checkpoint. Only the seal vouches for them. */
  unproved: Disclosed[];
  /** The older checkpoints, and then all that the section is tied to, its head last. */
  older: (CheckpointLine & Checkpoint)[];
  held: Checkpoint[];
}

export function checkSection({ ledger, erased, ...lines }: SectionLines): CheckedSection {
  const head = lines.head === undefined ? undefined : readCheckpoint(lines.head);
  const older = lines.checkpoints.map((line) => ({ ...line, ...readCheckpoint(line.checkpoint) }));
  const { proved, unproved } =
    ledger === undefined
      ? { proved: lines.records, unproved: [] }
      : openUnproved(lines.records, head?.size ?? 0);
  if (!head) {
    if (older.length > 0) throw malformed('It has a checkpoint that is tied to no head.');
    return { ledger, erased, signer: undefined, records: [], unproved, older, held: [] };
  }
  const records = openRecords(proved, head);
  const signer = signerOf(records);
  const held = [...older, head];
  for (const checkpoint of held) checkSigned(checkpoint, signer);
  for (const checkpoint of older) checkExtends(checkpoint, head, checkpoint.consistency);
  return { ledger, erased, signer, records, unproved, older, held };
}
