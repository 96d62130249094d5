import type { Target } from '../../../protocol/target';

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
