import { posix } from 'node:path';
import type { PresetArguments, PresetCommand, PresetValue } from '../../../protocol/preset';
import { quoted } from '../../../core/rules/catalog';
import { oncePer, remembered } from '../../../core/rules/lookup';
import { significant } from '../rules/pattern';
import { launches } from '../rules/resemble';
import type { Step } from '../../shell-words';
import type { BoundPreset } from '../../preset-settings';
import { accepts, describeValue, GivenTexts, setsBound } from './values';

interface Flag {
  /** Every spelling, as the preset lists them. */
  names: string;
  value?: PresetValue;
}

/** Flags and options by each of their spellings. */
export const flagsOf = oncePer((list: PresetArguments): Map<string, Flag> => {
  const flags: Flag[] = [
    ...(list.flags ?? []).map((names) => ({ names })),
    ...Object.entries(list.options ?? {}).map(([names, value]) => ({ names, value })),
  ];
  return new Map(flags.flatMap((flag) => flag.names.split(' ').map((name) => [name, flag] as const)));
});

type Command = Pick<Step, 'variables' | 'words'>;
type Objection = string | undefined;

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
  const [first] = readingsOf(bound, step);
  if (!first || matchPreset(bound, step)) return undefined;
  return prefixObjection(bound, step) ?? first.objection(bound);
}

/** What comes before the program: variables and sudo. */
function prefixObjection(bound: BoundPreset, { variables, words }: Command): Objection {
  if (words[0] === 'sudo' && !(bound.sudo && words[1] === '-n'))
    return bound.sudo ? 'sudo needs -n' : 'sudo is not permitted';
  const [variable] = significant(variables);
  return variable && `the variable ${variable[0]} is not permitted`;
}

const knownReadings = oncePer((_words: string[]) => new Map<PresetCommand, Reading>());

/** Rules that name the same preset share these. */
function readingsOf({ preset }: BoundPreset, { words }: Command): Reading[] {
  const start = words[0] === 'sudo' ? (words[1] === '-n' ? 2 : 1) : 0;
  return (preset.commands ?? [])
    .filter(({ program }) => program === words[start])
    .map((command) =>
      remembered(knownReadings(words), command, () => new Reading(command, words.slice(start + 1))),
    );
}

/** A word that is an option's value or an operand. Whether it is permitted may depend on a rule's settings. */
interface Given {
  /** The option's name. An operand has none. */
  option?: string;
  value: PresetValue;
  /** Absent if the command ends before it. */
  text?: string;
}

/** Arguments read the way the program will read them, up to the first that the preset does not list. */
class Reading {
  private readonly queue: string[];
  private readonly seen = new Set<Flag>();
  private readonly operandWords: string[] = [];
  private readonly options: Given[] = [];
  private readonly operands: Given[] = [];
  private readonly unlisted: Objection;
  private readonly badOperands: Objection;
  private readonly textsByValue: GivenTexts[];
  /** It reads all that is below the folders that it names. */
  private readonly descends: boolean;
  private verbWords = '';
  private verb: PresetArguments | undefined;

  constructor(
    private readonly command: PresetCommand,
    words: string[],
    { skipsUnlistedFlags = false } = {},
  ) {
    this.queue = words.toReversed();
    this.unlisted = this.readAll(skipsUnlistedFlags);
    this.descends =
      command.program === 'du' ||
      [...this.seen].some(({ names }) => names.includes('--recursive')) ||
      words.some((word) => /^-[A-Za-z]*R|^--[a-z-]*recursive$/.test(word));
    this.badOperands = this.readOperands();
    const texts = new Map<PresetValue, (string | undefined)[]>();
    for (const { value, text } of [...this.options, ...this.operands])
      remembered(texts, value, () => []).push(text);
    this.textsByValue = Array.from(texts, ([value, given]) => new GivenTexts(value, given));
  }

  fits(bound: BoundPreset): boolean {
    const objection = this.unlisted ?? this.badOperands ?? this.missingOption(bound);
    return objection === undefined && this.textsByValue.every((texts) => texts.areAccepted(bound));
  }

  /** An option that a setting would require may be missing: `journalctl` with no `--unit` reads every unit. */
  mayReach(bound: BoundPreset): boolean {
    const objection =
      this.unlisted ?? this.badOperands ?? this.missingOption({ ...bound, values: new Map() });
    return (
      objection === undefined && this.textsByValue.every((texts) => texts.mayReach(bound, this.descends))
    );
  }

  objection(bound: BoundPreset): Objection {
    const refusedAmong = (list: Given[]) => {
      const given = list.find(({ value, text }) => text === undefined || !accepts(value, text, bound));
      return (
        given && `${given.option ?? quoted(given.text ?? '')} must be ${describeValue(given.value, bound)}`
      );
    };
    return (
      refusedAmong(this.options) ??
      this.unlisted ??
      this.missingOption(bound) ??
      refusedAmong(this.operands) ??
      this.badOperands
    );
  }

  private readAll(skipsUnlistedFlags: boolean): Objection {
    for (let word = this.queue.pop(); word !== undefined; word = this.queue.pop()) {
      const objection = this.read(word);
      if (objection && !(skipsUnlistedFlags && word.startsWith('-'))) return objection;
    }
    return this.wantsVerb() ? this.listVerbs() : undefined;
  }

  private read(word: string): Objection {
    if (word === '--' && !this.wantsVerb()) this.operandWords.push(...this.queue.splice(0).reverse());
    else if (word.startsWith('--')) return this.readLong(word);
    else if (/^-./s.test(word)) return this.readShort(word);
    else if (this.wantsVerb()) return this.readVerb(word);
    else this.operandWords.push(word);
    return undefined;
  }

  private wantsVerb(): boolean {
    return this.command.verbs !== undefined && !this.verb;
  }

  private listVerbs(): string {
    const names = this.command.verbs?.flatMap((verb) => verb.names) ?? [];
    return `the verb must be one of ${names.join(', ')}`;
  }

  private readVerb(word: string): Objection {
    const verbs = this.command.verbs ?? [];
    const spoken = this.verbWords + word;
    this.verbWords = `${spoken} `;
    if (/\s/.test(word)) return this.listVerbs();
    this.verb = verbs.find(({ names }) => names.includes(spoken));
    const begun = verbs.some(({ names }) => names.some((name) => name.startsWith(this.verbWords)));
    return this.verb || begun ? undefined : this.listVerbs();
  }

  private flag(name: string): Flag | undefined {
    const flag = (this.verb && flagsOf(this.verb).get(name)) ?? flagsOf(this.command).get(name);
    if (flag) this.seen.add(flag);
    return flag;
  }

  private readLong(word: string): Objection {
    const [, name = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    // A flag whose value is optional is listed whole: `--color=never`.
    if (attached !== undefined && this.flag(word)) return undefined;
    const flag = this.flag(name);
    if (flag?.value !== undefined) return this.readValue(name, flag.value, attached);
    const switched = attached === undefined || (this.command.style === 'go' && attached === 'true');
    return flag && switched ? undefined : `${quoted(name)} is not a permitted flag`;
  }

  private readShort(word: string): Objection {
    if (/^-\d+$/.test(word) && this.flag('-NUM')) return undefined;
    for (let index = 1; index < word.length; index++) {
      const name = `-${word.charAt(index)}`;
      const flag = this.flag(name);
      if (!flag) return `${quoted(name)} is not a permitted flag`;
      if (flag.value === undefined) continue;
      const rest = word.slice(index + 1);
      const attached = this.command.style === 'go' ? rest.replace(/^=(?=.)/s, '') : rest;
      return this.readValue(name, flag.value, attached || undefined);
    }
    return undefined;
  }

  private readValue(option: string, value: PresetValue, attached: string | undefined): Objection {
    this.options.push({ option, value, text: attached ?? this.queue.pop() });
    return undefined;
  }

  private readOperands(): Objection {
    const { first, each, min = 0, max = Infinity } = this.verb?.operands ?? this.command.operands ?? {};
    for (const [index, text] of this.operandWords.entries()) {
      const value = index === 0 ? (first ?? each) : each;
      if (value === undefined || index >= max || text.startsWith('-')) {
        return `the operand ${quoted(text)} is not permitted`;
      }
      this.operands.push({ value, text });
    }
    return this.operandWords.length < min ? 'an operand is missing' : undefined;
  }

  private missingOption(bound: BoundPreset): Objection {
    for (const list of this.verb ? [this.command, this.verb] : [this.command]) {
      for (const name of list.required ?? []) {
        const flag = flagsOf(list).get(name);
        if (flag && this.seen.has(flag)) continue;
        if (flag?.value === undefined) return `${name} is required`;
        if (setsBound(flag.value, bound)) {
          return `${name} is required, and must be ${describeValue(flag.value, bound)}`;
        }
      }
    }
    return undefined;
  }
}
