import { type Clock, isoTime } from '../../platform/clock';
import type { Deadline } from '../../protocol/events/grants';

export function deadlineIn(ms: number, clock: Clock): Deadline {
  return { at: isoTime(clock.now() + ms), boot: clock.boot, uptime_ms: clock.uptime() + ms };
}

/** The earlier clock wins, and a reboot leaves nothing. Zero counts as passed. */
export function timeLeft(deadline: Deadline, clock: Clock): number {
  if (deadline.boot !== clock.boot) return 0;
  return Math.max(0, Math.min(Date.parse(deadline.at) - clock.now(), deadline.uptime_ms - clock.uptime()));
}
