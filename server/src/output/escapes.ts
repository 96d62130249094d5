// Every string here holds one byte in each character (`latin1`).
import { decodeHTML } from 'entities/lib/decode.js';

export interface Span {
  start: number;
  end: number;
}

const hex = String.raw`[\dA-Fa-f]`;
const breaks = /[\r\n\0]+/g;
const controls: Partial<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

export function bytesOf(text: string): string {
  return Buffer.from(text).toString('latin1');
}

const byte = (digits: string, radix = 16) => String.fromCharCode(parseInt(digits, radix));

function character(hexDigits: string): string {
  const code = parseInt(hexDigits, 16);
  return code <= 0x10ffff ? bytesOf(String.fromCodePoint(code)) : '';
}

/** A set of escapes, and how to undo one layer of them. That also joins wrapped lines and drops UTF-16's NULs. */
class Escaping {
  private readonly one: RegExp;
  private readonly all: RegExp;

  /** `leads` has the characters with which the escapes begin. Looking for those first is much quicker. */
  constructor(
    readonly leads: string[],
    readonly patterns: string[],
    private readonly decode: (escape: string) => string,
  ) {
    this.one = new RegExp(patterns.join('|'));
    this.all = new RegExp([breaks.source, ...patterns].join('|'), 'g');
  }

  occursIn(text: string): boolean {
    return this.leads.some((lead) => text.includes(lead)) && this.one.test(text);
  }

  undo(text: string): string {
    // Short lines are common, and a call for each would be most of the work of scrubbing them.
    return this.occursIn(text) ? text.replace(this.all, this.meaning) : text.replace(breaks, '');
  }

  /** Where spans of `undo(text)` came from in `text`. */
  origins(text: string, spans: Span[]): Span[] {
    if (spans.length === 0) return spans;
    const starts: number[] = [];
    const ends: number[] = [];
    let at = 0;
    const copyUpTo = (index: number) => {
      while (at < index) {
        starts.push(at);
        ends.push(++at);
      }
    };
    for (const { 0: found, index } of text.matchAll(this.all)) {
      copyUpTo(index);
      at += found.length;
      for (let left = this.meaning(found).length; left > 0; left--) {
        starts.push(index);
        ends.push(at);
      }
    }
    copyUpTo(text.length);
    return spans.map(({ start, end }) => ({ start: starts[start] ?? 0, end: ends[end - 1] ?? text.length }));
  }

  private readonly meaning = (found: string) => (found.charAt(0) < ' ' ? '' : this.decode(found));
}

const decodePercent = (escape: string) =>
  escape[1] === 'u' ? character(escape.slice(2)) : byte(escape.slice(1));

const decodeEntity = (escape: string) => bytesOf(decodeHTML(escape));

function decodeBackslash(escape: string): string {
  const kind = escape.charAt(1);
  if (kind === '\r' || kind === '\n') return '';
  if (kind >= '0' && kind <= '7') return byte(escape.slice(1), 8);
  if (escape.length === 2) return controls[kind] ?? kind;
  if (escape[2] === '{') return character(escape.slice(3));
  if (kind === 'u') return bytesOf(JSON.parse(`"${escape}"`) as string);
  return kind === 'x' ? byte(escape.slice(2)) : character(escape.slice(2));
}

const percent = new Escaping(['%'], [`%(?:${hex}{2}|u${hex}{4})`], decodePercent);

const html = new Escaping(
  ['&'],
  [String.raw`&(?:#\d{1,10};?|#[Xx]${hex}{1,8};?|[A-Za-z][A-Za-z\d]{1,31};)`],
  decodeEntity,
);

/** As in JSON, C, Python, JavaScript, Perl, regular expressions and shells. */
const backslash = new Escaping(
  ['\\'],
  [
    String.raw`\\u[Dd][89ABab]${hex}{2}\\u${hex}{4}`,
    String.raw`\\(?:x${hex}{2}|u${hex}{4}|U${hex}{8}|[ux]\{${hex}{1,8}\}|[0-3][0-7]{2}|[0-7]{1,2})`,
    String.raw`\\(?:\r?\n|[bfnrt -/:-@[-\x60{-~])`,
  ],
  decodeBackslash,
);

const common = [percent, html, backslash];

/** URL, HTML and backslash escapes, in any mix. */
export const mixed = new Escaping(
  common.flatMap(({ leads }) => leads),
  common.flatMap(({ patterns }) => patterns),
  (escape) =>
    (escape[0] === '%' ? decodePercent : escape[0] === '&' ? decodeEntity : decodeBackslash)(escape),
);

/** CSS, LDAP and quoted-printable. They cannot join the mix: `\53` is also octal, and `=41` is ordinary text. */
const ambiguous = [
  new Escaping(['\\'], [String.raw`\\${hex}{2,6} ?`], (escape) => character(escape.slice(1))),
  new Escaping(['\\'], [String.raw`\\${hex}{2}`], (escape) => byte(escape.slice(1))),
  new Escaping(['='], [String.raw`=(?:[\dA-F]{2}|\r?\n)`], (escape) =>
    escape.endsWith('\n') ? '' : byte(escape.slice(1)),
  ),
];

const onlyBreaks = new Escaping([], [], (escape) => escape);

/**
 * The kinds of escape to undo one at a time, besides the mix. A secret or its neighbours may look like
 * an escape of another kind, such as `%41` in an HTML page, and undoing that too would hide the secret.
 */
export function separateEscapings(text: string): Escaping[] {
  const present = (kinds: Escaping[]) => kinds.filter((kind) => kind.occursIn(text));
  const inMix = present(common);
  const none = inMix.length > 0 && text.search(breaks) >= 0 ? [onlyBreaks] : [];
  return [...none, ...(inMix.length > 1 ? inMix : []), ...present(ambiguous)];
}
