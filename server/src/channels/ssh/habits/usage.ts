/** How one command of a line is compared with rules and marks, with its habits seen through. */
import { oncePer } from '../../../core/rules/lookup';
import type { CallPart, Rule } from '../../../core/rules/matcher';
import { isPlainPath } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { builtInPresets, isFilter, widestReads } from '../presets';
import { matchPreset } from '../presets/match';
import { namesExactly } from '../rules/parts';
import { type CommandPattern, matchCommand, type SshPattern } from '../rules/pattern';
import { launches } from '../rules/resemble';
import { isHeading, isSilentBuiltin } from './builtins';
import { type Form, type Forms, formsOf } from './forms';
import { isOpen, patternOf, shown } from './globs';
import type { LineCommand } from './line';
import { Meanings } from './meanings';
import { coversEveryMatch, mayHoldSecret, patternsOf } from './paths';

/** How many paths of one command may each lie in another rule's folder. */
const mostSplitPaths = 10;

/** One command of a line, and all that is known of it without the rules. */
export class Usage {
  readonly forms: Forms;
  readonly hasOpenWords: boolean;
  readonly isFilter: boolean;
  needsNoRule = false;
  /** For a `cd`: a later command is no plain read, so the folder could change what it does. */
  movesOthers = false;
  /** For a `cd`: a later command reads files as root. */
  movesSudo = false;
  private reads?: boolean;
  private meanings?: Meanings;

  constructor(readonly command: LineCommand) {
    this.forms = formsOf(command);
    this.hasOpenWords = command.words.some(isOpen);
    this.isFilter = !this.hasOpenWords && isFilter(command);
  }

  isRead(): boolean {
    return (this.reads ??= widestReads.some((bound) => this.formFor(bound) !== undefined));
  }

  /** The form that the pattern covers. A rule that names the command as it is written gets it so. */
  formFor(pattern: SshPattern, forms = this.forms.all): Form | undefined {
    if (pattern.kind === 'command') {
      return forms.findLast(
        ({ matched, needsBuiltIn }) =>
          !needsBuiltIn && matchCommand(pattern, matched) && this.leavesOpen(pattern, matched),
      );
    }
    const mayJudge =
      builtInPresets.includes(pattern.preset) && !this.movesOthers && (pattern.sudo || !this.movesSudo);
    const covers = this.hasOpenWords ? coversEveryMatch : matchPreset;
    return forms.find(({ matched, needsBuiltIn }) => (mayJudge || !needsBuiltIn) && covers(pattern, matched));
  }

  /** A command's rule covers a glob only with its last `**`, and only if no match could be an option or a program. */
  private leavesOpen(pattern: CommandPattern, step: Step): boolean {
    if (!this.hasOpenWords) return true;
    const start = startOf(step);
    return (
      pattern.open && !mayLaunch(this.forms.inner) && start !== undefined && matchCommand(pattern, start)
    );
  }

  /** The words to send, given the rules that match it. */
  wordsFor(matching: Rule<SshPattern>[]): string[] {
    const rule = matching.find(({ pattern }) => pattern.kind === 'command') ?? matching[0];
    if (!rule) return this.command.words;
    // No form fits one rule if several rules share its paths between them.
    return (this.formFor(rule.pattern) ?? this.forms.all[0])?.sent ?? this.command.words;
  }

  /**
   * One part, or one for each path if it reads several, since each may be in another rule's folder. `alone` is the
   * command with that path in place of the others.
   */
  parts(hasStdin: boolean, maySplit: boolean): { part: CallPart<SshPattern>; alone?: Step }[] {
    const { read, paths, all } = this.forms;
    const [plainest] = all;
    if (!read || !plainest || !maySplit || paths.length < 2 || paths.length > mostSplitPaths)
      return [{ part: this.part(hasStdin, all) }];
    const offset = plainest.matched.words.length - read.words.length;
    const places = new Set(read.places.map((at) => at + offset));
    return paths.map((path) => {
      const words = plainest.matched.words.map((word, at) => (places.has(at) ? path : word));
      const alone = { ...plainest, matched: { ...plainest.matched, words }, needsBuiltIn: true };
      return {
        part: this.part(hasStdin, [...all, alone]),
        alone: { ...alone.matched, words: words.map(shown) },
      };
    });
  }

  private part(hasStdin: boolean, forms: Form[]): CallPart<SshPattern> {
    const { command } = this;
    const matches = (pattern: SshPattern) => this.formFor(pattern, forms) !== undefined;
    const resembles = (pattern: SshPattern, rule?: Rule<SshPattern>) =>
      (this.meanings ??= new Meanings(command, this.forms)).include(pattern, rule);
    return {
      needsNoRule: this.needsNoRule,
      readsStdin: hasStdin && command.joint !== '|' && this.forms.looksAt === undefined,
      matches,
      resembles,
      ignores: ({ matcher }) => matcher === 1,
      ownClass: () =>
        this.needsNoRule || (this.isRead() && !this.forms.paths.some(mayHoldSecret)) ? 'read' : 'unclassed',
      guards(asking, matching) {
        // After a cd, even a rule's very words may name another file.
        const isNamed = command.possibleFolders.length === 0 && namesExactly(matching);
        return asking.filter(
          (rule) =>
            (rule.matcher === 1 && matches(rule.pattern)) || (!isNamed && resembles(rule.pattern, rule)),
        );
      },
    };
  }
}

/** What follows `sudo` or `timeout` may start with an option, a variable or a glob, and not with a known program. */
const mayLaunch = oncePer((words: string[]) => {
  const [first = ''] = words;
  return /^-|=/.test(first) || isOpen(first) || launches(words);
});

/** The words before the first glob, if every glob is absolute. */
const startOf = oncePer((step: Step): Step | undefined =>
  patternsOf(step.words).every((word) => !isOpen(word) || word.startsWith('/'))
    ? { ...step, words: step.words.slice(0, step.words.findIndex(isOpen)) }
    : undefined,
);

/** The commands of a line, each with what the others mean for it. */
export function usagesOf(commands: LineCommand[]): Usage[] {
  const usages = new Map(commands.map((command) => [command, new Usage(command)]));
  const all = [...usages.values()];
  const onlyReads = (usage?: Usage) => usage !== undefined && (usage.needsNoRule || usage.isRead());
  // From the last, since a heading depends on what it is piped into: to a program, it is input from the agent.
  for (const usage of all.toReversed()) {
    const { command } = usage;
    usage.needsNoRule =
      usage.isFilter ||
      isSilentBuiltin(command) ||
      (isHeading(command) && command.feeds.every((fed) => onlyReads(usages.get(fed))));
  }
  if (all.every(({ needsNoRule }) => needsNoRule))
    for (const usage of all) usage.needsNoRule = usage.isFilter;

  for (const [at, usage] of all.entries()) {
    if (usage.command.words[0] !== 'cd') continue;
    const moved = all
      .slice(at + 1)
      .filter(({ command }) => command.possibleFolders.length > 0 && command.words[0] !== 'cd');
    usage.movesOthers = !moved.every(
      (it) => onlyReads(it) && it.forms.paths.map(patternOf).every(isPlainPath),
    );
    usage.movesSudo = moved.some(({ forms }) => forms.hasSudo && forms.paths.length > 0);
  }
  return all;
}
