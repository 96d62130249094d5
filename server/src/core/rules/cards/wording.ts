import type { Pattern, Rule } from '../matcher';

/** What a card or an editor needs from a channel to explain a rule. Only `words` is required. */
export interface RuleWording<P extends Pattern = Pattern> {
  /** What the pattern permits, as a sentence without its full stop. */
  words(pattern: P): string;
  /** What makes a rule wider than it may look. */
  warnings?(rule: Rule<P>): string[];
  /** For each rule on production that may do more than read. */
  productionWarning?: string;
  /** `exact` if its example is its only call, and `open` if examples say nothing of what its other calls do. */
  breadth?(pattern: P): 'exact' | 'open' | undefined;
  /**
   * Parts of `own` that `other` may match or resemble. The card puts examples from them through the gate's own
   * decision, so a wrong guess does no harm. The default is both patterns.
   */
  overlap?(own: P, other: P): P[];
  /** False only if no call matches both. The default is whether `overlap` finds anything. */
  mayOverlap?(own: P, other: P): boolean;
  /** The patterns that a preset stands for, if it is compared through each of them. */
  expansions?(pattern: P): { text: string }[];
  /** How an ACTION may start, for completion. */
  starts?: string[];
}
