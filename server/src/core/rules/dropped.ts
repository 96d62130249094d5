/** What becomes of the calls under a rule that the approver dropped. */
import type { Target } from '../../protocol/target';
import type { Channel } from '../channel';
import { tryParseAction } from './call';
import { oncePer, remembered } from './lookup';
import type { CallPart, ParsedCall, Pattern, Rule } from './matcher';
import { isCatchAll } from './rule';

/**
 * The dropped rules that exclude the call. One excludes all that it matches, in any spelling, except under a
 * kept rule that lies inside it, and what a kept rule of the same preset has in common with it. A dropped catch-all
 * excludes nothing, and a dropped `[otherwise]` rule nothing that is allowed.
 */
export function excluding(
  rules: { dropped: Rule[]; kept: Rule[] },
  call: ParsedCall,
  target: Target,
  channel: Channel,
): Rule[] {
  const isNamedHere = (rule: Rule) => rule.target === target.name && !isCatchAll(rule.pattern);
  const [dropped, kept] = [rules.dropped.filter(isNamedHere), rules.kept.filter(isNamedHere)];
  const found = call.parts.flatMap((part) => {
    const covering = kept.filter((rule) => (rule.stdin || !part.readsStdin) && part.matches(rule.pattern));
    const isAllowed = part.needsNoRule === true || covering.some(({ mode }) => mode === 'allow');
    return dropped.filter((rule) => {
      if (rule.otherwise && isAllowed) return false;
      const matches = part.matches(rule.pattern);
      if (!matches && !part.resembles(rule.pattern, rule)) return false;
      const isPresetKept = covering.some(({ pattern }) => pattern.preset?.name === rule.pattern.preset?.name);
      const common = matches && isPresetKept ? channel.withoutNames?.(rule, target) : undefined;
      if (common && part.matches(common)) return false;
      return !covering.some(
        (other) => isInside(other, rule, channel) || (!matches && isLookalike(other, rule, target, channel)),
      );
    });
  });
  return [...new Set(found)];
}

/** `false` only means that there is no proof. The catch-all covers only what no other rule does, so none lies inside it. */
export function liesInside(inner: Pattern, outer: Pattern, { matcher }: Channel): boolean {
  if (inner.text === outer.text && inner.preset === outer.preset) return true;
  return !isCatchAll(inner) && !isCatchAll(outer) && matcher.liesInside(inner, outer);
}

/** What has been worked out about a kept rule. It holds for as long as its grant does. */
interface KnownOfKept {
  inside: Map<Rule, boolean>;
  lookalike: Map<Rule, boolean>;
  examples?: CallPart[];
}

const knownOf = oncePer((_kept: Rule): KnownOfKept => ({ inside: new Map(), lookalike: new Map() }));

export function isInside(kept: Rule, dropped: Rule, channel: Channel): boolean {
  return remembered(knownOf(kept).inside, dropped, () => liesInside(kept.pattern, dropped.pattern, channel));
}

/**
 * True if the kept rule, as it is written, resembles the dropped one without matching it: `kubectl get pods -n *`
 * beside `kubectl get pods`. The approver kept that very shape, so its calls are not another spelling.
 */
function isLookalike(kept: Rule, dropped: Rule, target: Target, channel: Channel): boolean {
  // The example of `@journal-read unit=*` resembles `unit=db` because it is wider, not because it is another shape.
  if (kept.pattern.preset?.commands && dropped.pattern.preset) return false;
  const known = knownOf(kept);
  const examples = (known.examples ??= channel.matcher
    .examples(kept.pattern, target, true)
    .flatMap((example) => tryParseAction(example, target, channel)?.parts ?? []));
  const onlyResembles = (part: CallPart) =>
    part.resembles(dropped.pattern, dropped) && !part.matches(dropped.pattern);
  return remembered(known.lookalike, dropped, () => examples.length > 0 && examples.every(onlyResembles));
}
