/**
 * The forms in which one command may meet a rule: as it is written, and with its habits seen through. Each form says
 * what is sent if it is the one that is covered.
 */
import type { Step } from '../../shell-words';
import type { LineCommand } from './line';
import { type FileRead, readFiles } from './paths';
import { pathIn } from './scope';

export interface Form {
  matched: Step;
  sent: string[];
  /** Only a built-in preset may cover it, since only those say what a program does. */
  needsBuiltIn?: boolean;
}

export interface Forms {
  /** The plainest is first, and the command as it is written is last. */
  all: Form[];
  /** The program and its arguments, less `sudo` and `timeout`. */
  inner: string[];
  /** If that is a built-in read. */
  read?: FileRead;
  /** The distinct paths of that read. */
  paths: string[];
  hasSudo: boolean;
  /** It only looks whether this path is there, as `cd`, `test` and the list of a loop do. */
  looksAt?: string;
}

export function formsOf(command: LineCommand): Forms {
  const { before, inner, hasSudo } = unwrap(command.words);
  const form = (matched: string[], sent: string[], needsBuiltIn?: boolean): Form[] =>
    (hasSudo ? [['sudo', '-n'], ['sudo']] : [[]]).map((sudo) => ({
      matched: { ...command, words: [...sudo, ...matched] },
      sent: [...before, ...sent],
      needsBuiltIn,
    }));
  const written = command.isLoopList ? [] : [{ matched: command, sent: command.words }];
  const unwrapped = before.length > 0 ? form(inner, inner) : [];

  const look = lookOf(command, inner);
  if (look) {
    const words = ['stat', look.path];
    const all = [...form(words, look.sent, true), ...unwrapped, ...written];
    const read = { words, places: [1], descends: false };
    return { all, inner, read, paths: [look.path], hasSudo, looksAt: look.path };
  }
  const [path = '', ...rest] = inner;
  // Only root can put a program in these folders.
  const program = path.replace(/^(\/usr)?\/s?bin\/(?=[\w-]+$)/, '');
  const read = readFiles(program === path ? inner : [program, ...rest], command.folder);
  const differs = read?.words.some((word, at) => word !== inner[at]);
  const resolved = read && differs ? form(read.words, [path, ...read.words.slice(1)], program !== path) : [];
  const paths = [...new Set(read?.places.map((at) => read.words[at] ?? ''))];
  return { all: [...resolved, ...unwrapped, ...written], inner, read, paths, hasSudo };
}

const duration = String.raw`\d{1,6}(\.\d{1,3})?[smh]?`;
const signal = '((SIG)?(INT|TERM|KILL)|2|9|15)';
/** `timeout` would take an option or a variable of `sudo` for the program. */
const timeoutArguments = new RegExp(
  `^((--foreground|--preserve-status|(-k\n?|--kill-after=)${duration}|(-s\n?|--signal=)${signal})\n)*${duration}\n(?!-|\\w+=)`,
);

/** Takes off one `sudo` and one `timeout`, in either order. `before` is how they are sent. */
function unwrap(words: string[]) {
  const before: string[] = [];
  let inner = words;
  for (;;) {
    const length = before.includes(inner[0] ?? '') ? 0 : lengthOfWrapper(inner);
    if (length === 0 || length === inner.length) return { before, inner, hasSudo: before.includes('sudo') };
    // Without --foreground, timeout leaves the session's process group, and the end of a grant could not stop it.
    const flag = inner[0] === 'sudo' ? '-n' : '--foreground';
    before.push(inner[0] ?? '', flag, ...inner.slice(1, length).filter((word) => word !== flag));
    inner = inner.slice(length);
  }
}

/** How many words come before the command that it runs. Zero for any other program. */
function lengthOfWrapper(words: string[]): number {
  if (words[0] === 'sudo') return words[1] === '-n' ? 2 : 1;
  if (words[0] !== 'timeout') return 0;
  const text = words.slice(1, 10).map((word) => `${word.replaceAll('\n', ' ')}\n`);
  const [own] = timeoutArguments.exec(text.join('')) ?? [];
  if (own === undefined) return 0;
  const length = own.split('\n').length;
  // sudo cannot pass a KILL on, so its command would go on as root after the call had ended.
  return words[length] === 'sudo' && /^(-k|--kill)|KILL|(-s\n?|--signal=)9/m.test(own) ? 0 : length;
}

/** These tell no more of a path than `stat` does. */
function lookOf({ words, folder, isLoopList }: LineCommand, inner: string[]) {
  const [program, ...rest] =
    inner[0] === '[' && inner.at(-1) === ']' ? ['test', ...inner.slice(1, -1)] : inner;
  const [flags, last = ''] = [rest.slice(0, -1), rest.at(-1)];
  const isLook =
    program === 'test'
      ? /^(!\0)?-[defhLrsSwx]$/.test(flags.join('\0'))
      : flags.length === 0 && (isLoopList ?? words[0] === 'cd');
  const path = isLook ? pathIn(folder, last) : undefined;
  return path !== undefined ? { path, sent: [program ?? '', ...flags, path] } : undefined;
}
