import * as z from 'zod';

export const Mode = z.enum(['allow', 'ask']);
export type Mode = z.infer<typeof Mode>;

/** What an action does to the target, as an approver, a preset or the HTTP method says. */
export const ActionClass = z.enum(['read', 'reversible', 'irreversible', 'unclassed']);
export type ActionClass = z.infer<typeof ActionClass>;

/** What becomes of a call that is running when its grant ends. */
export const OnEnd = z.enum(['cancel', 'finish']);
export type OnEnd = z.infer<typeof OnEnd>;

/** A rule as it is stored and signed: `TARGET [options] ACTION`, and how it is used. */
export const RuleText = z.object({ text: z.string(), mode: Mode });
export type RuleText = z.infer<typeof RuleText>;

export const Verdict = z.enum(['allow', 'ask', 'refuse']);
export type Verdict = z.infer<typeof Verdict>;

/** A part of a rule that another rule, a mark or a role makes stricter. With the rule's own verdict, it is the reason for that. */
export const RuleException = z.object({
  verdict: Verdict,
  /** Which calls, and why, in a sentence. */
  words: z.string(),
  /** The dropped rule that is the cause. */
  dropped: z.string().optional(),
});
export type RuleException = z.infer<typeof RuleException>;

/** A rule as a person sees it, among the other rules of its grant. */
export const RuleView = RuleText.extend({
  target: z.string(),
  /** What it permits, in a sentence. */
  words: z.string(),
  class: ActionClass,
  /** True if no call runs without a prompt: by the rule's mode, or because another rule, a mark or a role insists. */
  asks: z.boolean(),
  /** Every call is refused. */
  refused: z.literal(true).optional(),
  /** Their words are among the warnings too. */
  exceptions: z.array(RuleException).optional(),
  on_end: OnEnd,
  by: z.string().optional(),
  /** Under a narrowing: what the changes to other rules mean for this one, as in `now asks each time`. */
  side_effect: z.string().optional(),
  warnings: z.array(z.string()),
});
export type RuleView = z.infer<typeof RuleView>;

export const RuleViews = z.object({
  /** In the order of `Terms.rules`. */
  rules: z.array(RuleView),
  /** Dropped rules. What one matches is refused, except under the kept rules that are listed with it. */
  excluded: z.array(z.object({ text: z.string(), except: z.array(z.string()) })).optional(),
});
export type RuleViews = z.infer<typeof RuleViews>;

/** An approver's standing word on part of a target. No grant overrides it. */
export const Mark = z.object({
  /** A rule's ACTION, or `**` for the whole target. */
  action: z.string(),
  as: z.enum(['never', 'always-ask', 'read', 'reversible', 'irreversible']),
});
export type Mark = z.infer<typeof Mark>;
