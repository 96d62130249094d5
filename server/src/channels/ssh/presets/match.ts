import { posix } from 'node:path';
import type { PresetCommand } from '../../../protocol/preset';
import { oncePer, remembered } from '../../../core/rules/lookup';
import { significant } from '../rules/pattern';
import { launches } from '../rules/resemble';
import type { Step } from '../../shell-words';
import type { BoundPreset } from '../../preset-settings';
import { type Objection, Reading } from './reading';

type Command = Pick<Step, 'variables' | 'words'>;

export function matchPreset(bound: BoundPreset, step: Command): boolean {
  const readings = readingsOf(bound, step);
  return readings.some((reading) => reading.fits(bound)) && prefixObjection(bound, step) === undefined;
}

/**
 * True if the step may do what the preset covers, among other things or in another spelling. For
 * `folder=/var/secrets`, so do `cat /var/log/a /var/secrets/b`, `env cat -A /var//secrets/b` and `grep -r key /var`.
 */
export function resemblesPreset(bound: BoundPreset, { words }: Command): boolean {
  return (bound.preset.commands ?? []).some((command) =>
    remembered(looseReadings(words), command, () => readLoosely(command, words))?.mayReach(bound),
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
  if (readings.some((reading) => reading.fits(bound))) return prefixObjection(bound, step);
  return readings
    .reduce((best, next) => (next.wordsLeft(bound) < best.wordsLeft(bound) ? next : best))
    .objection(bound);
}

/** What comes before the program: variables and sudo. */
function prefixObjection(bound: BoundPreset, { variables, words }: Command): Objection {
  if (words[0] === 'sudo') {
    if (!bound.sudo) return bound.preset.sudo ? 'sudo needs sudo=yes in the rule' : 'sudo is not permitted';
    if (words[1] !== '-n') return 'sudo needs -n';
  }
  const [variable] = significant(variables);
  return variable && `the variable ${variable[0]} is not permitted`;
}

const knownReadings = oncePer((_words: string[]) => new Map<PresetCommand, Reading>());

/** Rules that name the same preset share these. */
export function readingsOf({ preset }: BoundPreset, { words }: Command): Reading[] {
  const start = words[0] === 'sudo' ? (words[1] === '-n' ? 2 : 1) : 0;
  return (preset.commands ?? [])
    .filter(({ program }) => program === words[start])
    .map((command) =>
      remembered(knownReadings(words), command, () => new Reading(command, words.slice(start + 1))),
    );
}
