import { linux } from './linux';
import { macos } from './macos';
import type { ProcessTable } from './table';
import { windows } from './windows';

const tables: Partial<Record<NodeJS.Platform, ProcessTable>> = { linux, darwin: macos, win32: windows };

/** Undefined where runs are unattested. */
export const systemTable = tables[process.platform];
