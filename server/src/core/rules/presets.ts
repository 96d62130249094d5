/** Which presets there are, and for which targets. What one permits is for its channel to read. */
import type { Preset } from '../../protocol/preset';
import type { Target, TargetView } from '../../protocol/target';
import { matcherVersion } from '../../protocol/terms';
import { channelOf, type Channels } from '../channel';
import type { Catalog } from './catalog';

export function builtInPresets(channels: Channels, matcher = matcherVersion): Preset[] {
  return channels.flatMap(({ presets }) => presets?.builtIn(matcher) ?? []);
}

/** The catalog with the built-in presets of a matcher version. A record that names none has version 1. */
export function underMatcher(catalog: Catalog, version = 1): Catalog {
  if (version >= matcherVersion) return catalog;
  const { channels } = catalog;
  return {
    channels,
    matcher: version,
    target: (name) => catalog.target(name),
    targets: () => catalog.targets(),
    preset: (name) =>
      builtInPresets(channels, version).find((preset) => preset.name === name) ?? catalog.preset(name),
  };
}

/** Those of the presets that a rule on the target may name. */
export function presetsFor(target: Target, presets: Preset[], channels: Channels): TargetView['presets'] {
  const reader = channelOf(target, channels).presets;
  if (!reader || reader.objection?.(target)) return [];
  return presets
    .filter((preset) => reader.owns(preset))
    .map((preset) => ({ name: preset.name, usage: usageOf(preset), summary: preset.summary }));
}

const placeholders = { name: 'NAME', folder: '/FOLDER', age: 'DURATION' };

export function usageOf(preset: Preset): string {
  const parameters = Object.entries(preset.parameters ?? {}).map(([name, parameter]) => {
    const text = `${name}=${placeholders[parameter.kind]}`;
    return parameter.optional || parameter.default !== undefined ? `[${text}]` : text;
  });
  return [`@${preset.name}`, ...parameters, ...(preset.sudo ? ['[sudo=yes]'] : [])].join(' ');
}
