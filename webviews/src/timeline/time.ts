/** How the timeline writes times, which stretch of time its picture shows, and where the axis has ticks. */
import type { Lane } from '../../../server/src/features/timeline/protocol/methods';

export interface TimeSpan {
  from: number;
  to: number;
}

const [aSecond, aMinute, anHour, aDay] = [1000, 60_000, 3_600_000, 86_400_000];
const shortest = 10 * aSecond;

export const isOpen = ({ state }: Lane) => state === 'active' || state === 'pending';

export function spanOf(lane: Lane, now: number): TimeSpan {
  const from = Date.parse(lane.requested_at);
  const end = isOpen(lane) ? now : Date.parse(lane.ended_at ?? lane.requested_at);
  return { from, to: Math.max(from, end, ...lane.marks.map(({ to }) => to)) };
}

export function spanAround(lanes: Lane[], now: number): TimeSpan {
  const spans = lanes.map((lane) => spanOf(lane, now));
  const from = Math.min(now, ...spans.map((span) => span.from));
  return { from, to: Math.max(from + shortest, ...spans.map((span) => span.to)) };
}

/** The lanes back to the last long pause. Beside last week's, today's would be slivers. Takes the latest first. */
export function latestOf(lanes: Lane[], now: number): Lane[] {
  const lull = lanes.findIndex((lane, place) => {
    const { from, to } = spanAround(lanes.slice(0, place), now);
    return place > 0 && from - spanOf(lane, now).to > Math.max(anHour, to - from);
  });
  return lull < 0 ? lanes : lanes.slice(0, lull);
}

const steps = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * aSecond, count * aMinute]),
  ...[1, 2, 3, 6, 12].map((count) => count * anHour),
  ...[1, 2, 7, 14, 30, 90, 365].map((count) => count * aDay),
].sort((a, b) => a - b);

/** At most `most` round local times. */
export function ticksOf({ from, to }: TimeSpan, most: number): { time: number; label: string }[] {
  const step = steps.find((size) => (to - from) / size < most) ?? (to - from) / most;
  const zone = new Date(from).getTimezoneOffset() * aMinute;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const isMidnight = (time - zone) % aDay === 0;
    // Noon, so that a change to or from summer time moves no tick to another day.
    const label =
      step >= aDay || isMidnight ? day(time + aDay / 2) : (step < aMinute ? second : minute)(time);
    ticks.push({ time, label });
  }
  return ticks;
}

/** Each format is made once, since a scrolling list uses it for every row. */
const format = (options: Intl.DateTimeFormatOptions) => {
  const made = new Intl.DateTimeFormat(undefined, options);
  return (time: number | string) => made.format(new Date(time)).replace(/\s/g, ' ');
};

const day = format({ month: 'short', day: 'numeric' });
const minute = format({ hour: 'numeric', minute: '2-digit' });
const second = format({ hour: 'numeric', minute: '2-digit', second: '2-digit' });
export const inFull = format({ dateStyle: 'medium', timeStyle: 'long' });

export const isSameDay = (a: number | string, b: number | string) =>
  new Date(a).toDateString() === new Date(b).toDateString();

/** With the day, unless that is today. */
export const moment = (time: number | string) =>
  isSameDay(time, Date.now()) ? second(time) : `${day(time)}, ${second(time)}`;

export const between = (from: number, to: number) =>
  `${moment(from)} – ${isSameDay(from, to) ? second(to) : moment(to)}`;
