import { invalid } from '../../../protocol/errors';
import { oncePer, remembered } from '../../../core/rules/lookup';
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

/** No word of a command can hold a NUL, so these stand for the wildcards alone. */
export const oneArgument = '\0*';
const anyArguments = '\0**';

/** The ACTION of a rule for one command. */
export interface CommandPattern {
  kind: 'command';
  text: string;
  variables: Variable[];
  /** The program, then each argument or `oneArgument`. */
  words: string[];
  /** A last `**`, which is not in `words`. */
  open: boolean;
}

export type SshPattern = CommandPattern | BoundPreset;

export function parseCommandPattern(text: string): CommandPattern {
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
  const [program = '', ...rest] = step.words;
  const spelled = rest.map((word) => (word.startsWith('\0') ? word.slice(1) : quote(word)));
  return {
    kind: 'command',
    text: [...printVariables(step.variables), quoteProgram(program), ...spelled].join(' '),
    variables: significant(step.variables),
    words,
    open,
  };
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
    return stepsOf(parseShell(text), (word) =>
      /^\*\*?$/.test(word.text) ? `\0${word.text}` : plainValue(word),
    );
  } catch (error) {
    if (!(error instanceof NotPlain)) throw error;
    throw invalid(
      `A rule cannot hold ${error.message}.`,
      'A wildcard is a whole argument, * or a last **, and never the program. Quote what is meant literally.',
    );
  }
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
const operandsOf = oncePer((_words: string[]) => new Map<number, boolean>());

export function matchCommand(
  pattern: CommandPattern,
  { variables, words }: Pick<Step, 'variables' | 'words'>,
): boolean {
  const fits = pattern.open ? words.length >= pattern.words.length : words.length === pattern.words.length;
  return (
    fits &&
    pattern.words.every((wanted, index) => {
      const word = words[index] ?? '';
      return wanted === oneArgument
        ? remembered(operandsOf(words), index, () => isOperand(word))
        : wanted === word;
    }) &&
    printed(variables) === printed(pattern.variables)
  );
}

/** True if the pattern has no wildcard. */
export const isExactCommand = oncePer(
  ({ open, words }: CommandPattern) => !open && !words.includes(oneArgument),
);

/** Neither an option (`vi +cmd` takes one with a plus) nor a path that climbs. */
function isOperand(word: string): boolean {
  return /^[^+-]/.test(word) && !/(^|\/)\.\.?(\/|$)/.test(word);
}
