import type { Preset } from '../../../protocol/preset';
import { dockerRead } from './docker';
import { hostHealth } from './host';
import { kubectlRead } from './kubectl';
import { journalRead, systemdRead } from './systemd';
import { fileRead } from './text';

/** All are reads. Each lists what is permitted, so a flag that a later version of a program adds is refused. */
export const builtInPresets: Preset[] = [
  kubectlRead,
  journalRead,
  systemdRead,
  dockerRead,
  hostHealth,
  fileRead,
];
