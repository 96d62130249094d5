import { parseDuration } from '../../../words/time';
import type { PresetParameter, PresetValue } from '../../../protocol/preset';
import { remembered, SortedTexts } from '../../../core/rules/lookup';
import { exceptionFor, isPlainPath, itemsOf, unbounded, type BoundPreset } from '../../preset-settings';
import { kinds } from './kinds';
import { addressOf, isListed } from './urls';

export function choicesOf(value: PresetValue): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) ? value : value.list;
}

export function accepts(value: PresetValue, text: string, bound: BoundPreset): boolean {
  return new GivenTexts(value, [text]).areAccepted(bound);
}

/**
 * All the texts that one command gives for one of a preset's values. They are read once, so that each further
 * rule costs about as much as its own settings, however many texts there are.
 */
export class GivenTexts {
  private readonly complete: boolean;
  private readonly parameters: string[];
  /** Those that no fixed choice accepts, and so a parameter must. */
  private readonly open: string[];
  private paths?: SortedTexts;
  private names?: SortedTexts;
  private patternStarts?: SortedTexts;
  private readonly byParameter = new Map<PresetParameter, SettingTest>();

  /** A text is undefined where an option lacks its value. */
  constructor(value: PresetValue, texts: (string | undefined)[]) {
    const choices = choicesOf(value);
    const fixed = choices.filter((choice) => !choice.startsWith('$'));
    const isList = typeof value === 'object' && 'list' in value;
    const items = texts.flatMap((text) => (isList ? text?.split(',') : text) ?? []);
    this.complete = !texts.includes(undefined);
    this.parameters = choices.filter((choice) => choice.startsWith('$')).map((choice) => choice.slice(1));
    this.open = [...new Set(items)].filter(
      (item) => !fixed.some((choice) => kinds.get(choice)?.accepts(item) ?? fits(choice, item)),
    );
  }

  areAccepted(bound: BoundPreset): boolean {
    if (!this.complete || this.open.length === 0) return this.complete;
    const settings = this.settingsOf(bound);
    const byOne = settings.some(({ parameter, setting }) =>
      remembered(this.byParameter, parameter, () => testFor(parameter, this.open))(setting),
    );
    if (byOne || settings.length < 2) return byOne;
    return this.open.every((text) =>
      settings.some(({ parameter, setting }) => testFor(parameter, [text])(setting)),
    );
  }

  /**
   * False only if the texts keep clear of what the rule names. `descends` is for a command that reads all that is
   * below a folder.
   */
  mayReach(bound: BoundPreset, descends: boolean): boolean {
    if (this.areAccepted(bound)) return true;
    if (this.parameters.length === 0) return false;
    const settings = this.settingsOf(bound);
    return (
      settings.length === 0 ||
      settings.some(({ parameter, setting }) => {
        if (parameter.kind === 'age' || parameter.kind === 'url' || setting === unbounded) return true;
        if (parameter.kind === 'folder')
          return itemsOf(parameter, setting).some((folder) => this.mayReachFolder(folder, descends));
        return setting.split(',').some((name) => spellingsOf(name, parameter).some((it) => this.mayName(it)));
      })
    );
  }

  private mayReachFolder(folder: string, descends: boolean): boolean {
    const paths = (this.paths ??= new SortedTexts(this.open.map(withSlash)));
    return paths.hasPrefix(withSlash(folder)) || (descends && paths.hasStartOf(withSlash(folder)));
  }

  /** Programs expand patterns themselves, so `d*` may name `db`. */
  private mayName(name: string): boolean {
    const names = (this.names ??= new SortedTexts(this.open));
    const patternStarts = (this.patternStarts ??= new SortedTexts(
      this.open.flatMap((text) => /^[^*?[]*(?=[*?[])/.exec(text)?.[0] ?? []),
    ));
    const start = name.replace(/\*$/, '');
    return (start === name ? names.has(name) : names.hasPrefix(start)) || patternStarts.hasStartOf(start);
  }

  private settingsOf({ preset, values }: BoundPreset) {
    return this.parameters.flatMap((name) => {
      const [parameter, setting] = [preset.parameters?.[name], values.get(name)];
      return parameter && setting !== undefined ? { parameter, setting } : [];
    });
  }
}

const withSlash = (path: string) => (path.endsWith('/') ? path : `${path}/`);

function fits(choice: string, text: string): boolean {
  return choice.endsWith('*') ? text.startsWith(choice.slice(0, -1)) : text === choice;
}

/** True if a rule that sets the parameter to this would accept every one of the texts. */
type SettingTest = (setting: string) => boolean;

function testFor(parameter: PresetParameter, texts: string[]): SettingTest {
  const test = { age: ageTest, folder: folderTest, name: nameTest, url: urlTest }[parameter.kind](
    texts,
    parameter,
  );
  const areWellFormed = texts.every((text) => isWellFormed(text, parameter));
  return (setting) => areWellFormed && (setting === unbounded || test(setting));
}

/** What a text must be even where the rule sets no bound. */
function isWellFormed(text: string, parameter: PresetParameter): boolean {
  const { kind, syntax, except } = parameter;
  if (kind === 'url') return addressOf(text) !== undefined;
  // Docker puts the name in a URL, where `../images/x` leads to another kind of object.
  if (syntax === 'container') return /^[a-z\d][\w.-]*$/i.test(text);
  if (!except) return true;
  const path = withSlash(text.replace(/\/+/g, '/'));
  return isPlainPath(path) && !exceptionFor(parameter, path) && !except.some((it) => it.startsWith(path));
}

function urlTest(texts: string[]): SettingTest {
  const addresses = texts.map((text) => addressOf(text) ?? '');
  return (setting) => addresses.every((address) => isListed(address, setting));
}

function ageTest(texts: string[]): SettingTest {
  const oldest = texts.reduce((age, text) => Math.max(age, ageOf(text)), 0);
  return (setting) => oldest <= parseDuration(setting);
}

function folderTest(texts: string[], parameter: PresetParameter): SettingTest {
  const arePlain = texts.every(isPlainPath);
  const sorted = new SortedTexts(texts.map((text) => `${text}/`));
  return (setting) => {
    const folders = itemsOf(parameter, setting).map(withSlash);
    for (let place = 0; arePlain && place < sorted.all.length;) {
      const folder = folders.find((it) => sorted.all[place]?.startsWith(it));
      if (!folder) return false;
      place = sorted.endOfPrefix(folder);
    }
    return arePlain;
  };
}

function nameTest(texts: string[], parameter: PresetParameter): SettingTest {
  const { syntax } = parameter;
  // Programs expand patterns themselves, so a name holds none.
  if (!texts.every((text) => /^\w[\w.@:/-]*$/.test(text) && !text.includes('..'))) return () => false;
  // systemctl takes a number for a process or a job, whichever unit that belongs to.
  if (syntax === 'unit' && texts.some((text) => /^(\d+|0[xob][\da-f]+)$/i.test(text))) return () => false;
  // Docker takes hex digits for the start of any container's id, so a star never stands for those.
  const possibleIds = syntax === 'container' ? texts.filter((text) => /^[\da-f]+$/.test(text)) : [];
  const sorted = new SortedTexts(texts);
  return (setting) => {
    const names = setting.split(',');
    const spellings = new Set(names.flatMap((name) => spellingsOf(name, parameter)));
    for (let place = 0; place < sorted.all.length;) {
      const text = sorted.all[place] ?? '';
      const pattern = names.find((name) => name.endsWith('*') && fits(name, text));
      if (!pattern && !spellings.has(text)) return false;
      place = pattern ? sorted.endOfPrefix(pattern.slice(0, -1)) : place + 1;
    }
    return possibleIds.every((text) => spellings.has(text));
  };
}

const unitType = /\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$/;

/** The name with and without the parameter's suffix. `api.socket` and `api.socket.service` are two units. */
function spellingsOf(name: string, { suffix = '', syntax }: PresetParameter): string[] {
  const stems = name.endsWith(suffix) ? [name, name.slice(0, name.length - suffix.length)] : [name];
  const same = stems.filter((stem) => syntax !== 'unit' || !unitType.test(stem));
  return [name, ...same, ...same.map((stem) => stem + suffix)];
}

/** True if every text that the first setting accepts, the second accepts too. An absent setting accepts none. */
export function isSettingWithin(parameter: PresetParameter, inner?: string, outer?: string): boolean {
  if (inner === outer || outer === unbounded) return true;
  if (inner === undefined || outer === undefined || inner === unbounded) return false;
  if (parameter.kind === 'age') return parseDuration(inner) <= parseDuration(outer);
  if (parameter.kind === 'folder') return folderTest(itemsOf(parameter, inner), parameter)(outer);
  if (parameter.kind === 'url') return inner.split(',').every((url) => isListed(url, outer));
  return inner.split(',').every((name) => {
    if (name.endsWith('*')) return outer.split(',').some((other) => other.endsWith('*') && fits(other, name));
    const spellings = spellingsOf(name, parameter).map((text) => testFor(parameter, [text]));
    return spellings.every((isAccepted) => !isAccepted(inner) || isAccepted(outer));
  });
}

const unitsOfAge: [names: RegExp, ms: number][] = [
  [/^(s|sec|seconds?)$/, 1000],
  [/^(m|min|minutes?)$/, 60_000],
  [/^(h|hr|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

/**
 * How far back `20m`, `-1h30m` or `20 min ago` reaches. Anything else counts as forever: a date depends on
 * the remote's zone, and kubectl takes zero for no limit.
 */
function ageOf(text: string): number {
  const span = text.replace(/^-| ago$/, '');
  if (span.length > 40 || !/^(\d+ ?[a-z]+ ?)+$/.test(span)) return Infinity;
  let age = 0;
  for (const [, count = '', unit = ''] of span.matchAll(/(\d+) ?([a-z]+)/g)) {
    age += Number(count) * (unitsOfAge.find(([names]) => names.test(unit))?.[1] ?? Infinity);
  }
  return age || Infinity;
}

/** False where the value is tied to a parameter that the rule leaves open or out. */
export function setsBound(value: PresetValue, { values }: BoundPreset): boolean {
  return choicesOf(value).every(
    (choice) => !choice.startsWith('$') || (values.get(choice.slice(1)) ?? unbounded) !== unbounded,
  );
}

/** What the value may be, for a hint. */
export function describeValue(value: PresetValue, bound: BoundPreset): string {
  const choices = choicesOf(value).flatMap((choice) => {
    if (!choice.startsWith('$')) return kinds.get(choice)?.words ?? choice;
    const given = bound.values.get(choice.slice(1));
    if (given === undefined) return [];
    const kind = bound.preset.parameters?.[choice.slice(1)]?.kind;
    if (kind === 'age') return `a relative time of at most ${given}`;
    return kind === 'folder' ? `an absolute path under ${given}` : given;
  });
  if (choices.length === 0) return 'left out';
  return choices.length > 12 ? `${choices.slice(0, 12).join(', ')} or the like` : choices.join(' or ');
}

/** A text that the value accepts, if it accepts any. */
export function exampleOf(value: PresetValue, bound: BoundPreset): string {
  const examples = choicesOf(value).map((choice) => {
    if (!choice.startsWith('$')) return kinds.get(choice)?.example ?? choice.replace(/\*$/, 'probe');
    const given = bound.values.get(choice.slice(1)) ?? '';
    const parameter = bound.preset.parameters?.[choice.slice(1)];
    const [first = ''] = parameter ? itemsOf(parameter, given) : [];
    // With no bound, a folder still has to be a path.
    const path = parameter?.except && (first === unbounded || first === '/') ? '/probe' : first;
    return path.replace(/\*$/, 'probe');
  });
  return examples.find((example) => accepts(value, example, bound)) ?? '';
}
