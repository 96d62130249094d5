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

/** A form field that `looseKey` reads as an override. It has a group for each of them. */
const overrideField = (() => {
  const blanks = ' +\t\n\v\f\r';
  const names = overrides.map((key) =>
    Array.from(key, (letter) => anySpelling(letter === '_' ? '_. +' : letter + letter.toUpperCase())).join(
      '',
    ),
  );
  const before = `${anySpelling(`${blanks}[`)}{0,${longestKey}}`;
  const after = `${anySpelling(blanks)}{0,${longestKey}}(?:[=&;]|${anySpelling('[]\0')})`;
  return new RegExp(`[&;]${before}(?:(${names.join(')|(')}))${after}`, 'i');
})();

/**
 * For a body that is too long to read as parameters, so that padding hides no override. Give the result every piece
 * in order. It throws if there is one.
 */
export function overrideSearch(headers: Header[]): (piece: Buffer, isLast: boolean) => void {
  let isForm: boolean | undefined;
  let before = '&';
  return (piece, isLast) => {
    isForm ??= mayBeForm(contentTypes(headers), piece);
    if (!isForm) return;
    const text = before + piece.toString('latin1') + (isLast ? '&' : '');
    const groups = overrideField.exec(text)?.slice(1);
    if (groups) throw overrideError(overrides[groups.findIndex(Boolean)] ?? '');
    before = piece.toString('latin1', Math.max(0, piece.length - longestKey - 1));
  };
}

function overrideError(key: string): CurfewError {
  return invalid(`An agent may not set the parameter ${key}.`, `Leave out ${key}. Use the method itself.`);
}
