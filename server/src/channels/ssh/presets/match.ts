import { posix } from 'node:path';
import type { Preset, PresetCommand } from '../../../protocol/preset';
import { oncePer, remembered } from '../../../core/rules/lookup';
import { significant } from '../rules/pattern';
import { launches } from '../rules/resemble';
import type { Step } from '../../shell-words';
import type { BoundPreset } from '../../preset-settings';
import { mayReadTheSame } from './other-spellings';
import { type Objection, Reading } from './reading';

type Command = Pick<Step, 'variables' | 'words'>;

export function matchPreset(bound: BoundPreset, step: Command): boolean {
  return readingsOf(bound, step).some(
    (reading) => reading.fits(bound) && prefixObjection(bound, step, reading) === undefined,
  );
}

/**
 * True if the step may do what the preset covers, among other things or in another spelling. For
 * `folder=/var/secrets`, so do `cat /var/log/a /var/secrets/b`, `env cat -A /var//secrets/b` and `grep -r key /var`.
 */
export function resemblesPreset(bound: BoundPreset, { words }: Command): boolean {
  const read = (command: PresetCommand) =>
    remembered(looseReadings(words), command, () => readLoosely(command, words));
  return (
    (bound.preset.commands ?? []).some((command) => read(command)?.mayReach(bound)) ||
    mayReadTheSame(bound, read)
  );
}

const looseReadings = oncePer((_words: string[]) => new Map<PresetCommand, Reading | undefined>());

function readLoosely(command: PresetCommand, words: string[]): Reading | undefined {
  const programs = launches(words) ? words : words.slice(0, 1);
  const start = programs.findIndex((word) => posix.basename(word) === posix.basename(command.program));
  if (start < 0) return undefined;
  const rest = words.slice(start + 1).map((word) => (word.startsWith('/') ? posix.normalize(word) : word));
  return new Reading(command, rest, { skipsUnlistedFlags: true });
}

export function knowsProgram(bound: BoundPreset, step: Command): boolean {
  return readingsOf(bound, step).length > 0;
}

/** Why the preset does not cover a step whose program it knows. It reads every argument, so ask one rule only. */
export function presetObjection(bound: BoundPreset, step: Command): Objection {
  const readings = readingsOf(bound, step);
  if (readings.length === 0) return undefined;
  // Mending what comes before the program would not help while the command itself is refused.
  const fitting = readings.filter((reading) => reading.fits(bound));
  const objections = fitting.map((reading) => prefixObjection(bound, step, reading));
  if (fitting.length > 0) return objections.includes(undefined) ? undefined : objections[0];
  return readings
    .reduce((best, next) => (next.wordsLeft(bound) < best.wordsLeft(bound) ? next : best))
    .objection(bound);
}

/** What comes before the program: variables and sudo. */
function prefixObjection(bound: BoundPreset, { variables, words }: Command, { command }: Reading): Objection {
  if (words[0] === 'sudo') {
    if (command.sudo === false) return 'in this form it is permitted only without sudo';
    if (!bound.sudo) return bound.preset.sudo ? 'sudo needs sudo=yes in the rule' : 'sudo is not permitted';
    if (words[1] !== '-n') return 'sudo needs -n';
  }
  const [variable] = significant(variables);
  return variable && `the variable ${variable[0]} is not permitted`;
}

const knownReadings = oncePer((_words: string[]) => new Map<PresetCommand, Reading>());

const byProgram = oncePer(({ commands = [] }: Preset) => {
  const entries = new Map<string, PresetCommand[]>();
  for (const command of commands) remembered(entries, command.program, () => []).push(command);
  return entries;
});

/** Rules that name the same preset share these. */
export function readingsOf({ preset }: BoundPreset, { words }: Command): Reading[] {
  const start = words[0] === 'sudo' ? (words[1] === '-n' ? 2 : 1) : 0;
  return (byProgram(preset).get(words[start] ?? '') ?? []).map((command) =>
    remembered(knownReadings(words), command, () => new Reading(command, words.slice(start + 1))),
  );
}
