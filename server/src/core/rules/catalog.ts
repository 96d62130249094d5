import type { Preset } from '../../protocol/preset';
import type { Target } from '../../protocol/target';
import type { Channels } from '../channel';

/** The targets and presets that an approver has set up, as they are now. */
export interface Catalog {
  channels: Channels;
  target(name: string): Target | undefined;
  targets(): Target[];
  preset(name: string): Preset | undefined;
  /** For completion. Without it, only the built-in presets are offered. */
  presets?(): Preset[];
  /** The `matcherVersion` that rules are read under. The default is the latest. */
  matcher?: number;
}

/** Quotes a short piece of input for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** Splits off the first word. Both halves are trimmed at the split. */
export function firstWord(text: string): [word: string, rest: string] {
  const start = text.trimStart();
  const end = start.search(/\s/);
  return end < 0 ? [start, ''] : [start.slice(0, end), start.slice(end).trimStart()];
}
