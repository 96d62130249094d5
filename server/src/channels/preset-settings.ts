/** The `name=value` settings that a rule gives a preset. They are read and worded alike for every channel. */
import { quoted } from '../core/rules/catalog';
import { oncePer } from '../core/rules/lookup';
import { invalid } from '../protocol/errors';
import type { Preset, PresetParameter } from '../protocol/preset';
import { usageOf } from '../words/preset';
import { formatDuration, parseDuration } from '../words/time';
import { NotPlain, parseShell, plainValue, quote, stepsOf } from './shell-words';

/** A preset with the values that a rule gave it. */
export interface BoundPreset {
  kind: 'preset';
  /** The ACTION in its normal spelling. */
  text: string;
  preset: Preset;
  /** An optional parameter that was left out is absent. */
  values: Map<string, string>;
  sudo: boolean;
}

export const unbounded = '*';

export function parametersOf(preset: Preset): [string, PresetParameter][] {
  return Object.entries(preset.parameters ?? {});
}

/** Settings are quoted as shell words are, but a star needs no quotes. */
export function splitSettings(text: string): string[] {
  const malformed = () => invalid("A preset's settings are name=value pairs.", 'Put spaces between them.');
  try {
    const [step, ...more] = stepsOf(parseShell(`preset ${text}`), (word) =>
      /^[\w=,.@:/*-]+$/.test(word.text) ? word.text : plainValue(word),
    );
    if (!step || more.length > 0) throw malformed();
    return step.words.slice(1);
  } catch (error) {
    throw error instanceof NotPlain ? malformed() : error;
  }
}

export function bindPreset(preset: Preset, settings: string[]): BoundPreset {
  const usage = `Write it as: ${usageOf(preset)}`;
  const given = new Map<string, string>();
  for (const setting of settings) {
    const [, name = '', value = ''] = /^([^=]*)=(.*)$/s.exec(setting) ?? [];
    const known =
      name === 'sudo'
        ? preset.sudo && /^(yes|no|true|false)$/.test(value)
        : Object.hasOwn(preset.parameters ?? {}, name);
    if (!known) throw invalid(`@${preset.name} does not take ${quoted(setting)}.`, usage);
    if (given.has(name)) throw invalid(`${name} is given twice.`, `For several names write ${name}=a,b.`);
    given.set(name, value);
  }
  const values = new Map<string, string>();
  const words = [`@${preset.name}`];
  for (const [name, parameter] of parametersOf(preset)) {
    const text = given.get(name) ?? parameter.default;
    if (text === undefined && parameter.optional) continue;
    if (text === undefined) throw invalid(`@${preset.name} needs ${name}.`, usage);
    const value = checkValue(name, parameter, text);
    values.set(name, value);
    if (given.has(name)) words.push(`${name}=${parameter.kind === 'folder' ? quote(value) : value}`);
  }
  const sudo = /^(yes|true)$/.test(given.get('sudo') ?? '');
  return { kind: 'preset', preset, values, sudo, text: [...words, ...(sudo ? ['sudo=yes'] : [])].join(' ') };
}

/** The preset at its widest. */
export function bindWithoutBounds(preset: Preset): BoundPreset {
  const settings = parametersOf(preset).map(([name]) => `${name}=${unbounded}`);
  return bindPreset(preset, preset.sudo ? [...settings, 'sudo=yes'] : settings);
}

/** The items of a setting that is a list, or else the setting alone. */
export function itemsOf({ kind, list }: PresetParameter, setting: string): string[] {
  return kind === 'folder' && !list ? [setting] : setting.split(',');
}

const mostItems = 20;

function checkValue(name: string, parameter: PresetParameter, value: string): string {
  const { kind } = parameter;
  if (value === unbounded) return value;
  if (kind === 'age') return formatDuration(parseDuration(value));
  const items = itemsOf(parameter, value);
  const malformed = (hint: string) => invalid(`${quoted(value)} is not a value for ${name}.`, hint);
  if (items.length > mostItems) throw malformed(`Give up to ${mostItems} names with commas between them.`);
  if (kind === 'folder') return items.map((item) => checkFolder(name, parameter, item)).join(',');
  if (kind === 'url' && !items.every((item) => isPlainPath(urlSetting.exec(item)?.groups?.path ?? '')))
    throw malformed(
      'Give URLs with a path and no query, such as http://localhost:8080/health. A path may end in *.',
    );
  if (kind === 'name' && !items.every((item) => /^\w[\w.@:/-]{0,252}\*?$/.test(item)))
    throw malformed(`Give up to ${mostItems} names with commas between them. A name may end in *.`);
  return value;
}

const urlSetting = /^https?:\/\/[\w.-]+(:\d+)?(?<path>\/[\w.:=@/-]*)\*?$/;

function checkFolder(name: string, parameter: PresetParameter, path: string): string {
  if (!isPlainPath(path)) throw invalid(`${name} must be an absolute path with no . or .. in it.`);
  const folder = `/${path.split('/').filter(Boolean).join('/')}`;
  const barred = exceptionFor(parameter, folder);
  if (barred)
    throw invalid(`${name} cannot be in ${barred}.`, 'Leave it out, or name a command in a rule of its own.');
  return folder;
}

/** Each entry is a group of its own. */
const patternFor = oncePer((except: string[]) => {
  const groups = except.map((entry) => {
    const source = entry.replace(/[^\w*]/g, '\\$&');
    return entry.startsWith('/')
      ? `(^${source.replaceAll('*', '\\*')}/)`
      : `(/${source.replace(/\*(.*\*)?/, '[^/]*')}/)`;
  });
  return new RegExp(groups.join('|'));
});

/** The entry of a parameter's `except` that the path is, or lies in. */
export function exceptionFor({ except }: PresetParameter, path: string): string | undefined {
  const groups = except && patternFor(except).exec(`/${path}/`.replace(/\/+/g, '/'));
  return groups ? except.find((_, at) => groups[at + 1]) : undefined;
}

export function isPlainPath(path: string): boolean {
  return path.startsWith('/') && !/\/\.\.?(\/|$)|\p{Cc}/u.test(path);
}

export function presetWords({ preset, values, sudo }: BoundPreset): string {
  const clauses = parametersOf(preset).flatMap(([name, parameter]) => {
    const { kind, words } = parameter;
    const value = values.get(name);
    if (value === undefined) return [];
    if (value !== unbounded) return words.split('$').join(itemsOf(parameter, value).join(' or '));
    return words
      .split('$')
      .join({ age: 'without limit', folder: 'any folder', name: 'of any name', url: 'any URL' }[kind]);
  });
  return [preset.summary.replace(/\.$/, ''), ...clauses, ...(sudo ? ['also through sudo -n'] : [])].join(
    ', ',
  );
}

/** An age left open is usual, and the rule's words already say so. */
export function presetWarnings({ preset, values, sudo }: BoundPreset): string[] {
  const open = parametersOf(preset).filter(
    ([name, parameter]) =>
      parameter.kind !== 'age' &&
      itemsOf(parameter, values.get(name) ?? '').some((item) => item === unbounded || item === '/'),
  );
  return [
    ...open.map(([name]) => `It covers every ${name} on the target.`),
    ...(sudo ? ['Its commands may run as root, through sudo -n.'] : []),
  ];
}
