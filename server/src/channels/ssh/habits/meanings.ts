/** All that a command's words may come to mean, for the marks and rules that restrict it. */
import { posix } from 'node:path';
import { SortedTexts } from '../../../core/rules/lookup';
import type { Rule } from '../../../core/rules/matcher';
import { type BoundPreset, itemsOf, parametersOf, unbounded } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { resemblesPreset } from '../presets/match';
import { resemblesRule } from '../rules/parts';
import type { CommandPattern, SshPattern } from '../rules/pattern';
import { resemblesCommand } from '../rules/resemble';
import type { Forms } from './forms';
import { isOpen, mayShareStart, patternOf, segmentsOf, wildcard } from './globs';
import type { LineCommand } from './line';
import { patternsOf } from './paths';

/** As in `--file=/a` and `-qD/a`. */
const attachedPath = /^(?:--[\w-]+=|-\w+)(\/.*)/s;

export class Meanings {
  /** Its words as they are written, and as paths in each folder that it may be in. */
  private readonly spellings: string[][];
  /** With the words of every spelling. */
  private readonly step: Step;
  /** The files that it reads, each with a last slash. */
  private readonly paths: SortedTexts;
  private readonly globs: string[][];
  private readonly descends: boolean;

  constructor(command: LineCommand, { all, read, paths }: Forms) {
    const written = patternsOf(command.words);
    const inFolders = command.possibleFolders.map((folder) =>
      written.map((word, at) => (at === 0 || word.startsWith('-') ? word : posix.resolve(folder, word))),
    );
    const attached = read ? written.flatMap((word) => attachedPath.exec(word)?.[1] ?? []) : [];
    const files = [...paths.map(patternOf), ...attached].flatMap((path) =>
      path.startsWith('/') ? path : command.possibleFolders.map((it) => `${it}/${path}`),
    );
    // What is sent has words of its own, such as the `-n` of sudo, and `test` for `[`.
    const sent = patternsOf(all[0]?.sent ?? command.words);
    const isSent = new Set(sent);
    const words = [...sent, ...written.filter((word) => !isSent.has(word)), ...files, ...inFolders.flat()];
    this.spellings = [written, ...inFolders];
    this.step = { ...command, words };
    this.paths = new SortedTexts(files.map((path) => posix.normalize(`${path}/`)));
    this.globs = [...new Set(words.filter((word) => isOpen(word) && word.startsWith('/')))].map(segmentsOf);
    this.descends = read?.descends ?? true;
  }

  /** True if the command may do what the pattern names. A mark has no `rule`. */
  include(pattern: SshPattern, rule?: Rule<SshPattern>): boolean {
    if (pattern.kind === 'command') return this.includeCommand(pattern, rule);
    if (rule === undefined || rule.matcher === 1) return false;
    return (
      foldersOf(pattern).some((folder) => this.enter(folder)) ||
      this.spellings.some((words) => resemblesPreset(pattern, { variables: [], words }))
    );
  }

  private includeCommand(pattern: CommandPattern, rule?: Rule<SshPattern>): boolean {
    if (this.globs.length === 0)
      return rule ? resemblesRule(rule, this.step) : resemblesCommand(pattern, this.step.words);
    // A glob may give whichever path the pattern names, and as many arguments as `cat * *` has.
    const named = pattern.words
      .slice(1)
      .filter((word) => this.mayMatch(word) || (!rule && this.mayEmpty(word)));
    const words = [...this.step.words, ...named];
    return rule && pattern.words.length === 1
      ? resemblesRule(rule, this.step)
      : resemblesCommand(pattern, words.length > this.step.words.length ? words : this.step.words);
  }

  /** A mark on `secret.key` holds for a glob that could give that name, in whichever folder. */
  private mayMatch(given: string): boolean {
    const word = attachedPath.exec(given)?.[1] ?? given;
    const path = segmentsOf(word);
    if (word.startsWith('/'))
      return this.globs.some((it) => it.length === path.length && mayShareStart(it, path));
    const isRelative = this.spellings.length > 1 && !word.startsWith('-');
    return isRelative && this.globs.some((glob) => mayShareStart(glob.slice(-path.length), path));
  }

  /** A mark on `rm -rf /srv` holds for `rm -rf /srv/*`, which takes all that is in the folder. */
  private mayEmpty(word: string): boolean {
    const path = segmentsOf(word);
    const isAllOfIt = (glob: string[]) =>
      glob.length === path.length + 1 && glob.at(-1) === wildcard('*') && mayShareStart(glob, path);
    return word.startsWith('/') && this.globs.some(isAllOfIt);
  }

  /** This goes by the path alone, whichever program reads it. */
  private enter(folder: string): boolean {
    const [start, segments] = [posix.normalize(`${folder}/`), segmentsOf(folder)];
    return (
      this.paths.hasPrefix(start) ||
      (this.descends && this.paths.hasStartOf(start)) ||
      this.globs.some(
        (glob) => (this.descends || glob.length >= segments.length) && mayShareStart(glob, segments),
      )
    );
  }
}

function foldersOf({ preset, values }: BoundPreset): string[] {
  return parametersOf(preset).flatMap(([name, parameter]) => {
    const setting = parameter.kind === 'folder' ? values.get(name) : undefined;
    if (setting === undefined) return [];
    return setting === unbounded ? '/' : itemsOf(parameter, setting);
  });
}
