/** What is known at one point of a line: the values of its variables, and the folder that it is in. */
import { isPlainPath } from '../../preset-settings';
import { patternOf } from './globs';

export type Values = ReadonlyMap<string, string>;

export interface Scope {
  values: Values;
  /** Where a `cd` meant to go. The `cd` may have failed, so paths are sent whole. */
  folder?: string;
}

/** What holds whichever of two ways the shell went. */
export function common(one: Scope, other: Scope): Scope {
  if (one === other) return one;
  return {
    values: new Map([...one.values].filter(([name, value]) => other.values.get(name) === value)),
    folder: one.folder === other.folder ? one.folder : undefined,
  };
}

/** The absolute path that a word names. Undefined for one with `..`, which after a link may lead anywhere. */
export function pathIn(folder: string | undefined, word: string): string | undefined {
  const isAbsolute = patternOf(word).startsWith('/');
  if (!isAbsolute && (folder === undefined || /^(-|$)/.test(word))) return undefined;
  const rest = word.replace(/^(\.(\/+|$))+/, '');
  const path = isAbsolute ? word : [folder, rest].filter(Boolean).join(folder?.endsWith('/') ? '' : '/');
  return isPlainPath(patternOf(path)) ? path : undefined;
}
