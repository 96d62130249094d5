/** One journal or segment as it is found, damaged or not. */
import type { StoredRecord } from '../../../verify/envelope';
import type { RecordFile } from '../../../verify/folder';
import { journalLines, withParts } from '../../../verify/journal';
import { readSegment, selectRecords } from '../../../verify/segment';
import type { Sql } from '../../../verify/sql';
import { buildSegment } from '../build-segment';

export interface BoundedFile extends RecordFile {
  /** The first record of the next file, or the number of records that the ledger is known to have had. */
  end: number;
}

export interface FileContent {
  /** Unchecked: any of them may have been changed. */
  records: StoredRecord[];
  /** The file with those records as they are now, and all else as it was. Absent if that would lose anything. */
  rewrite?: () => Uint8Array;
}

export function readRecordFile(sql: Sql, file: BoundedFile, bytes: Buffer): FileContent {
  return file.sealed ? segmentContent(sql, file, bytes) : journalContent(bytes);
}

function journalContent(bytes: Buffer): FileContent {
  const lines = [...journalLines(bytes)];
  const rewritten = ({ start, end, record }: (typeof lines)[number]) =>
    record ? withParts(bytes.subarray(start, end), record) : bytes.subarray(start, end);
  return {
    records: lines.flatMap(({ record }) => record ?? []),
    rewrite: () => Buffer.concat(lines.map(rewritten)),
  };
}

function segmentContent(sql: Sql, { first, end }: BoundedFile, bytes: Buffer): FileContent {
  const rows = [...readSegment(sql, bytes)];
  const records = rows.filter((row) => row !== undefined);
  if (first + rows.length >= end && rows.every((record, place) => record?.row?.seq === first + place)) {
    return { records, rewrite: () => buildSegment(sql, first, records, bytes.length) };
  }
  // A scan ends at the first bad page. A search by number still reaches the pages after it.
  const found = new Set(records.map(({ row }) => row?.seq));
  const db = new sql.Database(bytes);
  for (let seq = first; seq < Math.min(end, first + bytes.length); seq++) {
    try {
      if (!found.has(seq)) records.push(...selectRecords(sql, db, `seq = ${seq}`));
    } catch {
      // That record is on a bad page.
    }
  }
  db.close();
  return { records };
}
