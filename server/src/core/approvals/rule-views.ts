/**
 * What a grant's rules do. Comparing many rules is costly and views are asked for at every change, so they are
 * kept, and are worked out a rule at a time, with other clients' requests served in between.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SerialQueue } from '../../platform/queues';
import type { RuleView, RuleViews } from '../../protocol/rule';
import type { Narrowing, Terms } from '../../protocol/terms';
import { verdictWord } from '../../words/labels';
import { describeInSteps, describePolicy, type Policy } from '../rules';
import { oncePer, remembered } from '../rules/lookup';
import type { Grant } from '../grants/grant';
import { narrowedTerms, parseScope, rolesOver, policyOf, scopeKeyOf } from '../grants/scope';
import type { State } from '../state';

type Described = Pick<Grant, 'run' | 'terms' | 'approval' | 'end'>;

const known = new WeakMap<Terms, { inputs: unknown[]; views: RuleViews }>();

/** One rule is described in each turn of the event loop. */
const ruleTurns = new SerialQueue();
/** A run's grants go one after another, so asking for many does not give it more of those turns. */
const grantTurnsOf = oncePer((_run: object) => new SerialQueue());

/**
 * What a grant's rules do now, under its targets' marks and its subject's roles. Once it has ended, this is not
 * kept up. Await `prepareRuleViews` first, or the broker does nothing else while they are worked out.
 */
export function ruleViews(grant: Described, state: State): RuleViews {
  const kept = keptViews(grant, state);
  if (kept) return kept;
  const views = describePolicy(policyShown(grant, state));
  known.set(grant.terms, { inputs: inputsOf(grant, state), views });
  return views;
}

/** Works out what `ruleViews` will give for these grants, without holding up other clients. */
export async function prepareRuleViews(grants: Described[], state: State): Promise<void> {
  // In a list of ended grants many have the same rules, which are worked out once.
  const firstWith = new Map<string, Terms>();
  for (const grant of grants) {
    if (keptViews(grant, state)) continue;
    if (grant.end) {
      const first = remembered(firstWith, scopeKeyOf(grant.terms), () => grant.terms);
      copyRuleViews(first, grant.terms);
    }
    await grantTurnsOf(state.runs.get(grant.run) ?? grant).take(async () => {
      // An approver may change the grant, a mark or a role meanwhile.
      while (!keptViews(grant, state)) await describeInTurns(grant, state);
    });
  }
}

/** Lets equal terms, such as the ledger's copy of a request's, have the views that were prepared for them. */
export function copyRuleViews(from: Terms, to: Terms): void {
  const prepared = known.get(from);
  if (prepared) known.set(to, prepared);
}

async function describeInTurns(grant: Described, state: State): Promise<void> {
  const { terms } = grant;
  const inputs = inputsOf(grant, state);
  const steps = describeInSteps(policyShown(grant, state));
  for (;;) {
    await ruleTurns.take(() => nextTurn());
    const { done, value: views } = steps.next();
    if (done) return void known.set(terms, { inputs, views });
  }
}

function keptViews(grant: Described, state: State): RuleViews | undefined {
  const last = known.get(grant.terms);
  if (!last || grant.end) return last?.views;
  const inputs = inputsOf(grant, state);
  const isSame =
    last.inputs.length === inputs.length && inputs.every((input, at) => input === last.inputs[at]);
  return isSame ? last.views : undefined;
}

/** Each of these is replaced, not changed, when an approver edits it. */
function inputsOf(grant: Described, state: State): unknown[] {
  const { registry } = state;
  const roles = rolesOver(grant, state);
  return [
    grant.approval,
    roles?.length,
    ...(roles ?? []),
    ...(roles ? registry.presets() : []),
    ...registry.catalogFor(grant.terms).targets(),
  ];
}

function policyShown(grant: Described, state: State): Policy {
  // A list of old grants must not leave them all parsed.
  return grant.end ? parseScope(grant.terms, state.registry) : policyOf(grant, state);
}

/** What the rules of a request would do if it were approved so. A dropped rule keeps its place and its view. */
export function narrowedRuleViews(grant: Grant, narrowing: Narrowing, state: State): RuleViews {
  const narrowed = describePolicy(policyOf({ terms: narrowedTerms(grant.terms, narrowing) }, state));
  const kept = narrowed.rules.values();
  const requested = ruleViews(grant, state).rules;
  const dropped = requested.filter((_, place) => narrowing.drop?.includes(place)).map(({ text }) => text);
  const spared = narrowed.excluded?.flatMap(({ text, except }) => (dropped.includes(text) ? except : []));
  const rules = requested.map((before, place) => {
    if (narrowing.drop?.includes(place)) return before;
    const after = kept.next().value ?? before;
    const side_effect = sideEffect(before, after, spared?.includes(after.text) ?? false);
    return side_effect ? { ...after, side_effect } : after;
  });
  return { ...narrowed, rules };
}

const verdictPhrases = { allow: 'runs with no prompt', ask: 'asks each time', refused: 'is refused' };

/** Leaves out that a rule asks where the approver chose just that. A `spared` rule lies inside a dropped one. */
function sideEffect(before: RuleView, after: RuleView, spared: boolean): string | undefined {
  const verdict = verdictWord(after);
  const isChosen = after.mode !== before.mode && verdict === 'ask';
  if (verdict !== verdictWord(before) && !isChosen) return `now ${verdictPhrases[verdict]}`;
  const onlyIn = (one: RuleView, other: RuleView) =>
    (one.exceptions ?? []).filter(({ words }) => !other.exceptions?.some((each) => each.words === words));
  const added = onlyIn(after, before).map((exception) => exception.verdict);
  if (added.includes('refuse')) return 'now has some of its calls refused';
  if (added.includes('ask')) return 'now asks for some of its calls';
  if (onlyIn(before, after).length > 0 && !isChosen) return 'now has fewer exceptions';
  return spared ? `still ${verdictPhrases[verdict]}, inside a dropped rule` : undefined;
}
