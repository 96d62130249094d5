import { unescape } from 'node:querystring';
import { invalid } from '../../../protocol/errors';

/** Escapes what may not go on the wire. Escapes that are there stay as they are, and no segment is resolved. */
export function toWire(text: string): string {
  if (/[\p{Cc}\p{Cs}]/u.test(text)) {
    throw invalid('The URL holds a control character.', 'Remove it, or percent-encode it.');
  }
  return text.replace(/%(?![\da-f]{2})|[^\w\-.~!$&'()*+,;=:@/?%]/giu, encodeURIComponent);
}

export function splitQuery(text: string): [path: string, query: string | undefined] {
  const mark = text.indexOf('?');
  return mark < 0 ? [text, undefined] : [text.slice(0, mark), text.slice(mark + 1)];
}

/** `/a/b/` has three segments, the last one empty. */
export function segmentsOf(path: string): string[] {
  return path.split('/').slice(1);
}

/** One spelling for segments that mean the same. `%2F` stays apart from `/`. */
export function canonical(segment: string): string {
  if (!segment.includes('%')) return segment;
  return segment.replace(/%[\da-f]{2}/gi, (code) => {
    const character = String.fromCharCode(parseInt(code.slice(1), 16));
    return /[\w\-.~*@]/.test(character) ? character : code.toUpperCase();
  });
}

/** Never throws: a malformed escape stays as it is. */
export function decode(text: string): string {
  return text.includes('%') ? unescape(text) : text;
}

const deepestEncoding = 4;

/** What a chain of servers that each decode once could make of it. Deeper nesting reads as a dot segment. */
export function fullyDecoded(text: string): string {
  let current = text;
  for (let round = 0; round <= deepestEncoding; round++) {
    const next = /[%\u0080-\uffff]/.test(current) ? decodeLeniently(current) : current;
    if (next === current) return current;
    current = next;
  }
  return '/../';
}

/** Old servers read `%u002e` and overlong UTF-8, and some fold full-width forms. */
function decodeLeniently(text: string): string {
  const plain = text
    .replace(/%u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replace(/%c0%ae|%e0%80%ae/gi, '.')
    .replace(/%c0%af|%c1%9c|%e0%80%af/gi, '/');
  return decode(plain).normalize('NFKC');
}

/** True if some server would take any part of the path as `.` or `..`. */
export function hasDotSegment(path: string): boolean {
  return fullyDecoded(path)
    .split(/[/\\]/)
    .some((part) => /^\s*\.\.?\s*(?:[;?#\p{Cc}]|$)/u.test(part));
}

/** True if every server takes it as exactly one segment. */
export function isOneSegment(segment: string): boolean {
  return /^[^;/\\\p{Cc}][^/\\\p{Cc}]*$/u.test(fullyDecoded(segment));
}

/** A segment as the most forgiving server reads it. */
export function loose(segment: string): string {
  const [name = ''] = fullyDecoded(segment).split(/[;?#\p{Cc}]/u, 1);
  let end = name.length;
  while (end > 0 && '. '.includes(name.charAt(end - 1))) end--;
  return name.slice(0, end).trim().toUpperCase().toLowerCase();
}

/**
 * The path as forgiving servers read it: those that split on an encoded slash, and those that do not. Kubernetes
 * gives the objects of `/namespaces/…` at `/watch/namespaces/…` too.
 */
export function looseReadings(path: string): string[][] {
  return [fullyDecoded(path).split(/[/\\]/), path.split('/')].flatMap((parts) => {
    const names = parts.map(loose).filter(Boolean);
    const watch = names.findIndex((name, at) => name === 'watch' && names[at + 1] === 'namespaces');
    return watch < 0 ? [names] : [names, names.toSpliced(watch, 1)];
  });
}
