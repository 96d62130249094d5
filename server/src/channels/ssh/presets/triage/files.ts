import type { PresetCommand } from '../../../../protocol/preset';
import { fileRead } from '../text';

export const fileReaders: PresetCommand[] = fileRead.commands ?? [];
