import type { PresetCommand } from '../../../../protocol/preset';
import { hostHealth } from '../host';

export const programs: PresetCommand[] = [
  ...(hostHealth.commands ?? []),
  { program: 'curl', flags: ['-s --silent'], operands: { each: '$url', min: 1 } },
];
