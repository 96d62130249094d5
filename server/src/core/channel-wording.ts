/** The parts of a channel that serve cards and editors. No decision depends on them. */
import type { Target } from '../protocol/target';
import type { Pattern, Rule } from './rules/matcher';

/** What a card or an editor needs from a channel to explain a rule. Only `words` is required. */
export interface RuleWording<P extends Pattern = Pattern> {
  /** What the pattern permits, as a sentence without its full stop. */
  words(pattern: P): string;
  /** What makes a rule wider than it may look. */
  warnings?(rule: Rule<P>, target: Target): string[];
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
  /**
   * The patterns that a preset stands for, if it is compared through each of them. Comparing has a budget, which
   * is charged by the length of each `text`, so that may leave out what costs nothing to compare.
   */
  expansions?(pattern: P): { text: string }[];
  /** How an ACTION may start, for completion. */
  starts?: string[];
}

/** An entry of `targets`. */
export interface ListedTarget {
  target: Target;
  /** The part of the target, such as a path, that actions must stay within. Empty for all of it. */
  within: string;
  /** It was given as a URL, and not by name. */
  byUrl: boolean;
}

/** How a channel reads a grant file's `targets` and `allowed_actions`, which do not say which target an action is for. */
export interface GrantFileSyntax {
  /** The target that a URL means. The default is the one with exactly that address. */
  find?(url: string, targets: Target[]): ListedTarget | undefined;
  /** Whether an action is written for this channel. The default is `maybe`. */
  recognizes?(action: string): 'yes' | 'maybe' | 'no';
  /** The action as a rule on the target has it, or undefined if it is outside what is listed. */
  relative?(action: string, listed: ListedTarget): string | undefined;
}
