import type { PresetCommand } from '../../../../protocol/preset';

export const textTools: PresetCommand[] = [{ program: 'tr', operands: { each: '<text>', min: 1, max: 2 } }];
