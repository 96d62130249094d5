/** JSON, edited as text so that comments stay. */
import { applyEdits, modify, parse, type ParseError, type ParseOptions } from 'jsonc-parser/lib/esm/main.js';
import { isObject } from '../../protocol/json-outline';
import { type Format } from './settings-file';

/** The line of the first fault, if there is one. */
export function jsonFaultLine(text: string, options: ParseOptions): number | undefined {
  const errors: ParseError[] = [];
  parse(text, errors, { ...options, allowEmptyContent: true });
  return errors[0] && text.slice(0, errors[0].offset).split('\n').length;
}

/** It takes comments and trailing commas. */
export const json: Format = {
  parse(text) {
    const line = jsonFaultLine(text, { allowTrailingComma: true });
    if (line) throw new Error(`is not JSON: see line ${line}.`);
    const root: unknown = parse(text);
    return root === undefined ? {} : root;
  },

  *edits(given, keys, value) {
    const text = parse(given) === undefined ? `${given.trim() && `${given.trimEnd()}\n`}{}\n` : given;
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
    const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
    const change = (before: string, path: (string | number)[], to: unknown) =>
      applyEdits(before, modify(before, path, to, { formattingOptions }));

    // A list that only grows is added to, so that the comments in it stay.
    const old = keys.reduce<unknown>((at, key) => (isObject(at) ? at[key] : undefined), parse(text));
    if (Array.isArray(old) && Array.isArray(value))
      yield (value as unknown[])
        .slice(old.length)
        .reduce<string>((at, item) => change(at, [...keys, -1], item), text);
    yield change(text, keys, value);
  },
};
