/** What becomes of the calls under a rule that the approver dropped. */
import type { Target } from '../../protocol/target';
import { tryParseAction, type ParsedCall } from './call';
import { matchRoute, resemblesRoute } from '../../channels/http/rules/match';
import { liesInside } from './inside';
import { oncePer, remembered } from './lookup';
import { routesIn, type Rule } from './rule';
import { openExamplesOf } from './sample';
import { namesExactly } from '../../channels/ssh/rules/as-written';
import { covers, mentionsOf, resembles as resemblesStep } from '../../channels/ssh/rules/decide';
import { mentionsCommand } from '../../channels/ssh/rules/resemble';

/** An HTTP call, or one command of a list or a pipeline. */
interface Part {
  matches(rule: Rule): boolean;
  /** True if it may be another spelling of what the rule names. */
  resembles(rule: Rule): boolean;
  /** It is given the call's stdin. */
  fed: boolean;
}

function partsOf(call: ParsedCall): Part[] {
  if (call.channel === 'http') {
    const matches = ({ scope }: Rule) => routesIn(scope).some((route) => matchRoute(route, call));
    const resembles = ({ scope }: Rule) => routesIn(scope).some((route) => resemblesRoute(route, call));
    return [{ matches, resembles, fed: false }];
  }
  if (call.obstacle) {
    const resembles = ({ scope }: Rule) =>
      scope.kind === 'command' && mentionsCommand(scope, mentionsOf(call));
    return [{ matches: (rule) => namesExactly(rule, call), resembles, fed: false }];
  }
  return call.steps.map((step) => ({
    matches: (rule) => covers(rule, step),
    resembles: (rule) => resemblesStep(rule, step),
    fed: call.stdin !== undefined && step.joint !== '|',
  }));
}

/**
 * The dropped rules that exclude the call. One excludes all that it matches, in any spelling, except under a
 * kept rule that lies inside it. Both lists are of rules on the call's target.
 */
export function excluding(dropped: Rule[], kept: Rule[], call: ParsedCall, target: Target): Rule[] {
  const found = partsOf(call).flatMap((part) => {
    const covering = kept.filter((rule) => (rule.stdin || !part.fed) && part.matches(rule));
    return dropped.filter((rule) => {
      const matches = part.matches(rule);
      if (!matches && !part.resembles(rule)) return false;
      return !covering.some(
        (other) => isInside(other, rule) || (!matches && isLookalike(other, rule, target)),
      );
    });
  });
  return [...new Set(found)];
}

/** What has been worked out about a kept rule. It holds for as long as its grant does. */
interface Known {
  inside: Map<Rule, boolean>;
  lookalike: Map<Rule, boolean>;
  examples?: Part[];
}

const knownOf = oncePer((_kept: Rule): Known => ({ inside: new Map(), lookalike: new Map() }));

export function isInside(kept: Rule, dropped: Rule): boolean {
  return remembered(knownOf(kept).inside, dropped, () => liesInside(kept.scope, dropped.scope));
}

/**
 * True if the kept rule, as it is written, resembles the dropped one without matching it: `kubectl get pods -n *`
 * beside `kubectl get pods`. The approver kept that very shape, so its calls are not another spelling.
 */
function isLookalike(kept: Rule, dropped: Rule, target: Target): boolean {
  // The example of `@journal-read unit=*` resembles `unit=db` because it is wider, not because it is another shape.
  if (kept.scope.kind === 'preset' && dropped.scope.kind === 'preset' && kept.scope.preset.commands)
    return false;
  const known = knownOf(kept);
  const examples = (known.examples ??= openExamplesOf(kept.scope, target)
    .flatMap((example) => tryParseAction(example, target) ?? [])
    .flatMap(partsOf));
  return remembered(
    known.lookalike,
    dropped,
    () => examples.length > 0 && examples.every((part) => part.resembles(dropped) && !part.matches(dropped)),
  );
}
