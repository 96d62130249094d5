/** What a channel tells the rules about its calls. `decide` draws the conclusions, the same way for every channel. */
import type { Action, Input } from '../../protocol/action';
import type { CurfewError } from '../../protocol/errors';
import type { Preset } from '../../protocol/preset';
import type { ActionClass, Mode, OnEnd, RuleText } from '../../protocol/rule';
import type { Target } from '../../protocol/target';

/** The ACTION of a rule or a mark, parsed. The kind `catch-all` is the core's `**`, and no channel is given one. */
export interface Pattern {
  kind: string;
  /** In its normal spelling, which parses to the same pattern. */
  text: string;
  preset?: Preset;
}

export interface Rule<P extends Pattern = Pattern> {
  /** In its normal spelling, which parses to the same rule. */
  text: string;
  mode: Mode;
  target: string;
  pattern: P;
  /** Absent unless the rule says. */
  onEnd?: OnEnd;
  stdin: boolean;
  by?: string;
  /** An `ask` rule that has no say in what an `allow` rule covers. */
  otherwise?: true;
  /** The `matcherVersion` that it is read under. */
  matcher: number;
}

export interface ParsedCall {
  channel: string;
  target: string;
  facts: LoggedFacts;
  /** At least one. */
  parts: CallPart[];
  /** Its body, or its stdin. */
  input?: Input;
  /** Why nothing can cover it, not even the catch-all. */
  uncoverable?: string;
  /** The same call as matcher version 1 reads it, if that differs. Then `parts` ignore the rules of that version. */
  inVersion1?(): ParsedCall;
}

/** What the ledger may keep of a call. */
export interface LoggedFacts {
  /** For the long-lived log: method and route template, or program and verb. Never an id or an argument. */
  operation: string;
  /** For the protected part. After the target's name it reads as the same call, less what no rule names. */
  submitted: string;
  /** The call had a query, of which `submitted` lacks some or all. */
  query_omitted?: true;
  /** Values that a search should find the call by. */
  identifiers: string[];
  /** By template name. */
  values?: Record<string, string>;
}

/** Something that needs a rule of its own: a whole request, or one command of a pipeline. */
export interface CallPart<P extends Pattern = Pattern> {
  /** True only if it certainly is what the pattern names. This is how access is given. */
  matches(pattern: P): boolean;
  /** True if it may be that, in another spelling. This is how access is restricted. A mark has no `rule`. */
  resembles(pattern: P, rule?: Rule<P>): boolean;
  /** Its class, unless a preset or a mark gives it one. */
  ownClass(): ActionClass;
  /** The `asking` rules that apply to it in any spelling. The default is all that it resembles. */
  guards?(asking: Rule<P>[], matching: Rule<P>[]): Rule<P>[];
  /** True for a rule that it matches and that still has no say in it. */
  ignores?(rule: Rule<P>): boolean;
  /** It only trims the output of another part. */
  needsNoRule?: boolean;
  /** Only a rule with `[stdin]` covers it. */
  readsStdin?: boolean;
}

/** What rules and marks say of one part. */
export interface Finding<P extends Pattern = Pattern> {
  matching: Rule<P>[];
  covered: boolean;
  class: ActionClass;
  /** Neither the channel, nor a preset, nor a mark that certainly applies has classed it. */
  unclassed: boolean;
}

/** A channel's last word on a call that rules cover. */
export interface ReadyCall<A extends Action = Action> {
  /** Send exactly this. */
  action: A;
  /** For the ledger: the text that is sent, if it is not the one that was submitted. */
  respelled?: string;
  warnings: string[];
  /** The call asks whatever the rules say. This is the reason, for the card of a grant. */
  asksBecause?: string;
  /** It counts only if it is graver than the class of the parts. */
  class?: ActionClass;
}

/** What an agent is told of a call that rules do not cover. */
export interface Advice {
  hint: string;
  /** The sentence of `hint` that names a built-in preset for the call. */
  offer?: string;
  /** The text of the rule that came closest. */
  nearest?: string;
  /** Rules that would cover the call, ready to request. */
  missing?: RuleText[];
}

interface MatcherTypes {
  call: ParsedCall;
  action: Action;
  pattern: Pattern;
}

/** `findings` are in the order of `call.parts`. If one is not `covered` in `ready`, the catch-all covers the call. */
export interface Matcher<T extends MatcherTypes = MatcherTypes> {
  /** Throws a CurfewError that says how to write it. `version` is a `matcherVersion`. */
  parsePattern(action: string, target: Target, use: 'rule' | 'mark', version: number): T['pattern'];
  /**
   * What could hide a marked action in the parts that no rule covers, such as a script. The catch-all does not take
   * such a call past a `never` mark. A channel whose calls can carry code must give this.
   */
  hiddenFromMarks?(call: T['call'], findings: Finding<T['pattern']>[]): string | undefined;
  /** What the ledger keeps, where the rules that match tell more than `call.facts`, such as a route's template. */
  facts?(call: T['call'], findings: Finding<T['pattern']>[]): LoggedFacts;
  ready(call: T['call'], findings: Finding<T['pattern']>[], target: Target): ReadyCall<T['action']>;
  advise(
    call: T['call'],
    findings: Finding<T['pattern']>[],
    target: Target,
    rules: Rule<T['pattern']>[],
  ): Advice;
  /** True only if `outer` matches every call that `inner` does. */
  liesInside(inner: T['pattern'], outer: T['pattern']): boolean;
  /**
   * ACTIONs from across the pattern, reads first. `other` asks for examples unlike the usual ones, with other words
   * for the wildcards, in case another rule happens to name a usual one.
   */
  examples(pattern: T['pattern'], target: Target, other?: boolean): string[];
  /** An ACTION that does nothing on any target. It is the catch-all's example. */
  harmlessAction: string;
}

export interface PresetReader<P extends Pattern = Pattern> {
  /** Those that Curfew comes with, as they are under a `matcherVersion`. */
  builtIn(matcher: number): Preset[];
  /** True if the preset is for this channel's targets. */
  owns(preset: Preset): boolean;
  /** Throws unless an approver's preset is well formed. Returns the names of the parameters that it uses. */
  check(preset: Preset): string[];
  /** `settings` is what follows `@name` in a rule. */
  parse(preset: Preset, settings: string, version?: number, target?: Target): P;
  /** Why the target takes no preset at all. */
  objection?(target: Target): CurfewError | undefined;
}
