/** What a refusal says of a command that uses a habit. */
import { quoted } from '../../../core/rules/catalog';
import { orNothing } from '../../../protocol/errors';
import { bindPreset } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { fileRead } from '../presets/text';
import { triage } from '../presets/triage';
import { exactAction } from '../rules/pattern';
import { isHeading } from './builtins';
import { fixedFolderOf, isOpen, shown } from './globs';
import type { Usage } from './usage';

/** One command of a call, in the plainest words that a rule could name. */
export interface CallStep extends Step {
  /** What its habit asks of a rule, where the nearest rule has no objection of its own. */
  obstacle?: string;
  /** It is a `cd` or a heading that needs a rule only because of a later command. */
  isForLaterCommand?: boolean;
  /** An ACTION that covers it. */
  action?: () => string | undefined;
}

export function stepOf(usage: Usage): CallStep {
  const { command, forms, hasOpenWords } = usage;
  const { joint, variables, mergesErrors } = command;
  const named = forms.all.find(({ needsBuiltIn }) => !needsBuiltIn)?.matched ?? command;
  // Only a built-in preset covers `/usr/bin/ss` as `ss`: the hint is about that, and the suggestion keeps the path.
  const { words } = (forms.looksAt === undefined ? forms.all[0]?.matched : undefined) ?? named;
  const obstacle = obstacleOf(usage);
  return {
    joint,
    variables,
    mergesErrors,
    words: hasOpenWords ? words.map(shown) : words,
    ...(obstacle && { obstacle }),
    isForLaterCommand: usage.movesOthers || (isHeading(command) && command.feeds.length > 0),
    action: () => (hasOpenWords ? presetFor(usage) : exactAction(named)),
  };
}

function obstacleOf({ command, forms, hasOpenWords, movesOthers, movesSudo }: Usage): string | undefined {
  const [program] = forms.inner;
  if (movesOthers)
    return 'the folder could change what a later command does, so the cd needs a rule of its own. Or leave it out';
  if (forms.looksAt !== undefined) {
    const sudo = movesSudo || forms.hasSudo ? ', with sudo=yes' : '';
    return `${quoted(shown(forms.looksAt))} must be in the folder= of a @file-read or @triage rule${sudo}`;
  }
  if (program === 'cd') return 'give it one absolute path, with no . or .. in it';
  if (isHeading(command)) {
    return command.feeds.length > 0
      ? 'piped into a program, its text is input, which needs a rule'
      : 'it needs no rule only beside a command that has one';
  }
  if (hasOpenWords)
    return 'a pattern must lie in a granted folder, and stand where the program takes any number of files. Quote it if it is meant literally';
  if (program === 'printf') return 'with no rule, its format may hold only %s, %d for numbers, \\n and \\t';
  if (program === 'set') return 'with no rule, it may set only -e, -u, -x and -o pipefail';
  if (program === 'test' || program === '[')
    return 'it may test one absolute path in a granted folder, as in -f PATH';
  if (program === 'timeout')
    return 'write it as timeout SECONDS COMMAND, with no option, and only the command needs a rule';
  if (/^(ba)?sh$/.test(program ?? ''))
    return 'send the commands themselves, each with its own sudo if it needs one';
  return undefined;
}

/** No rule can name a glob, but a preset can name its folder. */
function presetFor(usage: Usage): string | undefined {
  const { paths, hasSudo } = usage.forms;
  const folders = [...new Set(paths.map((path) => (isOpen(path) ? fixedFolderOf(path) : path)))];
  const settings = [`folder=${folders.join(',')}`, ...(hasSudo ? ['sudo=yes'] : [])];
  return [fileRead, triage]
    .map((preset) => orNothing(() => bindPreset(preset, settings)))
    .find((bound) => bound && usage.formFor(bound))?.text;
}
