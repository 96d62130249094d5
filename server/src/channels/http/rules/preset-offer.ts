/** Tells an agent of a built-in preset that would cover its refused call. */
import { oncePer } from '../../../core/rules/lookup';
import { orNothing } from '../../../protocol/errors';
import type { Preset } from '../../../protocol/preset';
import { matcherVersion } from '../../../protocol/terms';
import { parametersOf, unbounded } from '../../preset-settings';
import { servicePresets } from '../service-presets';
import type { HttpCall } from './call';
import { repositoriesRead } from './conditions';
import { fillingOf, matchRoute } from './match';
import { presets } from './presets';
import type { Route } from './route';

function bind(preset: Preset, valueOf: (name: string) => string) {
  const settings = parametersOf(preset).map(([name]) => `${name}=${valueOf(name)}`);
  return presets.parse(preset, settings.join(' '), matcherVersion);
}

/** Without routes such as `/{bucket}/**`, which fit calls to any service. */
const telltaleRoutes = oncePer((preset: Preset) =>
  bind(preset, () => unbounded).routes.filter(({ segments }) =>
    segments.some((part) => typeof part === 'string' && part !== ''),
  ),
);

/** Such as `@kubernetes-read namespace=shop`, with the names that the call has. */
export function builtInCovering(call: HttpCall): string | undefined {
  for (const preset of servicePresets) {
    const route = telltaleRoutes(preset).find((each) => matchRoute(each, call));
    const bound = route && orNothing(() => bind(preset, (name) => valueIn(call, route, name)));
    if (bound && !bound.text.includes(unbounded) && bound.routes.some((each) => matchRoute(each, call)))
      return bound.text;
  }
  return undefined;
}

function valueIn(call: HttpCall, route: Route, name: string): string {
  const read = route.conditions?.['github-repo'] && repositoriesRead(route.conditions, call);
  if (Array.isArray(read)) return [...new Set(read)].join();
  const { values } = fillingOf(route, call);
  return [values[`${name}-owner`] ?? [], values[name] ?? []].flat().join('/');
}
