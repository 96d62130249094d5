/** Proves that one rule covers nothing that another does not. A `false` only means that there is no proof. */
import { fitsPart, matchMethod, namesAction } from '../../channels/http/rules/match';
import type { Route } from '../../channels/http/rules/route';
import { parametersOf, type BoundPreset } from './presets/bind';
import { matchPreset } from './presets/match';
import { isSettingWithin } from './presets/values';
import { routesIn, type Scope } from './rule';
import { matchCommand, type CommandPattern } from '../../channels/ssh/rules/pattern';

/** The catch-all covers only what no other rule does, so nothing else lies inside it. */
export function liesInside(inner: Scope, outer: Scope): boolean {
  if (inner.text === outer.text && presetOf(inner) === presetOf(outer)) return true;
  if (inner.kind === 'rest' || outer.kind === 'rest') return false;
  if (inner.kind === 'command') return isCommandInside(inner, outer);
  if (inner.kind === 'preset' && inner.preset.commands) return isPresetInside(inner, outer);
  return routesIn(inner).every((route) => routesIn(outer).some((other) => isRouteInside(route, other)));
}

const presetOf = (scope: Scope) => (scope.kind === 'preset' ? scope.preset : undefined);

/** A `*` is matched as a word that no literal equals, and that only a value with no bound accepts. */
function isCommandInside(inner: CommandPattern, outer: Scope): boolean {
  if (outer.kind === 'command') return (outer.open || !inner.open) && matchCommand(outer, inner);
  return outer.kind === 'preset' && !inner.open && matchPreset(outer, inner);
}

function isPresetInside(inner: BoundPreset, outer: Scope): boolean {
  if (outer.kind === 'command') {
    const programs = [
      ...(inner.preset.commands ?? []).map(({ program }) => program),
      ...(inner.sudo ? ['sudo'] : []),
    ];
    return (
      outer.open && programs.every((program) => matchCommand(outer, { variables: [], words: [program] }))
    );
  }
  if (outer.kind !== 'preset' || inner.preset !== outer.preset || (inner.sudo && !outer.sudo)) return false;
  return parametersOf(inner.preset).every(([name, parameter]) => {
    const [own, other] = [inner.values.get(name), outer.values.get(name)];
    return isSettingWithin(parameter, own, other);
  });
}

function isRouteInside(inner: Route, outer: Route): boolean {
  const [own, other] = [inner.segments.length, outer.segments.length];
  const deepEnough = outer.below
    ? own > other || (inner.below && own === other)
    : !inner.below && own === other;
  return (
    deepEnough &&
    matchMethod(outer, inner.method) &&
    outer.segments.every((part, index) => isPartInside(inner.segments[index] ?? '', part)) &&
    outer.query.every(({ key, value }) =>
      inner.query.some((term) => term.key === key && (value === undefined || term.value === value)),
    ) &&
    areActionsInside(inner.actions, outer.actions)
  );
}

function isPartInside(inner: Route['segments'][number], outer: Route['segments'][number]): boolean {
  if (typeof inner === 'string') return fitsPart(outer, inner);
  return (
    typeof outer !== 'string' &&
    inner.prefix.startsWith(outer.prefix) &&
    inner.suffix.endsWith(outer.suffix) &&
    (inner.plain === true || !outer.plain) &&
    fitsPart(outer, `${inner.prefix}x${inner.suffix}`)
  );
}

function areActionsInside(inner: string[] | undefined, outer: string[] | undefined): boolean {
  if (!inner || !outer) return !outer;
  // A name with no dot covers that action of any service, and a star after a dot may stand for more dots.
  const comparable = (name: string, other: string) =>
    name.includes('.') ? other.includes('.') || !name.endsWith('*') : !other.includes('.');
  return inner.every((name) => outer.some((other) => comparable(name, other) && namesAction(other, name)));
}
