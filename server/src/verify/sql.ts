/** sql.js, with quicker ways to read and write rows. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import initSqlJs, { type Database, type SqlJsStatic } from 'sql.js';

export type SqlValue = number | string | Uint8Array | null;

export interface Sql extends SqlJsStatic {
  /** Throws where the file is unreadable. */
  rows(db: Database, query: string): Generator<SqlValue[]>;
  /** Runs `statement` once for each row of values. */
  runEach(db: Database, statement: string, rows: Iterable<SqlValue[]>): void;
}

type Sqlite3 =
  | 'prepare_v2'
  | 'step'
  | 'reset'
  | 'finalize'
  | `bind_${'double' | 'text' | 'blob'}`
  | `column_${'count' | 'type' | 'double' | 'text' | 'blob' | 'bytes'}`;

/** The part of SQLite's own C API that sql.js exports and this file uses. */
type Module = SqlJsStatic &
  Record<`_sqlite3_${Sqlite3}` | '_malloc' | '_free', (...args: number[]) => number> & {
    stringToNewUTF8(text: string): number;
  };

const codes = { ok: 0, row: 100, done: 101 };
/** SQLITE_TRANSIENT: SQLite makes its own copy of a value that is bound. */
const copyValue = -1;
const types = { text: 3, blob: 4, null: 5 };

let loaded: Promise<Sql> | undefined;

/** `dist` holds sql-wasm.wasm. */
export function loadSql(dist: string): Promise<Sql> {
  return (loaded ??= load(dist));
}

async function load(dist: string): Promise<Sql> {
  const program = await WebAssembly.compile(await readFile(join(dist, 'sql-wasm.wasm')));
  let memory: WebAssembly.Memory;
  const module = (await initSqlJs({
    instantiateWasm(imports, done) {
      const instance = new WebAssembly.Instance(program, imports);
      const exported = Object.values(instance.exports);
      memory = exported.find((each) => each instanceof WebAssembly.Memory) as WebAssembly.Memory;
      done(instance);
      return instance.exports;
    },
  })) as Module;
  let heap = Buffer.alloc(0);
  // Growing the memory empties every view of it.
  const heapNow = () => (heap.length > 0 ? heap : (heap = Buffer.from(memory.buffer)));
  const { Database, Statement } = module;
  return {
    Database,
    Statement,
    rows: (db, query) => rows(module, heapNow, db, query),
    runEach: (db, statement, values) =>
      runEach(module, heapNow, prepare(module, heapNow, db, statement), values),
  };
}

function prepare(c: Module, heap: () => Buffer, db: Database, query: string): number {
  const [text, out] = [c.stringToNewUTF8(query), c._malloc(4)];
  const code = c._sqlite3_prepare_v2((db as Database & { db: number }).db, text, -1, out, 0);
  const statement = heap().readUInt32LE(out);
  for (const pointer of [text, out]) c._free(pointer);
  expectCode(code, codes.ok);
  return statement;
}

function expectCode(code: number, expected: number): void {
  if (code !== expected) throw new Error(`SQLite failed with error ${code}.`);
}

/** `Statement.run` copies each text and blob through a list of bytes, which takes a fifth of the time of sealing. */
function runEach(c: Module, heap: () => Buffer, statement: number, values: Iterable<SqlValue[]>): void {
  function bind(value: SqlValue, place: number): number {
    if (typeof value === 'number') return c._sqlite3_bind_double(statement, place, value);
    if (value === null) return c._sqlite3_bind_blob(statement, place, 0, 0, 0);
    const length = Buffer.byteLength(value);
    const pointer = c._malloc(length);
    if (pointer === 0) throw new Error('SQLite is out of memory.');
    const isText = typeof value === 'string';
    if (isText) heap().write(value, pointer, length);
    else heap().set(value, pointer);
    const code = c[isText ? '_sqlite3_bind_text' : '_sqlite3_bind_blob'](
      statement,
      place,
      pointer,
      length,
      copyValue,
    );
    c._free(pointer);
    return code;
  }

  try {
    for (const row of values) {
      row.forEach((value, column) => expectCode(bind(value, column + 1), codes.ok));
      expectCode(c._sqlite3_step(statement), codes.done);
      c._sqlite3_reset(statement);
    }
  } finally {
    c._sqlite3_finalize(statement);
  }
}

/** `Statement.get` allocates each blob apart and fills it byte by byte, which slows a verification by a quarter. */
function* rows(c: Module, heap: () => Buffer, db: Database, query: string): Generator<SqlValue[]> {
  const statement = prepare(c, heap, db, query);

  function value(column: number): SqlValue {
    const type = c._sqlite3_column_type(statement, column);
    if (type === types.null) return null;
    if (type !== types.text && type !== types.blob) return c._sqlite3_column_double(statement, column);
    const start = c[type === types.text ? '_sqlite3_column_text' : '_sqlite3_column_blob'](statement, column);
    const end = start + c._sqlite3_column_bytes(statement, column);
    if (type === types.text) return heap().toString('utf8', start, end);
    const bytes = Buffer.allocUnsafe(end - start);
    heap().copy(bytes, 0, start, end);
    return bytes;
  }

  try {
    let code = c._sqlite3_step(statement);
    const width = c._sqlite3_column_count(statement);
    for (; code === codes.row; code = c._sqlite3_step(statement)) {
      const row = [];
      for (let column = 0; column < width; column++) row.push(value(column));
      yield row;
    }
    expectCode(code, codes.done);
  } finally {
    c._sqlite3_finalize(statement);
  }
}
