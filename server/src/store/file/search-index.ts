/**
 * A segment's search index, which is a cache: an encrypted Bloom filter, then an encrypted SQLite
 * database. Both hold keyed pseudonyms in place of terms, and are bound to the segment's digest.
 */
import { createHmac } from 'node:crypto';
import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { cipherOverhead, decrypt, encrypt } from '../../platform/cipher';
import type { Sql } from '../../verify/sql';
import type { DataKeys } from './keys';
import type { Segment } from './state';
import { splitTerms, type Columns, type SearchFilter } from './terms';

type IndexedFile = Pick<Segment, 'first' | 'digest'>;

const bloomBytes = 32_768;
/** How much of an index `isRuledOut` needs. */
const indexHeadLength = bloomBytes + cipherOverhead;

const bloomContext = (digest: string) => `bloom 1 ${digest}`;
const tablesContext = (digest: string) => `index 2 ${digest}`;

function pseudonym(keys: DataKeys, term: string): number {
  return createHmac('sha256', keys.pseudonym).update(term).digest().readUIntBE(0, 6);
}

function bloomBits(name: number): number[] {
  const [start, stride] = [name % 2 ** 24, Math.floor(name / 2 ** 24) | 1];
  return [0, 1, 2, 3, 4, 5, 6].map((step) => (start + step * stride) % (bloomBytes * 8));
}

/** `columns` has each record of the segment, in order. */
export function buildIndex(sql: Sql, keys: DataKeys, digest: string, columns: Columns): Buffer {
  const places = new Map<string, number[]>();
  for (const [place, terms] of columns.terms.entries()) {
    for (const term of splitTerms(terms)) {
      if (!places.get(term)?.push(place)) places.set(term, [place]);
    }
  }
  const named = [...places].map(([term, at]) => ({ name: pseudonym(keys, term), at }));
  const bloom = new Uint8Array(bloomBytes);
  for (const { name } of named) {
    for (const bit of bloomBits(name)) bloom[bit >> 3] = (bloom[bit >> 3] ?? 0) | (1 << (bit & 7));
  }
  return Buffer.concat([
    encrypt(keys.cache, bloomContext(digest), bloom),
    encrypt(keys.cache, tablesContext(digest), buildTables(sql, columns.times, named)),
  ]);
}

/** A record's place is its position in the segment. A term has its places as a JSON list. */
function buildTables(sql: Sql, times: Float64Array, named: { name: number; at: number[] }[]): Uint8Array {
  const db = new sql.Database();
  try {
    db.run(`CREATE TABLE records (place INTEGER PRIMARY KEY, time INTEGER);
      CREATE TABLE terms (term INTEGER, places TEXT); BEGIN`);
    sql.runEach(db, 'INSERT INTO records VALUES (?, ?)', times.entries());
    const terms = named.sort((a, b) => a.name - b.name).map(({ name, at }) => [name, JSON.stringify(at)]);
    sql.runEach(db, 'INSERT INTO terms VALUES (?, ?)', terms);
    db.run('CREATE INDEX by_term ON terms (term); COMMIT');
    return db.export();
  } finally {
    db.close();
  }
}

/** True only if this is that segment's index, and no record in it can match. */
function isRuledOut(keys: DataKeys, digest: string, head: Uint8Array, filter: SearchFilter): boolean {
  const bloom = decrypt(keys.cache, bloomContext(digest), head);
  if (!bloom) return false;
  const isSet = (bit: number) => ((bloom[bit >> 3] ?? 0) & (1 << (bit & 7))) !== 0;
  return !filter.groups.every((group) => group.some((term) => bloomBits(pseudonym(keys, term)).every(isSet)));
}

/** The sequence numbers of the matches, ascending. Undefined if this is not that segment's index. */
export function searchIndex(
  sql: Sql,
  keys: DataKeys,
  { first, digest }: IndexedFile,
  index: Uint8Array,
  filter: SearchFilter,
): number[] | undefined {
  const tables = decrypt(keys.cache, tablesContext(digest), index.subarray(indexHeadLength));
  if (!tables) return undefined;
  const having = filter.groups.map((group) => {
    const names = group.map((term) => pseudonym(keys, term));
    return `AND place IN (SELECT value FROM terms, json_each(places) WHERE term IN (${names.join(',')}))`;
  });
  const db = new sql.Database(tables);
  try {
    const [result] = db.exec(
      `SELECT json_group_array(place) FROM records
       WHERE place >= ? AND place < ? AND time >= ? AND time < ? ${having.join(' ')}`,
      [filter.from - first, filter.to - first, filter.since, filter.until],
    );
    const places = JSON.parse(String(result?.values[0]?.[0])) as number[];
    return places.sort((a, b) => a - b).map((place) => first + place);
  } finally {
    db.close();
  }
}

/** The same, for the index at `path`. Undefined also if there is none. */
export function searchStoredIndex(
  sql: Sql,
  keys: DataKeys,
  file: IndexedFile,
  path: string,
  filter: SearchFilter,
): number[] | undefined {
  if (!existsSync(path)) return undefined;
  if (isRuledOut(keys, file.digest, readHead(path), filter)) return [];
  return searchIndex(sql, keys, file, readFileSync(path), filter);
}

function readHead(path: string): Buffer {
  const head = Buffer.alloc(indexHeadLength);
  const file = openSync(path, 'r');
  try {
    readSync(file, head);
    return head;
  } finally {
    closeSync(file);
  }
}
