/** Reads JSON and keeps each name and value as it was written, so that no digit of a large number is lost. */
import { CurfewError } from '../../protocol/errors';

/** A string is the source text of a string, a number, `true`, `false` or `null`. */
export type Json = string | Json[] | JsonObject;

export interface JsonObject {
  /** Each name with its quotes and escapes. */
  members: [name: string, value: Json][];
}

const mostDepth = 200;
const mostValues = 2_000_000;
const scalar = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const blanks = /[ \t\r\n]*/y;

export const isObject = (value: Json): value is JsonObject => typeof value === 'object' && 'members' in value;

/** A member's name, without its quotes and escapes. */
export function nameOf(source: string): string {
  if (!source.includes('\\')) return source.slice(1, -1);
  try {
    return JSON.parse(source) as string;
  } catch {
    return source;
  }
}

/** On one line, with no blanks. */
export function written(value: Json): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return `[${value.map(written).join(',')}]`;
  return `{${value.members.map(([name, member]) => `${name}:${written(member)}`).join(',')}}`;
}

/**
 * The objects and arrays that follow one another in `text`: one, or a line of JSON each. With `mayGoOn`, the last
 * is left out if it is unfinished. Throws a CurfewError for any other text.
 */
export function readJson(text: string, { mayGoOn = false } = {}): Json[] {
  const reader = new Reader(text);
  const values: Json[] = [];
  try {
    while (reader.peek() === '{' || reader.peek() === '[') values.push(reader.value(0));
    if (reader.peek() !== undefined || values.length === 0) throw reader.fault();
  } catch (error) {
    if (!mayGoOn || !reader.isInLastWord()) throw error;
  }
  return values;
}

class Reader {
  private at: number;
  private values = 0;

  constructor(private readonly text: string) {
    this.at = text.startsWith('\ufeff') ? 1 : 0;
  }

  /** The next character that is not a blank. */
  peek(): string | undefined {
    if (this.text.charCodeAt(this.at) <= 0x20) this.take(blanks);
    return this.text[this.at];
  }

  value(depth: number): Json {
    if (depth > mostDepth || ++this.values > mostValues) {
      const message = `The JSON is nested more than ${mostDepth} deep, or holds more than ${mostValues} values.`;
      throw new CurfewError('too_large', message, 'Ask the target for less, or search the output.');
    }
    if (this.skips('[')) return this.until(']', () => this.value(depth + 1));
    if (this.skips('{')) return { members: this.until('}', () => [this.name(), this.value(depth + 1)]) };
    return this.peek() === '"' ? this.string() : this.take(scalar);
  }

  isInLastWord(): boolean {
    return /^[\w.+-]{0,8}$/.test(this.text.slice(this.at));
  }

  fault(): CurfewError {
    const offset = Buffer.byteLength(this.text.slice(0, this.at));
    const why = this.at < this.text.length ? `is not JSON at byte ${offset}` : 'is not a whole JSON text';
    return new CurfewError('invalid_request', `The output ${why}.`, 'Read it without fields.');
  }

  private until<T>(end: string, read: () => T): T[] {
    const all: T[] = [];
    if (this.skips(end)) return all;
    do all.push(read());
    while (this.skips(','));
    if (!this.skips(end)) throw this.fault();
    return all;
  }

  private name(): string {
    const name = this.peek() === '"' && this.string();
    if (!name || !this.skips(':')) throw this.fault();
    return name;
  }

  /** A regular expression would run out of stack on a long one. */
  private string(): string {
    const { text, at: start } = this;
    for (let at = start + 1; at < text.length; at += text[at] === '\\' ? 2 : 1) {
      if (text[at] === '"') return text.slice(start, (this.at = at + 1));
    }
    this.at = text.length;
    throw this.fault();
  }

  private skips(character: string): boolean {
    if (this.peek() !== character) return false;
    this.at++;
    return true;
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const taken = pattern.exec(this.text)?.[0];
    if (taken === undefined) throw this.fault();
    this.at += taken.length;
    return taken;
  }
}
