import { type Clock, isoTime } from '../../platform/clock';
import type { Deadline } from '../../protocol/events/grants';
import { byBroker, type End, type Grant } from './grant';

export function deadlineIn(ms: number, clock: Clock): Deadline {
  return { at: isoTime(clock.now() + ms), boot: clock.boot, uptime_ms: clock.uptime() + ms };
}

/** The earlier clock wins, and a reboot leaves nothing. Zero counts as passed. */
export function timeLeft(deadline: Deadline, clock: Clock): number {
  if (deadline.boot !== clock.boot) return 0;
  return Math.max(0, Math.min(Date.parse(deadline.at) - clock.now(), deadline.uptime_ms - clock.uptime()));
}

/** The grant's end, if its deadline has passed or the machine has restarted since it was set. */
export function dueEnd(grant: Grant, clock: Clock): End | undefined {
  const deadline = grant.approval?.ends ?? grant.lapses;
  if (timeLeft(deadline, clock) > 0) return undefined;
  const booted = Math.max(clock.now() - clock.uptime(), Date.parse(grant.approval?.at ?? grant.requestedAt));
  if (deadline.boot !== clock.boot && booted < Date.parse(deadline.at)) {
    return { at: isoTime(booted), source: 'rebooted', ...byBroker };
  }
  return { at: deadline.at, source: grant.approval ? 'expired' : 'lapsed', ...byBroker };
}
