import { formatDuration, parseDuration } from '../../../words/time';
import { invalid } from '../../../protocol/errors';
import type { Preset, PresetParameter } from '../../../protocol/preset';
import { quoted } from '../catalog';
import { parseRoute, type Route } from '../../../channels/http/rules/route';
import { quote } from '../../../channels/ssh/rules/shell';

/** A preset with the values that a rule gave it. */
export interface BoundPreset {
  preset: Preset;
  /** An optional parameter that was left out is absent. */
  values: Map<string, string>;
  sudo: boolean;
  routes: Route[];
}

export const unbounded = '*';
const mostRoutes = 2000;

export function parametersOf(preset: Preset): [string, PresetParameter][] {
  return Object.entries(preset.parameters ?? {});
}

const placeholders = { name: 'NAME', folder: '/FOLDER', age: 'DURATION' };

export function usageOf(preset: Preset): string {
  const parameters = parametersOf(preset).map(([name, parameter]) => {
    const text = `${name}=${placeholders[parameter.kind]}`;
    return parameter.optional || parameter.default !== undefined ? `[${text}]` : text;
  });
  return [`@${preset.name}`, ...parameters, ...(preset.sudo ? ['[sudo=yes]'] : [])].join(' ');
}

/** `settings` are `name=value`. Also returns the ACTION in its normal spelling. */
export function bindPreset(preset: Preset, settings: string[]): BoundPreset & { text: string } {
  const usage = `Write it as: ${usageOf(preset)}`;
  const given = new Map<string, string>();
  for (const setting of settings) {
    const [, name = '', value = ''] = /^([^=]*)=(.*)$/s.exec(setting) ?? [];
    const known = name === 'sudo' ? preset.sudo && /^(yes|no)$/.test(value) : isParameter(preset, name);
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
  const sudo = given.get('sudo') === 'yes';
  const routes = (preset.routes ?? [])
    .flatMap((route) => expand(route, values))
    .map((route) => withPlainNames(parseRoute(route), values));
  return { preset, values, sudo, routes, text: [...words, ...(sudo ? ['sudo=yes'] : [])].join(' ') };
}

/** The preset at its widest. */
export function bindWithoutBounds(preset: Preset): BoundPreset {
  const settings = parametersOf(preset).map(([name]) => `${name}=${unbounded}`);
  return bindPreset(preset, preset.sudo ? [...settings, 'sudo=yes'] : settings);
}

export function isParameter(preset: Preset, name: string): boolean {
  return Object.hasOwn(preset.parameters ?? {}, name);
}

function checkValue(name: string, { kind }: PresetParameter, value: string): string {
  if (value === unbounded) return value;
  if (kind === 'age') return formatDuration(parseDuration(value));
  if (kind === 'folder') {
    if (!isPlainPath(value)) throw invalid(`${name} must be an absolute path with no . or .. in it.`);
    return `/${value.split('/').filter(Boolean).join('/')}`;
  }
  const names = value.split(',');
  if (names.length > 20 || !names.every((item) => /^\w[\w.@:/-]{0,252}\*?$/.test(item))) {
    throw invalid(
      `${quoted(value)} is not a value for ${name}.`,
      'Give up to 20 names with commas between them. A name may end in *.',
    );
  }
  return value;
}

export function isPlainPath(path: string): boolean {
  return path.startsWith('/') && !/\/\.\.?(\/|$)|\p{Cc}/u.test(path);
}

export const parameterInRoute = /\$([a-z][a-z\d-]*)/;

/** One route for each combination of names. A route that needs a parameter which was left out gives none. */
function expand(route: string, values: Map<string, string>): string[] {
  const [reference, name = ''] = parameterInRoute.exec(route) ?? [];
  if (!reference) return [route];
  const routes = (values.get(name)?.split(',') ?? []).flatMap((value) => {
    const inQuery = route.slice(0, route.indexOf(reference)).includes('?');
    if (inQuery && /.\*$/.test(value))
      throw invalid(`${name} is a query value, so it takes whole names or *.`);
    const text = encodeURIComponent(value).replace('*', `{${name}}`);
    return expand(route.replace(reference, text), values);
  });
  if (routes.length > mostRoutes) throw invalid('The rule names too many combinations.', 'Split it in two.');
  return routes;
}

function withPlainNames(route: Route, values: Map<string, string>): Route {
  const isBound = (name = '') => (values.get(name) ?? unbounded) !== unbounded;
  const segments = route.segments.map((part) =>
    typeof part !== 'string' && isBound(part.name) ? { ...part, plain: true } : part,
  );
  return { ...route, segments };
}
