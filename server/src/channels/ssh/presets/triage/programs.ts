/**
 * The programs of @triage, by family. Nothing listed writes, runs another program, reads a file that the agent names
 * outside the rule's folders, or connects to an address of the agent's choice.
 */
import type { PresetCommand } from '../../../../protocol/preset';
import { containers } from './containers';
import { curl } from './curl';
import { exact } from './exact';
import { find } from './find';
import { host } from './host';
import { helm, kubectl, kubectlRaw } from './kubectl';
import { network } from './network';
import { ps } from './ps';
import { software } from './software';
import { systemd } from './systemd';

export const programs: PresetCommand[] = [
  ...host,
  ...ps,
  ...network,
  ...systemd,
  ...containers,
  kubectl,
  kubectlRaw,
  helm,
  ...curl,
  find,
  ...software,
  ...exact,
];
