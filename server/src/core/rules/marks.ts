import { invalid } from '../../protocol/errors';
import type { ActionClass, Mark } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import type { Catalog } from './catalog';
import { parseScope, type Rule, type Scope } from './rule';

export type MarkScope = Exclude<Scope, { kind: 'preset' }>;

/** Throws unless the mark's action is one that the target could be asked for. */
export function checkMark(mark: Mark, target: Target): void {
  scopeOfMark(mark, target);
}

const cache = () => new WeakMap<Mark, MarkScope>();
/** By the way in which a target reads an action. */
const scopes = { http: cache(), ssh: cache(), asWritten: cache() };

export function scopeOfMark(mark: Mark, target: Target): MarkScope {
  const known = scopes[target.no_posix_shell ? 'asWritten' : target.endpoint.channel];
  let scope = known.get(mark);
  if (!scope) {
    if (/^\s*(@|\[\w|$)/.test(mark.action)) {
      throw invalid(
        'A mark names a route or a command, with no preset or options.',
        'For everything, use **.',
      );
    }
    scope = parseScope(mark.action, target);
    known.set(mark, scope);
  }
  return scope;
}

/** What a target's marks say of one route or command. */
export interface Standing {
  never?: Mark;
  alwaysAsk: boolean;
  /** The class of a mark that surely applies. Only this may lift a restriction. */
  sure?: ActionClass;
  /** The gravest class of the marks that might apply. */
  feared?: ActionClass;
}

export interface MarkTests {
  matches(scope: MarkScope): boolean;
  resembles(scope: MarkScope): boolean;
}

export function standingOf(target: Target, tests: MarkTests): Standing {
  const standing: Standing = { alwaysAsk: false };
  for (const mark of target.marks) {
    const scope = scopeOfMark(mark, target);
    const sure = scope.kind === 'rest' || tests.matches(scope);
    if (!sure && (mark.as === 'read' || !tests.resembles(scope))) continue;
    if (mark.as === 'never') standing.never ??= mark;
    else if (mark.as === 'always-ask') standing.alwaysAsk = true;
    else if (sure) standing.sure = gravest([standing.sure ?? 'read', mark.as]);
    else standing.feared = gravest([standing.feared ?? 'read', mark.as]);
  }
  return standing;
}

/** `otherwise` is what presets and the method say. */
export function classOf({ sure, feared }: Standing, otherwise: ActionClass): ActionClass {
  return gravest([sure ?? otherwise, feared ?? 'read']);
}

const byGravity: ActionClass[] = ['irreversible', 'unclassed', 'reversible'];

export function gravest(classes: ActionClass[]): ActionClass {
  return byGravity.find((name) => classes.includes(name)) ?? 'read';
}

/** The catch-all sends what cannot be read, so it cannot be squared with a `never`. */
export function admitsCatchAll(target: Target): boolean {
  return !target.marks.some((mark) => mark.as === 'never');
}

/** Throws if the marks that its target has now leave the rule no use. This is for new requests. */
export function checkRule(rule: Rule, catalog: Catalog): void {
  const target = catalog.target(rule.target);
  if (target && rule.scope.kind === 'rest' && !admitsCatchAll(target)) {
    throw invalid(
      `${target.name} has never marks, so it takes no catch-all.`,
      'Name what is needed in rules.',
    );
  }
}
