/** TOML, edited as text so that comments stay. The parser finds where each statement ends, and checks each edit. */
import { parse, stringify, TomlError } from 'smol-toml';
import { isObject } from '../../protocol/json-outline';
import { type Format, withValue } from './settings-file';

interface Statement {
  start: number;
  /** Where its line ends, before the line break. */
  end: number;
  /** A header's table, or the whole path of a key. */
  keys: string[];
  /** For a key: where its value starts. */
  valueStart?: number;
  /** The table that it is in, or opens. */
  table: string[];
}

const read = (text: string) => parse(text, { integersAsBigInt: 'asNeeded' });

export const toml: Format = {
  parse(text) {
    try {
      return read(text);
    } catch (error) {
      // The parser's message goes on to quote the file, which may hold a key.
      if (!(error instanceof TomlError)) throw error;
      throw new Error(`is not TOML: see line ${error.line}.`, { cause: error });
    }
  },

  *edits(text, keys, value) {
    const lineBreak = /\r?\n/.exec(text)?.[0] ?? '\n';
    const append = (lines: string) =>
      text + `${text && (text.endsWith('\n') ? '\n' : '\n\n')}${lines}`.replaceAll('\n', lineBreak);
    const statements = statementsOf(text);

    const holder = statements.find((each) => each.valueStart && startsWith(keys, each.keys));
    if (holder) yield replaceValue(text, holder, keys, value);

    // A list of tables, such as [[rule]], grows by its last table.
    const last: unknown = Array.isArray(value) && value.at(-1);
    if (isObject(last)) yield append(`${stringify(withValue({}, keys, [last])).trimEnd()}\n`);

    const parent = keys.slice(0, -1);
    const addAfter = ({ end, table }: Statement) =>
      `${text.slice(0, end)}${lineBreak}${keys.slice(table.length).join('.')} = ${inline(value)}${text.slice(end)}`;
    const sibling = statements.findLast(
      (each) => startsWith(each.keys, parent) && startsWith(parent, each.table),
    );
    if (sibling) yield addAfter(sibling);
    yield append(`[${parent.join('.')}]\n${keys.at(-1) ?? ''} = ${inline(value)}\n`);
  },
};

const startsWith = (keys: string[], prefix: string[]) => prefix.every((key, index) => keys[index] === key);

function isWhole(statement: string): boolean {
  try {
    read(statement);
    return true;
  } catch {
    return false;
  }
}

/** `text` must parse. A statement is the fewest lines that parse by themselves. */
function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let start = 0;
  for (const { index: end, 0: lineBreak } of text.matchAll(/\r?\n|$/g)) {
    const statement = text.slice(start, end);
    if (!isWhole(statement)) continue;
    const key = /^\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|[\w. \t-])+=[ \t]*/.exec(statement)?.[0];
    if (key) {
      const keys = [...table, ...pathOf(read(`${key}0`))];
      statements.push({ start, end, keys, table, valueStart: start + key.length });
    } else if (statement.trimStart().startsWith('[')) {
      table = pathOf(read(statement));
      statements.push({ start, end, keys: table, table });
    }
    start = end + lineBreak.length;
  }
  return statements;
}

/** The keys down to the one value, or empty table, that a statement makes. */
function pathOf(value: unknown): string[] {
  const [entry] = isObject(value) ? Object.entries(value) : [];
  return entry ? [entry[0], ...pathOf(entry[1])] : [];
}

/** `holder` sets `keys`, or an inline table on the way to them. A comment after its value stays. */
function replaceValue(text: string, holder: Statement, keys: string[], value: unknown): string {
  const written = text.slice(holder.valueStart, holder.end);
  const comment = [...written.matchAll(/[ \t]*#/g)].find(({ index }) =>
    isWhole(`v=${written.slice(0, index)}`),
  );
  const changed = withValue(read(`v=${written}`).v, keys.slice(holder.keys.length), value);
  const after = text.slice(comment ? holder.end - written.length + comment.index : holder.end);
  return text.slice(0, holder.valueStart) + inline(changed) + after;
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isObject(value)) return stringify({ v: value }).slice('v = '.length).trimEnd();
  const name = (key: string) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key));
  return `{ ${Object.entries(value)
    .map(([key, each]) => `${name(key)} = ${inline(each)}`)
    .join(', ')} }`;
}
