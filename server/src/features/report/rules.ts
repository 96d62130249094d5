/** What a grant's rules did. An `allow` rule may still have asked: for an irreversible action, a mark, or another rule. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseScope } from '../../core/grants/scope';
import { eventOf } from '../../core/recorder';
import { describeInSteps } from '../../core/rules';
import type { Registry } from '../../core/targets/registry';
import { isCurfewError } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import type { Terms } from '../../protocol/terms';
import type { Records } from '../../store/ledger';
import { verdictWord } from '../../words/labels';

export interface ReportedRule {
  text: string;
  verdict: ReturnType<typeof verdictWord>;
}

/** Under the marks that the targets had at record `seq`, since one that came later says nothing of what the grant could do. */
export async function rulesAsOf(
  seq: number,
  terms: Terms,
  { ledger, registry }: { ledger: Records; registry: Registry },
): Promise<ReportedRule[]> {
  const targets = new Map<string, Target>();
  for (const { name } of terms.targets) {
    const query = { kind: ['target_saved'], target: name, before: seq, newestFirst: true, limit: 1 };
    for await (const entry of ledger.read(query)) {
      const event = eventOf(entry);
      if (event.kind === 'target_saved') targets.set(name, event.definition);
    }
  }
  const catalog = {
    ...registry.catalogFor(terms),
    target: (name: string) => targets.get(name),
    targets: () => [...targets.values()],
  };
  try {
    const steps = describeInSteps(parseScope(terms, { catalogFor: () => catalog }));
    for (;;) {
      await nextTurn();
      const { done, value } = steps.next();
      if (done) return value.rules.map((view) => ({ text: view.text, verdict: verdictWord(view) }));
    }
  } catch (error) {
    // Damage has taken a target or a preset.
    if (isCurfewError(error)) return rulesAsWritten(terms);
    throw error;
  }
}

export function rulesAsWritten({ rules }: Terms): ReportedRule[] {
  return rules.map(({ text, mode }) => ({ text, verdict: mode }));
}
