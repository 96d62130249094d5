import type { Preset } from '../../../protocol/preset';
import { bindWithoutBounds } from '../../preset-settings';
import type { Step } from '../../shell-words';
import { dockerRead } from './docker';
import { hostHealth } from './host';
import { kubectlRead } from './kubectl';
import { matchPreset, presetObjection } from './match';
import { journalRead, systemdRead } from './systemd';
import { fileRead, filters } from './text';
import { triage } from './triage';
import { version1Presets } from './version-1';

/** All are reads. Each lists what is permitted, so a flag that a later version of a program adds is refused. */
export const builtInPresets: Preset[] = [
  kubectlRead,
  journalRead,
  systemdRead,
  dockerRead,
  hostHealth,
  fileRead,
  triage,
];

const boundFilters = bindWithoutBounds(filters);
/** What a later version left out reaches too far, but it still only reads. */
export const widestReads = [...new Set([...builtInPresets, ...version1Presets])].map(bindWithoutBounds);

/** True for a step that only trims what a pipe hands it, and so needs no rule. */
export function isFilter(step: Step): boolean {
  return step.joint === '|' && matchPreset(boundFilters, step);
}

/** Why a step that looks like a filter is not one. */
export function filterObjection(step: Step): string | undefined {
  return step.joint === '|' ? presetObjection(boundFilters, step) : undefined;
}

/** True if a built-in preset, at its widest, would cover the step. */
export function isRead(step: Step): boolean {
  return widestReads.some((bound) => matchPreset(bound, step));
}
