import type { PresetReader } from '../../../core/rules/matcher';
import { invalid } from '../../../protocol/errors';
import { bindPreset, parametersOf, splitSettings, unbounded } from '../../preset-settings';
import { type HttpPattern, parseRoute, type Route } from './route';

const mostRoutes = 2000;
const parameterInRoute = /\$([a-z][a-z\d-]*)/;

/** An HTTP preset is a list of routes, in which `$name` stands for a setting. */
export const presets: PresetReader<HttpPattern> = {
  builtIn: () => [],
  owns: ({ routes }) => routes !== undefined,
  check(preset) {
    const [other] = parametersOf(preset).find(([, { kind }]) => kind !== 'name') ?? [];
    if (other) throw invalid(`In routes, ${other} must be of the kind "name".`);
    const every = new RegExp(parameterInRoute, 'g');
    return (preset.routes ?? []).flatMap((route) =>
      Array.from(route.matchAll(every), ([, name = '']) => name),
    );
  },
  parse(preset, settings) {
    const bound = bindPreset(preset, splitSettings(settings));
    const routes = (preset.routes ?? [])
      .flatMap((route) => expand(route, bound.values))
      .map((route) => withPlainNames(parseRoute(route), bound.values));
    return { ...bound, routes };
  },
};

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
