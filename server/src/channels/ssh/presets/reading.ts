/** How a command's arguments are read against one entry of a preset. */
import type { PresetArguments, PresetCommand, PresetValue } from '../../../protocol/preset';
import { quoted } from '../../../core/rules/catalog';
import { oncePer, remembered } from '../../../core/rules/lookup';
import { bindPreset, type BoundPreset, exceptionFor, isPlainPath, parametersOf } from '../../preset-settings';
import { accepts, choicesOf, describeValue, GivenTexts, setsBound } from './values';

export type Objection = string | undefined;

interface Flag {
  /** Every spelling, as the preset lists them. */
  names: string;
  value?: PresetValue;
  mayLackValue?: boolean;
}

/** Flags and options by each of their spellings. */
export const flagsOf = oncePer((list: PresetArguments): Map<string, Flag> => {
  const flags: Flag[] = [
    ...(list.flags ?? []).map((names) => ({ names })),
    ...Object.entries(list.options ?? {}).map(([names, value]) => ({ names, value })),
    ...Object.entries(list.optional ?? {}).map(([names, value]) => ({ names, value, mayLackValue: true })),
  ];
  return new Map(flags.flatMap((flag) => flag.names.split(' ').map((name) => [name, flag] as const)));
});

/** A word that is an option's value or an operand. Whether it is permitted may depend on a rule's settings. */
interface Given {
  /** The option's name. An operand has none. */
  option?: string;
  value: PresetValue;
  /** Absent if the command ends before it. */
  text?: string;
  /** How many words follow it. */
  left: number;
  /** It is a word of its own, unlike the value in `--file=a`. */
  standsAlone: boolean;
  /** It is an operand, and any number of others could stand in its place. */
  repeats?: boolean;
}

/** Given a folder, these read what is in it with no flag to say so. */
const enterFolders = new Set('diff docker docker-compose du find journalctl rg sar tree'.split(' '));

/** Arguments read the way the program will read them, up to the first that the preset does not list. */
export class Reading {
  private readonly queue: string[];
  private readonly seen = new Set<Flag>();
  private readonly operandWords: { text: string; left: number }[] = [];
  private readonly options: Given[] = [];
  private readonly operands: Given[] = [];
  private readonly unlisted: Objection;
  private readonly badOperands: Objection;
  private readonly textsByValue: GivenTexts[];
  /** It reads all that is below the folders that it names. */
  readonly descends: boolean;
  private verbWords = '';
  private verb: PresetArguments | undefined;

  constructor(
    readonly command: PresetCommand,
    words: string[],
    { skipsUnlistedFlags = false } = {},
  ) {
    this.queue = words.toReversed();
    this.unlisted = this.readAll(skipsUnlistedFlags);
    this.descends =
      enterFolders.has(command.program) ||
      [...this.seen].some(({ names }) => names.includes('--recursive')) ||
      words.some((word) => /^-[A-Za-z]*R|^--[a-z-]*recursive$/.test(word));
    this.badOperands = this.readOperands();
    const texts = new Map<PresetValue, (string | undefined)[]>();
    for (const { value, text } of [...this.options, ...this.operands])
      remembered(texts, value, () => []).push(text);
    this.textsByValue = Array.from(texts, ([value, given]) => new GivenTexts(value, given));
  }

  /** Such as `rollout status`. Empty until a whole verb is read. */
  get verbName(): string {
    return this.verb ? this.verbWords.trim() : '';
  }

  get operandTexts(): string[] {
    return this.operandWords.map(({ text }) => text);
  }

  /** True if the flag is there in any of its spellings. */
  has(name: string): boolean {
    return [...this.seen].some(({ names }) => names.split(' ').includes(name));
  }

  /** What the options with these spellings are given. */
  valuesOf(...names: string[]): string[] {
    return this.options.flatMap(({ option = '', text }) => (names.includes(option) ? (text ?? []) : []));
  }

  fits(bound: BoundPreset): boolean {
    const objection = this.unlisted ?? this.badOperands ?? this.missingOption(bound);
    return objection === undefined && this.textsByValue.every((texts) => texts.areAccepted(bound));
  }

  /** The places, among a command's `count` words, of those that a folder bounds. Each tells whether it `repeats`. */
  paths({ preset }: BoundPreset, count: number): Map<number, boolean> {
    const isFolder = (choice: string) =>
      choice.startsWith('$') && preset.parameters?.[choice.slice(1)]?.kind === 'folder';
    const paths = [...this.options, ...this.operands].filter(
      ({ value, text, standsAlone }) => standsAlone && text !== undefined && choicesOf(value).some(isFolder),
    );
    return new Map(paths.map(({ left, repeats = false }) => [count - 1 - left, repeats]));
  }

  /** An option that a setting would require may be missing: `journalctl` with no `--unit` reads every unit. */
  mayReach(bound: BoundPreset): boolean {
    const objection =
      this.unlisted ?? this.badOperands ?? this.missingOption({ ...bound, values: new Map() });
    return (
      objection === undefined && this.textsByValue.every((texts) => texts.mayReach(bound, this.descends))
    );
  }

  /** What is there and refused comes before what is missing, since adding that would not help. */
  objection(bound: BoundPreset): Objection {
    const refusedAmong = (list: Given[]) => {
      const given = firstRefused(list, bound);
      return given && objectionTo(given, bound);
    };
    return (
      this.unlisted ??
      refusedAmong(this.operands) ??
      this.badOperands ??
      refusedAmong(this.options) ??
      this.missingOption(bound)
    );
  }

  /** How many words follow the first that is refused. Of a program's entries, the one with fewest is the one meant. */
  wordsLeft(bound: BoundPreset): number {
    if (this.wantsFixedFlag()) return Infinity;
    const refused = [
      firstRefused(this.options, bound),
      firstRefused(this.operands, bound),
      this.operandWords[this.operands.length],
    ];
    return Math.max(this.unlisted ? this.queue.length : -1, ...refused.map((word) => word?.left ?? -1));
  }

  private readAll(skipsUnlistedFlags: boolean): Objection {
    for (let word = this.queue.pop(); word !== undefined; word = this.queue.pop()) {
      const objection = this.read(word);
      if (objection && !(skipsUnlistedFlags && word.startsWith('-'))) return objection;
    }
    return this.wantsVerb() ? `the verb must be one of ${this.listVerbs()}` : undefined;
  }

  private read(word: string): Objection {
    if (this.command.style === 'posix' && this.operandWords.length > 0) {
      this.readOperand(word);
      return undefined;
    }
    if (this.readPhrase(word)) return undefined;
    if (this.command.style === 'words') return this.readWhole(word);
    if (word === '--' && !this.wantsVerb()) {
      for (let text = this.queue.pop(); text !== undefined; text = this.queue.pop()) this.readOperand(text);
      return undefined;
    }
    if (word.startsWith('--')) return this.readLong(word);
    return /^-./s.test(word) ? this.readShort(word) : this.readWhole(word);
  }

  private readPhrase(word: string): boolean {
    const phrase = this.command.phrases?.find((values) =>
      values.every((value, index) => acceptsAlways(value, index === 0 ? word : this.queue.at(-index))),
    );
    if (phrase) this.queue.length -= phrase.length - 1;
    return phrase !== undefined;
  }

  /** A verb, an operand, or a flag that is listed just as it is written, such as `-name` or `+D`. */
  private readWhole(word: string): Objection {
    const flag = this.flag(word);
    if (flag) return flag.value === undefined ? undefined : this.readValue(word, flag, flag.value);
    if (this.wantsVerb()) return this.readVerb(word);
    if (/^-./s.test(word)) return `${quoted(word)} is not a permitted flag`;
    this.readOperand(word);
    return undefined;
  }

  private readOperand(text: string): void {
    this.operandWords.push({ text, left: this.queue.length });
  }

  private wantsVerb(): boolean {
    return this.command.verbs !== undefined && !this.verb;
  }

  /** The entry is only for the likes of `--version`, and the command has none of them. */
  private wantsFixedFlag(): boolean {
    const names = this.command.verbs?.flatMap((verb) => verb.names) ?? [];
    return this.wantsVerb() && names.every((name) => name.startsWith('-'));
  }

  /** Those that go on from the words read so far. */
  private listVerbs(): string {
    const names = (this.command.verbs ?? []).flatMap((verb) => verb.names);
    const next = names
      .filter((name) => name.startsWith(this.verbWords))
      .map((name) => this.verbWords + (name.slice(this.verbWords.length).split(' ')[0] ?? ''));
    return [...new Set(next)].join(', ');
  }

  private readVerb(word: string): Objection {
    const verbs = this.command.verbs ?? [];
    const spoken = this.verbWords + word;
    const isOneWord = !/\s/.test(word);
    this.verb = verbs.find(({ names }) => isOneWord && names.includes(spoken));
    const begun = verbs.some(({ names }) => isOneWord && names.some((name) => name.startsWith(`${spoken} `)));
    if (!this.verb && !begun) {
      if (this.wantsFixedFlag()) return `it may only have ${this.listVerbs()}`;
      return `the verb ${quoted(spoken)} is not one of ${this.listVerbs()}`;
    }
    this.verbWords = `${spoken} `;
    return undefined;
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
    if (flag?.value !== undefined) return this.readValue(name, flag, flag.value, attached);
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
      return this.readValue(name, flag, flag.value, attached || undefined);
    }
    return undefined;
  }

  private readValue(option: string, flag: Flag, value: PresetValue, attached?: string): Objection {
    if (flag.mayLackValue && attached === undefined && !acceptsAlways(value, this.queue.at(-1)))
      return undefined;
    const text = attached ?? this.queue.pop();
    this.options.push({ option, value, text, left: this.queue.length, standsAlone: attached === undefined });
    return undefined;
  }

  private readOperands(): Objection {
    const { first, each, min = 0, max = Infinity } = this.verb?.operands ?? this.command.operands ?? {};
    for (const [index, { text, left }] of this.operandWords.entries()) {
      const value = index === 0 ? (first ?? each) : each;
      if (value === undefined || index >= max || text.startsWith('-')) {
        return `the operand ${quoted(text)} is not permitted`;
      }
      const repeats = max === Infinity && (index > 0 || first === undefined);
      this.operands.push({ value, text, left, standsAlone: true, repeats });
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

function firstRefused(list: Given[], bound: BoundPreset): Given | undefined {
  return list.find(({ value, text }) => text === undefined || !accepts(value, text, bound));
}

function objectionTo({ option, value, text = '' }: Given, bound: BoundPreset): string {
  const subject = option ?? quoted(text);
  const choices = choicesOf(value);
  const isLeftOut = parametersOf(bound.preset).some(
    ([name, parameter]) => choices.includes(`$${name}`) && exceptionFor(parameter, text),
  );
  if (isLeftOut && isPlainPath(text)) return `${subject} may hold a secret, so the preset leaves it out`;
  const lacksSetting = choices.every(
    (choice) => choice.startsWith('$') && !bound.values.has(choice.slice(1)),
  );
  if (lacksSetting && choices[0]) return `${subject} needs ${choices[0].slice(1)}= in the rule`;
  return `${subject} must be ${describeValue(value, bound)}`;
}

const noSettings = bindPreset({ name: 'none', summary: 'No settings' }, []);

/** True if the text is accepted whatever a rule sets. */
const acceptsAlways = (value: PresetValue, text?: string) =>
  text !== undefined && accepts(value, text, noSettings);
