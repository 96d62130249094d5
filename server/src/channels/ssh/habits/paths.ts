/** Which words of a command are paths. The built-in presets know: they are the words that a `folder` bounds. */
import { posix } from 'node:path';
import { oncePer } from '../../../core/rules/lookup';
import { type BoundPreset, exceptionFor, parametersOf } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { widestReads } from '../presets';
import { matchPreset, readingsOf } from '../presets/match';
import { Reading } from '../presets/reading';
import { systemFile } from '../presets/system-files';
import { triage } from '../presets/triage';
import { fixedFolderOf, isGlob, isOpen, patternOf } from './globs';
import { pathIn } from './scope';

/** A built-in read, with each of its paths absolute. */
export interface FileRead {
  words: string[];
  /** Where the paths are among the words. */
  places: number[];
  /** It reads all that is below them. */
  descends: boolean;
}

/** With no operand, these take the working folder. */
const takeWorkingFolder = new Set(['ls', 'du', 'tree', 'find', 'grep']);

/** Undefined unless a built-in preset could cover the command, in that folder. */
export function readFiles(words: string[], folder: string | undefined): FileRead | undefined {
  const [program = '', ...rest] = words;
  // `find . -path './a/*'` would no longer match, once its folder is spelled out.
  if (
    /^(find|du)$/.test(program) &&
    rest.some((word, at) =>
      /^-.*(path|name|regex|exclude)[= ]\^?\\?\.\//.test(`${word} ${rest[at + 1] ?? ''}`),
    )
  )
    return readAsGiven(words, undefined);
  const read = readAsGiven(words, folder);
  if (read || folder === undefined || !takeWorkingFolder.has(program)) return read;
  const withFolder = readAsGiven(program === 'find' ? [program, '.', ...rest] : [...words, '.'], folder);
  return program !== 'grep' || withFolder?.descends ? withFolder : undefined;
}

function readAsGiven(given: string[], folder: string | undefined): FileRead | undefined {
  if (given[0] === 'sudo') return undefined;
  const patterns = patternsOf(given);
  for (const bound of widestReads) {
    for (const reading of readingsOf(bound, { variables: [], words: patterns })) {
      const places = [...reading.paths(bound, given.length).keys()];
      const isPath = new Set(places);
      const words = given.map((word, at) => (isPath.has(at) ? (pathIn(folder, word) ?? word) : word));
      const isSame = words.every((word, at) => word === given[at]);
      const final = isSame ? reading : new Reading(reading.command, words.slice(1).map(patternOf));
      if (final.fits(bound)) return { words, places, descends: final.descends };
    }
  }
  return undefined;
}

/** True for a path that `@triage` leaves out of every folder, such as `/proc/1/environ`. To read one is no routine read. */
export function mayHoldSecret(word: string): boolean {
  const path = posix.normalize(patternOf(word));
  return !systemFile.accepts(path) && parametersOf(triage).some(([, it]) => exceptionFor(it, path));
}

export const patternsOf = oncePer((words: string[]) => (words.some(isOpen) ? words.map(patternOf) : words));
const foldersOf = oncePer((words: string[]) =>
  words.map((word) => (isOpen(word) ? fixedFolderOf(word) : word)),
);
const openPlaces = oncePer((words: string[]) => words.flatMap((word, at) => (isOpen(word) ? at : [])));

/**
 * True if the preset covers the command whatever its globs match. Each must lie in a granted folder, and stand where
 * the program takes any number of files: anywhere else, a second match would shift the words after it.
 */
export function coversEveryMatch(bound: BoundPreset, { variables, words }: Step): boolean {
  const patterns = patternsOf(words);
  const isAmongFiles = (reading: Reading) => {
    const paths = reading.paths(bound, words.length);
    return openPlaces(words).every(
      (at) => patterns[at]?.startsWith('/') && paths.has(at) && (paths.get(at) || !isGlob(words[at] ?? '')),
    );
  };
  return (
    matchPreset(bound, { variables, words: foldersOf(words) }) &&
    readingsOf(bound, { variables, words: patterns }).some((it) => it.fits(bound) && isAmongFiles(it))
  );
}
