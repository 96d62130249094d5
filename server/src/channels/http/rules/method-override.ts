/** Some servers take the method from a parameter, which would make a call other than the one that rules matched. */
import { type CurfewError, invalid } from '../../../protocol/errors';
import type { Header } from './headers';
import { contentTypes, longestKey, mayBeForm, type Parameters } from './parameters';

const overrides = ['_method', '_httpmethod', '$httpmethod', 'x-http-method', 'x-http-method-override'];

export function refuseOverride({ anywhere }: Parameters): void {
  const key = overrides.find((each) => anywhere.has(each));
  if (key) throw overrideError(key);
}

/** Any of `characters`, as it is or percent-encoded, once or several times. */
function anySpelling(characters: string): string {
  const codes = Array.from(characters, (character) => character.charCodeAt(0).toString(16).padStart(2, '0'));
  return `(?:[${codes.map((code) => `\\x${code}`).join('')}]|%(?:25){0,4}(?:u00)?(?:${codes.join('|')}))`;
}

/** Has a group for each override, in any spelling that `looseKey` reads as it. */
const anyOverride = overrides
  .map((key) =>
    Array.from(key, (letter) => anySpelling(letter === '_' ? '_. +' : letter + letter.toUpperCase())),
  )
  .map((letters) => `(${letters.join('')})`)
  .join('|');
const blanks = ' +\t\n\v\f\r';
const leading = `${anySpelling(`${blanks}[`)}{0,${longestKey}}`;
const trailing = `${anySpelling(blanks)}{0,${longestKey}}(?:[=&;]|${anySpelling('[]\0')})`;
const overrideField = new RegExp(`[&;]${leading}(?:${anyOverride})${trailing}`, 'i');

/** Rack names a part by its Content-ID if it has no other name. */
const partName = String.raw`[;:]\s?name(?:\*0?\*?)?\s?=\s?(?:[\w-]{0,40}'[\w-]{0,40}')?|content-id:\s?`;
const overridePart = new RegExp(
  String.raw`(?:${partName})["']?${leading}(?:${anyOverride})["'\s;[\]\0]`,
  'i',
);

/**
 * For a body that is not read as parameters, since it is long or multipart. Give the result every piece in
 * order. It throws if there is an override.
 */
export function overrideSearch(headers: Header[]): (piece: Buffer, isLast: boolean) => void {
  const types = contentTypes(headers);
  const searchParts = types.some((type) => type.includes('multipart/')) && searchFor(overridePart, unpadded);
  const searchFields = searchFor(overrideField);
  let isForm: boolean | undefined;
  return (piece, isLast) => {
    isForm ??= mayBeForm(types, piece);
    if (!isForm && !searchParts) return;
    const text = piece.toString('latin1');
    if (isForm) searchFields(isLast ? `${text}&` : text);
    if (searchParts) searchParts(text);
  };
}

const [backslash, newline] = [0x5c, 0x0a];
const isBlank = (byte = 0) => byte === 0x20 || (byte >= 0x09 && byte <= 0x0d);

/**
 * Drops backslashes and makes each run of blanks one line break, since a part's header may be escaped, folded and
 * padded. `replace` would hold up the broker several times as long on a body that is made of such runs.
 */
function unpadded(text: string): string {
  const bytes = Buffer.from(text, 'latin1');
  let size = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (isBlank(byte) && size > 0 && isBlank(bytes[size - 1])) bytes[size - 1] = newline;
    else if (byte !== backslash) bytes[size++] = byte;
  }
  return bytes.toString('latin1', 0, size);
}

/** Keeps the end of each piece, so that a match across two is found. */
function searchFor(pattern: RegExp, simplify = (text: string) => text): (piece: string) => void {
  let before = '&';
  return (piece) => {
    const text = simplify(before + piece);
    const groups = pattern.exec(text)?.slice(1);
    if (groups) throw overrideError(overrides[groups.findIndex(Boolean)] ?? '');
    before = text.slice(-2 * longestKey);
  };
}

function overrideError(key: string): CurfewError {
  return invalid(`An agent may not set the parameter ${key}.`, `Leave out ${key}. Use the method itself.`);
}
