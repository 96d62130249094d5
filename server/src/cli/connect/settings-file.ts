/** A person's settings file, changed one value at a time. Its other text, mode and links stay as they are. */
import * as fs from 'node:fs';
import { dirname, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { invalid, messageOf } from '../../protocol/errors';
import { isObject } from '../../protocol/json-outline';
import { replaceFileSync } from '../../sdk/launcher';

export interface Format {
  /** Throws an error whose message completes "The file …". */
  parse(text: string): unknown;
  /** Texts that may have `value` at `keys`, the best first. The first that reads back right is taken. */
  edits(text: string, keys: string[], value: unknown): Iterable<string>;
}

export type Table = Record<string, unknown>;

/** A copy of `root` with `value` at `keys`. */
export function withValue(root: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const table = isObject(root) ? root : {};
  return { ...table, [key]: withValue(table[key], rest, value) };
}

const correctIt = 'Nothing was changed. Correct the file, and connect again.';

export class SettingsFile {
  private readonly saved: string;
  private readonly byteOrderMark: string;
  private text: string;

  /** A file that is not there counts as empty. */
  constructor(
    readonly path: string,
    private readonly format: Format,
  ) {
    try {
      const whole = fs.existsSync(path) ? readText(path) : '';
      this.byteOrderMark = whole.startsWith('\ufeff') ? '\ufeff' : '';
      this.text = this.saved = whole.slice(this.byteOrderMark.length);
      format.parse(this.text);
    } catch (error) {
      throw invalid(`${path} ${messageOf(error)}`, correctIt);
    }
  }

  get(keys: string[]): unknown {
    return keys.reduce((table, key, depth) => {
      if (table === undefined) return undefined;
      if (isObject(table)) return table[key];
      throw this.wrongShape(keys.slice(0, depth), 'named settings');
    }, this.format.parse(this.text));
  }

  /** Undefined if the list is not there. */
  list(keys: string[]): unknown[] | undefined {
    const value = this.get(keys);
    if (value === undefined || Array.isArray(value)) return value;
    throw this.wrongShape(keys, 'a list');
  }

  set(keys: string[], value: unknown): void {
    if (isDeepStrictEqual(this.get(keys), value)) return;
    const wanted = structuredClone(withValue(this.format.parse(this.text), keys, value));
    for (const text of this.format.edits(this.text, keys, value)) {
      if (!this.readsAs(text, wanted)) continue;
      this.text = text;
      return;
    }
    const message = `Curfew cannot set ${keys.join('.')} in ${this.path}. A name on the way may be there twice.`;
    throw invalid(message, correctIt);
  }

  /** Throws if there is a change that `save` would not be permitted to write. */
  checkWritable(): void {
    this.ifChanged(() => {
      // A new file needs the nearest folder that is there.
      let path = this.path;
      while (!fs.existsSync(path)) path = dirname(path);
      fs.accessSync(path === this.path ? path : `${path}${sep}`, fs.constants.W_OK);
    }, 'Nothing was changed. ');
  }

  save(): void {
    this.ifChanged(() => writeKeepingLinks(this.path, this.byteOrderMark + this.text));
  }

  private ifChanged(write: () => void, state = ''): void {
    try {
      if (this.text !== this.saved) write();
    } catch (error) {
      const hint = `${state}Make it writable, and connect again. To add the server by hand, use --print.`;
      throw invalid(`Cannot write ${this.path}: ${messageOf(error)}`, hint);
    }
  }

  private readsAs(text: string, wanted: unknown): boolean {
    try {
      return isDeepStrictEqual(structuredClone(this.format.parse(text)), wanted);
    } catch {
      return false;
    }
  }

  private wrongShape(keys: string[], expected: string): Error {
    const part = keys.join('.') || 'the file';
    return invalid(`${this.path} has the wrong shape: ${part} should hold ${expected}.`, correctIt);
  }
}

function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(path));
  } catch (error) {
    const why = error instanceof TypeError ? 'is not UTF-8 text.' : `cannot be read: ${messageOf(error)}`;
    throw new Error(why, { cause: error });
  }
}

/** People link these files into a repository of their own. */
function writeKeepingLinks(path: string, text: string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  // A rename would cut a hard link, or replace a symbolic link to a file that is not there yet.
  if (stats?.nlink !== 1) {
    fs.writeFileSync(path, text, { mode: 0o600, flush: true });
    return;
  }
  replaceFileSync(fs.realpathSync(path), text, stats.mode);
  fs.chmodSync(path, stats.mode);
}
