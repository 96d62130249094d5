import { posix } from 'node:path';
import { oncePer } from '../../../core/rules/lookup';
import { hasCommonOptions, spellingsOf } from './kubectl-options';
import { isWild, oneArgument, type CommandPattern } from './pattern';

/** Programs that run a command given in their arguments. */
const launchers = new Set(
  `ash bash builtin busybox chroot chrt command dash doas env eval exec find fish flock ionice ksh ltrace nice nohup
   nsenter parallel pkexec runuser script setpriv setsid sg sh ssh stdbuf strace su sudo systemd-run taskset time
   timeout unshare watch xargs zsh`.split(/\s+/),
);

export const programOf = (word: string) => posix.basename(word).toLowerCase();

/** Every word that a shell could find in the text, whatever its quoting. */
function looseWords(text: string): string[] {
  return text
    .replace(/['"\\]/g, '')
    .split(/[\s;&|()<>`{}$]+/)
    .filter(Boolean);
}

/** Words in which any could be the program. Places are counted in words. */
export interface Mentions {
  firstAsProgram: Map<string, number>;
  lastAsArgument: Map<string, number>;
}

export function mentionsIn(texts: string[]): Mentions {
  const mentions: Mentions = { firstAsProgram: new Map(), lastAsArgument: new Map() };
  for (const [place, word] of texts.flatMap(looseWords).entries()) {
    const program = programOf(word.replace(/^-[\w-]+=|^-[cS]/, ''));
    if (!mentions.firstAsProgram.has(program)) mentions.firstAsProgram.set(program, place);
    for (const piece of readingsOf(word)) mentions.lastAsArgument.set(piece, place);
  }
  return mentions;
}

/** True if the words may run another program than their first. */
export function launches(words: string[]): boolean {
  return launchers.has(programOf(words[0] ?? '')) || words.includes('exec') || words.includes('run');
}

const givenBy = oncePer((words: string[]) => ({
  program: programOf(words[0] ?? ''),
  pieces: new Set(words.slice(1).flatMap(readingsOf)),
  launched: launches(words) ? mentionsIn(words) : undefined,
}));

const wantedBy = oncePer(({ words: [program = '', ...rest] }: CommandPattern) => {
  const isRespelled = [program, ...rest].some((word) => hasCommonOptions(programOf(word)));
  /** Each with the spellings that it may have. */
  const distinctPieces = (words: string[]) =>
    [...new Set(words.flatMap(piecesOf))]
      .filter((piece) => !isWild(piece))
      .map((piece) => (isRespelled ? spellingsOf(piece) : [piece]));
  return {
    program: programOf(program),
    pieces: distinctPieces(rest),
    loosePieces: distinctPieces(rest.flatMap(looseWords)),
  };
});

/**
 * True if the words might run what the pattern names: the program by any path or behind a launcher, with
 * the pattern's arguments among its own in any order. This is how marks that restrict match.
 */
export function resemblesCommand(pattern: CommandPattern, words: string[]): boolean {
  const [wanted, given] = [wantedBy(pattern), givenBy(words)];
  if (given.launched && mentionsCommand(pattern, given.launched)) return true;
  return (
    given.program === wanted.program &&
    wanted.pieces.every((spellings) => spellings.some((piece) => given.pieces.has(piece)))
  );
}

/** `ls` and `ls *` name no argument to look for, so they would resemble every use of their program. */
export const hasOtherSpellings = oncePer(
  ({ open, words }: CommandPattern) => open || words.slice(1).some((word) => word !== oneArgument),
);

/** As `resemblesCommand`, where any word could be the program. */
export function mentionsCommand(pattern: CommandPattern, mentions: Mentions): boolean {
  const { program, loosePieces } = wantedBy(pattern);
  const start = mentions.firstAsProgram.get(program);
  return (
    start !== undefined &&
    loosePieces.every((spellings) =>
      spellings.some((piece) => (mentions.lastAsArgument.get(piece) ?? 0) > start),
    )
  );
}

const readingsOf = (word: string) => [...piecesOf(word), ...attachedValues(word)];

/** `-rf` is `-r` and `-f`, and `--unit=api` is `--unit` and `api`. */
function piecesOf(word: string): string[] {
  if (/^-[A-Za-z]+$/.test(word)) return Array.from(word.slice(1), (letter) => `-${letter}`);
  const pieces = word.startsWith('-') ? word.split('=') : [word];
  return pieces.map(plainName);
}

/** `-nkube-system` may be `-n kube-system`, and kubectl reads `secret/db,pod/x` as several names. */
function attachedValues(word: string): string[] {
  if (/^-[A-Za-z]./.test(word)) return [word.slice(0, 2), plainName(word.slice(2))];
  return word.startsWith('/') ? [] : word.split(/[,/]/).map(plainName);
}

function plainName(word: string): string {
  if (word.startsWith('-')) return word;
  const name = word.includes('/') ? posix.normalize(word).replace(/(?<=.)\/$/, '') : word;
  return name.toLowerCase().replace(/\.service$/, '');
}

/** True if the pattern leaves it to the agent what a launcher runs. */
export function runsCommands({ words, open }: CommandPattern, stdin: boolean): boolean {
  const named = words.filter((word) => word !== oneArgument && !word.startsWith('-'));
  const isLauncher = launchers.has(programOf(named.at(-1) ?? '')) || words.includes('exec');
  return isLauncher && (open || stdin || words.some(isWild));
}
