import * as files from 'node:fs/promises';
import { channels } from '../channels';
import type { Channels } from '../core/channel';
import { describeRun } from '../platform/process/describe-run';
import { findRun, isAlive } from '../platform/process/find-run';
import type { Processes } from '../core/identity/runs';
import type { Clock } from '../platform/clock';
import type { Files } from '../platform/files';
import { systemClock } from '../platform/system-clock';

/** The world outside the broker. Tests pass their own. */
export interface Machine {
  clock: Clock;
  files: Files;
  processes: Processes;
  channels: Channels;
}

export function realMachine(dist: string): Machine {
  return {
    clock: systemClock,
    files,
    processes: { find: (pid) => findRun(pid, dist), describe: describeRun, isAlive },
    channels,
  };
}
