import type { Preset } from '../../../protocol/preset';
import type { Catalog } from '../../../core/rules/catalog';
import { dockerRead } from './docker';
import { hostHealth } from './host';
import { kubectlRead } from './kubectl';
import { journalRead, systemdRead } from './systemd';
import { fileRead } from './text';
import { version1Presets } from './version-1';

/** All are reads. Each lists what is permitted, so a flag that a later version of a program adds is refused. */
export const builtInPresets: Preset[] = [
  kubectlRead,
  journalRead,
  systemdRead,
  dockerRead,
  hostHealth,
  fileRead,
];

/** The catalog with the built-in presets of a matcher version. A record that names none has version 1. */
export function underMatcher(catalog: Catalog, version = 1): Catalog {
  if (version > 1) return catalog;
  return {
    matcher: version,
    target: (name) => catalog.target(name),
    targets: () => catalog.targets(),
    preset: (name) => version1Presets.find((preset) => preset.name === name) ?? catalog.preset(name),
  };
}
