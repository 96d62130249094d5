import type { SqlJsStatic } from 'sql.js';
import type { StoredRecord } from '../../verify/envelope';
import { leafHash } from '../../verify/merkle';

const pageSize = 16_384;
const schema = `CREATE TABLE records (
  seq INTEGER PRIMARY KEY, hash TEXT NOT NULL, envelope TEXT NOT NULL,
  main BLOB, protected BLOB, diagnostic BLOB, capture BLOB
)`;

/** A segment's file. `expectedBytes` is a guess at its size, and only saves work. */
export function buildSegment(
  sql: SqlJsStatic,
  first: number,
  records: Iterable<StoredRecord>,
  expectedBytes: number,
): Uint8Array {
  const db = new sql.Database(emptySegment(sql, expectedBytes));
  try {
    db.run('PRAGMA journal_mode = OFF; BEGIN');
    const insert = db.prepare('INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)');
    let seq = first;
    for (const { envelope, parts } of records) {
      insert.run([seq++, leafHash(envelope), envelope, ...[0, 1, 2, 3].map((slot) => parts[slot] ?? null)]);
    }
    insert.free();
    const [pages] = db.exec('COMMIT; PRAGMA page_count');
    return db.export().subarray(0, Number(pages?.values[0]?.[0]) * pageSize);
  } finally {
    db.close();
  }
}

/** With zeros after it to grow into. sql.js copies a file each time it grows by an eighth. */
function emptySegment(sql: SqlJsStatic, room: number): Buffer {
  const db = new sql.Database();
  try {
    const bytes = db.run(`PRAGMA page_size = ${pageSize}; PRAGMA user_version = 1; ${schema}`).export();
    return Buffer.concat([bytes], bytes.length + room);
  } finally {
    db.close();
  }
}
