/** A segment: a sealed journal, as a SQLite file. docs/ledger-format.md defines it. */
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Database } from 'sql.js';
import type { StoredRecord } from './envelope';
import type { Sql, SqlValue } from './sql';

/** A segment's records, which can be gone through again. Undefined comes last, where SQLite could read no further. */
export type SegmentContent = Iterable<StoredRecord | undefined>;

/** Reads files into one buffer, so each lasts only until the next. Segments would pile up as garbage. */
export function fileReader(): (path: string) => Buffer {
  let buffer = Buffer.alloc(0);
  return (path) => {
    const file = openSync(path, 'r');
    try {
      const { size } = fstatSync(file);
      if (buffer.length < size) buffer = Buffer.alloc(Math.ceil(size * 1.125));
      let length = 0;
      for (let more = 1; more > 0; length += more)
        more = readSync(file, buffer, length, size - length, length);
      return buffer.subarray(0, length);
    } finally {
      closeSync(file);
    }
  };
}

/** The rows that `where` picks, in order. Throws where the file is unreadable. */
export function* selectRecords(sql: Sql, db: Database, where = 'true'): Generator<StoredRecord> {
  const columns = 'seq, hash, envelope, main, protected, diagnostic, capture';
  for (const row of sql.rows(db, `SELECT ${columns} FROM records WHERE ${where} ORDER BY seq`)) {
    const parts = [asPart(row[3]), asPart(row[4]), asPart(row[5]), asPart(row[6])];
    yield { envelope: typeof row[2] === 'string' ? row[2] : '', parts, row: { seq: row[0], hash: row[1] } };
  }
}

function asPart(value: SqlValue = null): Uint8Array | undefined {
  if (value === null) return undefined;
  return value instanceof Uint8Array ? value : Buffer.from(String(value));
}

export function readSegment(sql: Sql, bytes: Uint8Array): SegmentContent {
  return {
    *[Symbol.iterator]() {
      const db = new sql.Database(bytes);
      try {
        yield* selectRecords(sql, db);
      } catch {
        yield undefined;
      } finally {
        db.close();
      }
    },
  };
}
