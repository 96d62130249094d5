import type { StoredRecord } from '../../verify/envelope';
import { leafHash } from '../../verify/merkle';
import type { Sql, SqlValue } from '../../verify/sql';

const pageSize = 16_384;
const schema = `CREATE TABLE records (
  seq INTEGER PRIMARY KEY, hash TEXT NOT NULL, envelope TEXT NOT NULL,
  main BLOB, protected BLOB, diagnostic BLOB, capture BLOB
)`;

/** Where a SQLite file's header gives its number of pages. */
const pageCountOffset = 28;

/** A segment's file. `expectedBytes` is a guess at its size, and only saves work. */
export function buildSegment(
  sql: Sql,
  first: number,
  records: Iterable<StoredRecord>,
  expectedBytes: number,
): Uint8Array {
  const file = emptySegment(sql, expectedBytes);
  const db = new sql.Database(file);
  try {
    // Rows are only added at the end, so a few pages of cache are enough.
    db.run('PRAGMA journal_mode = OFF; PRAGMA cache_size = 16; BEGIN');
    sql.runEach(db, 'INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)', rowsOf(first, records));
    const pages = Number(db.exec('COMMIT; PRAGMA page_count')[0]?.values[0]?.[0]);
    // sql.js writes into the buffer that it was given, unless that is too small. `export` makes a copy.
    const isInFile = pages * pageSize <= file.length && file.readUInt32BE(pageCountOffset) === pages;
    return (isInFile ? file : db.export()).subarray(0, pages * pageSize);
  } finally {
    db.close();
  }
}

/** A row keeps the hash that it was stored with, so that rebuilding a damaged segment hides no damage. */
function* rowsOf(first: number, records: Iterable<StoredRecord>): Generator<SqlValue[]> {
  let seq = first;
  for (const { envelope, parts, row } of records) {
    const hash = row ? String(row.hash) : leafHash(envelope);
    yield [seq++, hash, envelope, ...[0, 1, 2, 3].map((slot) => parts[slot] ?? null)];
  }
}

/** With zeros after it to grow into. sql.js copies a file each time it grows by an eighth. */
function emptySegment(sql: Sql, room: number): Buffer {
  const db = new sql.Database();
  try {
    const bytes = db.run(`PRAGMA page_size = ${pageSize}; PRAGMA user_version = 1; ${schema}`).export();
    const file = Buffer.alloc(bytes.length + room);
    file.set(bytes);
    return file;
  } finally {
    db.close();
  }
}
