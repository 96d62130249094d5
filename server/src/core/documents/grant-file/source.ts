import { isAlias, isMap, isNode, isScalar, isSeq, isDocument, type Document } from 'yaml';
import { isCurfewError } from '../../../protocol/errors';
import { grantFileKeys, type GrantFileKey } from '../../../protocol/grant-file';
import { quoted } from '../../rules/catalog';
import { redact } from '../../rules/redact';
import { leftoverAt, parseYaml, quoteIt, type TextSpan } from '../yaml';

export interface FileEntry {
  text: string;
  span: TextSpan;
}

export interface FileProblem {
  severity: 'error' | 'warning';
  message: string;
  hint?: string;
  span: TextSpan;
}

export const isError = ({ severity }: FileProblem) => severity === 'error';

/** Twice what a file needs for 200 each of targets, rules and verifications. */
const mostTokens = 3000;
/** Each value that is not valid YAML costs another parse of the file, while every other client waits. */
const mostCharsReparsed = 16 * 1024;

/** To read a blank one of these as absent would lift a limit that the file's author meant to set. */
const limitKeys = new Set<GrantFileKey>(['max_calls', 'rate']);

const isGrantFileKey = (name: string): name is GrantFileKey => Object.hasOwn(grantFileKeys, name);

/** A grant file's values, all as text and each with its place, and the problems found so far. */
export class GrantFileText {
  readonly problems: FileProblem[] = [];
  /** False if the file is not a YAML map at all. */
  readonly readable: boolean;
  private readonly fields = new Map<GrantFileKey, FileEntry[]>();
  /** From each key to the end of its value. */
  private readonly places = new Map<GrantFileKey, TextSpan>();
  /** The values that are not valid YAML. */
  private readonly masked: TextSpan[] = [];

  constructor(text: string) {
    const document = this.parse(text);
    this.readable = document !== undefined;
    if (!document || !isMap(document.contents)) return;
    for (const { key, value } of document.contents.items) {
      const name = isScalar(key) ? String(key.value) : '';
      if (!isGrantFileKey(name)) this.unknownKey(name, spanOf(key), text);
      else if (this.fields.has(name)) this.error(spanOf(key), 'This key is given twice.', 'Merge the two.');
      else {
        this.places.set(name, [spanOf(key)[0], Math.max(spanOf(key)[1], spanOf(value)[1])]);
        this.fields.set(name, this.entriesOf(name, spanOf(key), value, document));
      }
    }
  }

  list(key: GrantFileKey): FileEntry[] {
    return this.fields.get(key) ?? [];
  }

  one(key: GrantFileKey): FileEntry | undefined {
    const [entry, extra] = this.list(key);
    if (extra) this.error(extra.span, `${key} takes one value, not a list.`, quoteIt);
    return entry;
  }

  /** The top of the file, for a key that it lacks. */
  placeOf(key: GrantFileKey): TextSpan {
    return this.places.get(key) ?? [0, 0];
  }

  /** Whether what any of these keys say is unknown, so that nothing else should be blamed for it. */
  hasError(...keys: GrantFileKey[]): boolean {
    const places = keys.map((key) => this.places.get(key)).filter((place) => place !== undefined);
    const spans = [...this.masked, ...this.problems.filter(isError).map(({ span }) => span)];
    return !this.readable || places.some((place) => spans.some((span) => overlap(place, span)));
  }

  /** Runs `read`, and turns what it throws into an error at the entry. */
  attempt<T>(entry: FileEntry | undefined, read: (text: string) => T): T | undefined {
    try {
      return entry && read(entry.text);
    } catch (error) {
      if (!entry || !isCurfewError(error)) throw error;
      this.error(entry.span, error.message, error.hint);
      return undefined;
    }
  }

  error(span: TextSpan, message: string, hint?: string): void {
    this.problems.push({ severity: 'error', message: redact(message), hint, span });
  }

  warn(span: TextSpan, message: string): void {
    this.problems.push({ severity: 'warning', message, span });
  }

  private parse(text: string): Document | undefined {
    // The failsafe schema keeps `0482` and `1e3` as they were typed. The library's check for doubled keys is quadratic.
    const parsed = parseYaml(text, { schema: 'failsafe', uniqueKeys: false, mostTokens });
    if (isDocument(parsed)) {
      if (isMap(parsed.contents)) return parsed;
      this.error(
        [0, 0],
        'A grant file is lines of key: value.',
        'Start with purpose:, duration: and allow:.',
      );
      return undefined;
    }
    // Masking did not help, so the fault is in the file's structure, and has been told.
    if (parsed.span[0] <= (this.masked.at(-1)?.[1] ?? -1)) return undefined;
    this.error(parsed.span, parsed.message, parsed.hint);
    const isAffordable = (this.masked.length + 1) * text.length <= mostCharsReparsed;
    const value = parsed.isSyntax && isAffordable && valueAt(text, parsed.span[0]);
    if (!value) return undefined;
    // One bad value, as in `purpose: INC-1: why`, can swallow the lines below. Read those with letters in its place.
    const [start, end] = value;
    this.masked.push(value);
    return this.parse(text.slice(0, start) + 'x'.repeat(end - start) + text.slice(end));
  }

  private unknownKey(name: string, span: TextSpan, text: string): void {
    // Finding the line takes a pass over the text, so only the first problem gets one.
    const leftover = this.problems.length === 0 && leftoverAt(text, span);
    if (leftover) this.error(span, leftover.message, leftover.hint);
    else this.error(span, `${quoted(name)} is not a key of a grant file.`, suggestKey(name));
  }

  private entriesOf(key: GrantFileKey, keySpan: TextSpan, value: unknown, document: Document): FileEntry[] {
    const resolve = (node: unknown) => (isAlias(node) ? node.resolve(document) : node);
    const list = resolve(value);
    if (value === null || (isSeq(list) && list.items.length === 0 && limitKeys.has(key)))
      return this.blank(key, keySpan, key);
    return (isSeq(list) ? list.items : [value]).flatMap((item) => {
      const node = resolve(item);
      const span = spanOf(item);
      if (this.masked.some((value) => overlap(span, value))) return [];
      if (!isScalar(node)) this.error(span, 'This value is not text.', quoteIt);
      if (!isScalar(node)) return [];
      if (node.type === 'PLAIN' && /^\S/.test(node.comment ?? '')) {
        this.warn(span, 'YAML takes what follows " #" for a comment. Put the value in quotes to keep it.');
      }
      const text = String(node.value).trim();
      const empty = text === '' || (node.type === 'PLAIN' && /^(~|null)$/i.test(text));
      if (!empty) return [{ text, span }];
      return isSeq(list) ? this.blank(key, span, `An item of ${key}`) : this.blank(key, keySpan, key);
    });
  }

  private blank(key: GrantFileKey, span: TextSpan, what: string): [] {
    if (limitKeys.has(key)) this.error(span, `${what} has no value.`, 'Give it one, or remove the line.');
    else this.warn(span, `${what} has no value, so it is ignored.`);
    return [];
  }
}

function spanOf(node: unknown): TextSpan {
  const [start = 0, end = 0] = (isNode(node) && node.range) || [];
  return [start, end];
}

const overlap = (a: TextSpan, b: TextSpan) => a[0] < b[1] && b[0] < a[1];

/** The value of the `key: value` or `- value` line that holds this offset, if the offset is in it. */
function valueAt(text: string, offset: number): TextSpan | undefined {
  const lineStart = text.lastIndexOf('\n', offset) + 1;
  const [line = '', value = ''] = /^\ufeff? *(?:-|\w+:) +([^\r\n]+)/.exec(text.slice(lineStart)) ?? [];
  const end = lineStart + line.length;
  return offset >= end - value.length && offset < end ? [end - value.length, end] : undefined;
}

function suggestKey(name: string): string {
  const keys = Object.keys(grantFileKeys);
  const spelling = name.toLowerCase().replace(/[\s-]/g, '_');
  const near =
    keys.find((key) => key === spelling) ?? keys.find((key) => key.startsWith(spelling.slice(0, 4)));
  return near ? `Did you mean ${near}?` : `The keys are ${keys.join(', ')}.`;
}
