import type { Preset } from '../../protocol/preset';
import type { Target, TargetView } from '../../protocol/target';
import { matcherVersion } from '../../protocol/terms';
import { usageOf } from '../../words/preset';
import { channelOf, type Channels } from '../channel';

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

export function builtInPresets(channels: Channels, matcher = matcherVersion): Preset[] {
  return channels.flatMap(({ presets }) => presets?.builtIn(matcher) ?? []);
}

/**
 * The catalog with the built-in presets of a matcher version. A record that names none has version 1. A later
 * version's presets are left out: in an older rule, such a name meant an approver's own preset, even if that is gone.
 */
export function underMatcher(catalog: Catalog, version = 1): Catalog {
  if (version >= matcherVersion) return catalog;
  const { channels } = catalog;
  return {
    channels,
    matcher: version,
    target: (name) => catalog.target(name),
    targets: () => catalog.targets(),
    preset: (name) =>
      builtInPresets(channels, version).find((preset) => preset.name === name) ?? ownPreset(name, catalog),
  };
}

/** The preset of that name, unless it is a built-in one. */
function ownPreset(name: string, catalog: Catalog): Preset | undefined {
  const preset = catalog.preset(name);
  return preset && builtInPresets(catalog.channels).includes(preset) ? undefined : preset;
}

/** True if an approver added a preset of that name before a built-in one took the name. Theirs is the one in use. */
export function hidesBuiltIn(name: string, catalog: Catalog): boolean {
  const isBuiltIn = builtInPresets(catalog.channels).some((preset) => preset.name === name);
  return isBuiltIn && ownPreset(name, catalog) !== undefined;
}

/** Those of the presets that a rule on the target may name. */
export function presetsFor(target: Target, presets: Preset[], channels: Channels): TargetView['presets'] {
  const reader = channelOf(target, channels).presets;
  if (!reader || reader.objection?.(target)) return [];
  return presets
    .filter((preset) => reader.owns(preset))
    .map((preset) => ({ name: preset.name, usage: usageOf(preset), summary: preset.summary }));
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
