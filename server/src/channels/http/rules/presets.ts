import type { PresetReader } from '../../../core/rules/matcher';
import { invalid } from '../../../protocol/errors';
import { bindPreset, parametersOf, splitSettings, unbounded } from '../../preset-settings';
import { s3Read, servicePresets } from '../service-presets';
import { routesOn } from './hosted-bucket';
import { type HttpPattern, parseRoute, type Route } from './route';

const mostRoutes = 2000;
/** `$name`, or `{+name}` for a value whose slashes stay. */
const parameterInRoute = /\$([a-z][a-z\d-]*)|\{\+([a-z][a-z\d-]*)\}/;
/** `if namespace=* ROUTE` counts only in a rule that sets no bound on that parameter. */
const onlyIfOpen = /^if\s+([a-z][a-z\d-]*)=\*\s+/;
/** `except ROUTE` takes its calls out of all the other routes. */
const exception = /^except\s+(?!\/)/;

/** An HTTP preset is a list of routes, in which `$name` stands for a setting. */
export const presets: PresetReader<HttpPattern> = {
  builtIn: (matcher) => (matcher > 1 ? servicePresets : []),
  owns: ({ routes }) => routes !== undefined,
  check(preset) {
    const [other] = parametersOf(preset).find(([, { kind }]) => kind !== 'name') ?? [];
    if (other) throw invalid(`In routes, ${other} must be of the kind "name".`);
    const every = new RegExp(parameterInRoute, 'g');
    return (preset.routes ?? []).flatMap((route) =>
      Array.from(route.matchAll(every), ([, name, path = '']) => name ?? path),
    );
  },
  parse(preset, settings, matcher = 1, target) {
    const bound = bindPreset(preset, splitSettings(settings));
    const routesOf = (texts: string[]) =>
      texts
        .flatMap((text) => expand(matcher > 1 ? withChoices(text, bound.values) : text, bound.values))
        .map((text) => withPlainNames(parseRoute(text, matcher), bound.values));
    const lines = { routes: [] as string[], except: [] as string[], wider: [] as string[] };
    for (const text of preset.routes ?? []) {
      const [prefix = '', name] = onlyIfOpen.exec(text) ?? exception.exec(text) ?? [];
      const kind = name
        ? bound.values.get(name) === unbounded
          ? 'routes'
          : 'wider'
        : prefix
          ? 'except'
          : 'routes';
      lines[kind].push(text.slice(prefix.length));
    }
    const except = routesOf(lines.except);
    const all = routesOf(lines.routes).map((route) => (except.length > 0 ? { ...route, except } : route));
    const routes = preset === s3Read && target ? routesOn(target, all, matcher) : all;
    return { ...bound, routes, wider: routesOf(lines.wider) };
  },
};

/** Makes a segment that takes a list of names one choice, so that a card has fewer routes to compare. */
function withChoices(route: string, values: Map<string, string>): string {
  return route.replace(/(?<=^\S+\s+[^\s?]*\/)\$([a-z][a-z\d-]*)(?=[/?\s]|$)/, (reference, name: string) => {
    const setting = values.get(name) ?? '';
    const isList = /^[\w.-]+(,[\w.-]+)+$/.test(setting) && !route.includes(`{${name}`);
    return isList ? `{${name}=${setting.replaceAll(',', '|')}}` : reference;
  });
}

/** One route for each combination of names. A route that needs a parameter which was left out gives none. */
function expand(route: string, values: Map<string, string>): string[] {
  const [reference, segment, path = ''] = parameterInRoute.exec(route) ?? [];
  if (!reference) return [route];
  const name = segment ?? path;
  const [before, setting] = [route.slice(0, route.indexOf(reference)), values.get(name)];
  if (setting === undefined) return [];
  // One query may read several of the repositories, so they stay a list.
  if (before.endsWith(' github-repo=')) return expand(route.replace(reference, setting), values);
  const routes = setting.split(',').flatMap((value) => {
    if (before.includes('?') && /.\*$/.test(value))
      throw invalid(`${name} is a query value, so it takes whole names or *.`);
    const text = segment ? encodeURIComponent(value) : segmentsFor(name, value);
    return expand(route.replace(reference, text.replace('*', `{${name}}`)), values);
  });
  if (routes.length > mostRoutes) throw invalid('The rule names too many combinations.', 'Split it in two.');
  return routes;
}

/** An owner alone is refused: `/repos/acme/**` would be every repository of that owner. */
function segmentsFor(name: string, value: string): string {
  if (value === unbounded) return `{${name}-owner}/*`;
  if (/^[^/]+(\/[^/]+)+$/.test(value)) return value.split('/').map(encodeURIComponent).join('/');
  throw invalid(`${name} takes OWNER/NAME, such as acme/shop.`, "For all of an owner's, write acme/*.");
}

function withPlainNames(route: Route, values: Map<string, string>): Route {
  const isBound = (name = '') => (values.get(name) ?? unbounded) !== unbounded;
  const segments = route.segments.map((part) =>
    typeof part !== 'string' && isBound(part.name) ? { ...part, plain: true } : part,
  );
  return { ...route, segments };
}
