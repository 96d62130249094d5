import type { Word } from 'unbash';
import { visible } from '../../../words/text';
import { invalid } from '../../../protocol/errors';
import { oncePer, remembered } from '../../../core/rules/lookup';
import { redact } from '../../../core/rules/redact';
import type { BoundPreset } from '../../preset-settings';
import {
  checkCommandText,
  NotPlain,
  parseShell,
  plainValue,
  printVariables,
  quote,
  quoteProgram,
  stepsOf,
  type Step,
  type Variable,
} from '../../shell-words';
import { type KubectlArguments, readKubectl } from './kubectl-options';

/** No word of a command can hold a NUL, so these stand for the wildcards alone. */
export const oneArgument = '\0*';
const anyArguments = '\0**';

/** The ACTION of a rule for one command. */
export interface CommandPattern {
  kind: 'command';
  text: string;
  variables: Variable[];
  /** The program, then each argument. One may be `oneArgument`, or end in it after `=`. */
  words: string[];
  /** A last `**`, which is not in `words`. */
  open: boolean;
  /** The same words, if the common options of kubectl or helm may stand anywhere among them. */
  kubectl?: KubectlArguments;
}

export type SshPattern = CommandPattern | BoundPreset;

export function parseCommandPattern(text: string, version: number): CommandPattern {
  const [step, ...more] = readSteps(text);
  if (!step || more.length > 0) {
    throw invalid(
      'A rule covers one command, not a pipeline or a list.',
      'Give each command a rule. After a pipe, grep, head, tail, wc, sort, uniq and cut need none.',
    );
  }
  const open = step.words.at(-1) === anyArguments;
  const words = open ? step.words.slice(0, -1) : step.words;
  if (words.includes(anyArguments)) throw invalid('** may only come last.', 'Use * for one argument.');
  const kubectl = version > 1 ? readKubectl(words) : undefined;
  return {
    kind: 'command',
    text: actionOf(step, version > 1 ? quoteVisibly : quote),
    variables: significant(step.variables),
    words,
    open,
    ...(kubectl?.doubtful.size === 0 && { kubectl }),
  };
}

/** The ACTION of a rule for just this command. */
export const exactAction = (step: Step) => actionOf(step, quoteVisibly);

function actionOf({ variables, words: [program = '', ...rest] }: Step, quoteWord: typeof quote): string {
  const spelled = rest.map((word) => (word.includes('\0') ? word.replace('\0', '') : quoteWord(word)));
  return [...printVariables(variables), quoteProgram(program), ...spelled].join(' ');
}

/** A rule is copied from terminals and tool results, so a new line or a hidden character in it is spelled as in `$'a\nb'`. */
function quoteVisibly(word: string): string {
  // An escape could hide a secret from the check that refuses such a rule.
  if (visible(word) === word || redact(word) !== word) return quote(word);
  const escape = (character: string) => {
    const named = { '\n': '\\n', '\t': '\\t', '\\': '\\\\', "'": "\\'" }[character];
    if (named !== undefined || visible(character) === character) return named ?? character;
    return `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}`;
  };
  return `$'${Array.from(word, escape).join('')}'`;
}

/** For a target with no POSIX shell. Only `text` is matched: the words are for finding what resembles it. */
export function patternAsWritten(text: string): CommandPattern {
  checkCommandText(text);
  const words = roughWords(text).map((word, index) =>
    index > 0 && /^\*\*?$/.test(word) ? oneArgument : word,
  );
  const open = /\s\*\*$/.test(text);
  return { kind: 'command', text, variables: [], words: open ? words.slice(0, -1) : words, open };
}

/** A guess at the words of a command for another shell, in which `"C:\Windows\shutdown.exe"` is still shutdown. */
export function roughWords(text: string): string[] {
  return text
    .replace(/['"^`]|\.exe\b/gi, '')
    .replaceAll('\\', '/')
    .split(/[\s;&|()]+/)
    .filter(Boolean);
}

function readSteps(text: string): Step[] {
  try {
    return stepsOf(parseShell(text), readWord);
  } catch (error) {
    if (!(error instanceof NotPlain)) throw error;
    throw invalid(
      `A rule cannot hold ${error.message}.`,
      'A wildcard is * for an argument, --option=* for a value, or a last **. It is never the program. Quote what is meant literally.',
    );
  }
}

function readWord(word: Word): string {
  if (/^(\*|[\w.-]+=)?\*$/.test(word.text)) return word.text.replace('*', '\0*');
  if (word.parts?.length !== 1 || word.parts[0]?.type !== 'AnsiCQuoted') return plainValue(word);
  if (/[\0\p{Cs}]/u.test(word.value)) throw new NotPlain('a NUL or a broken character');
  return word.value;
}

const locale = /^[A-Za-z][\w.@-]{0,40}$/;

/** Variables that change only how output looks, with the values that keep them so. */
const harmless = new Map([
  ['LANG', locale],
  ['LC_ALL', locale],
  ['TZ', /^[A-Za-z][\w+-]{0,30}(\/[\w+-]{1,30}){0,2}$/],
  ['COLUMNS', /^\d{1,4}$/],
  ['NO_COLOR', /^\w{0,5}$/],
  ['SYSTEMD_COLORS', /^(0|false)$/],
  ['PAGER', /^(cat)?$/],
  ['SYSTEMD_PAGER', /^(cat)?$/],
]);

/** The variables that a rule has to name. */
export const significant = oncePer((variables: Variable[]) =>
  variables.filter(([name, value]) => !harmless.get(name)?.test(value)),
);

const printed = oncePer((variables: Variable[]) => JSON.stringify(significant(variables)));
const operandsOf = oncePer((_words: string[]) => new Map<string, boolean>());

export function matchCommand(
  pattern: CommandPattern,
  { variables, words }: Pick<Step, 'variables' | 'words'>,
): boolean {
  const fits = pattern.kubectl
    ? matchKubectl(pattern.kubectl, readKubectl(words), pattern.open)
    : matchWords(pattern.words, words, pattern.open);
  return fits && printed(variables) === printed(pattern.variables);
}

export function matchWords(wanted: string[], words: string[], open = false): boolean {
  if (open ? words.length < wanted.length : words.length !== wanted.length) return false;
  return wanted.every((one, index) => {
    const word = words[index] ?? '';
    if (!isWild(one)) return one === word;
    const start = one.slice(0, -oneArgument.length);
    const isValue = () => isOperand(word.slice(start.length));
    return word.startsWith(start) && remembered(operandsOf(words), `${index} ${start}`, isValue);
  });
}

/** kubectl obeys the last of two `-n`, so not even `**` lets a call repeat an option that the rule names. */
function matchKubectl(wanted: KubectlArguments, given: KubectlArguments | undefined, open: boolean): boolean {
  if (!given || !matchWords(wanted.rest, given.rest, open)) return false;
  // A `**` after `--` stands for another program's arguments.
  const takesMore = open && !wanted.rest.includes('--');
  return (
    (takesMore || given.options.size === wanted.options.size) &&
    [...wanted.options].every(
      ([name, values]) => !given.doubtful.has(name) && matchWords(values, given.options.get(name) ?? []),
    )
  );
}

/** True for a pattern's `*` or `name=*`. */
export const isWild = (word: string) => word.endsWith(oneArgument);

/** True if the pattern has no wildcard. */
export const isExactCommand = oncePer(({ open, words }: CommandPattern) => !open && !words.some(isWild));

/** Neither an option (`vi +cmd` takes one with a plus) nor a path that climbs. */
function isOperand(word: string): boolean {
  return /^[^+-]/.test(word) && !/(^|\/)\.\.?(\/|$)/.test(word);
}
