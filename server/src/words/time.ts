/** Durations and times, as people type them and read them. */
import { invalid } from '../protocol/errors';

const units = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** Reads `90s`, `20m`, `1h30m` or `400d` as milliseconds. */
export function parseDuration(text: string): number {
  const match = /^(?:(\d{1,5})d)?(?:(\d{1,6})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s)?$/.exec(text.trim());
  const ms = units.reduce((sum, [, size], index) => sum + size * Number(match?.[index + 1] ?? 0), 0);
  if (ms === 0) {
    throw invalid(
      `${JSON.stringify(text.slice(0, 40))} is not a duration.`,
      'Give a number above zero with a unit, such as 90s, 20m, 1h30m or 400d.',
    );
  }
  return ms;
}

const longUnit = /(?<=\d) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z]) ?/gi;

/** `1 hour 30 min` as `1h30m`, for what a person types. Presets match by `parseDuration`, so that stays strict. */
export const withShortUnits = (text: string) =>
  text.replace(longUnit, (_, unit: string) => unit.charAt(0).toLowerCase());

/** The inverse of `parseDuration`, rounded up to whole seconds. */
export function formatDuration(ms: number): string {
  let rest = Math.max(0, Math.ceil(ms / 1000) * 1000);
  let text = '';
  for (const [unit, size] of units) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

const zoned = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/i;

/** A bare number too, which is then refused for lacking a unit. */
const isDuration = (text: string) => /^\d+[dhms]?(\d+[hms])*$/.test(text);

/** `Date.parse` rolls 30 February over into March. */
const isRealDay = (day: string) => new Date(`${day}T00:00Z`).toJSON().startsWith(day);

/** Reads an RFC 3339 time, which must have a zone. */
export function parseTime(text: string): number {
  const day = zoned.exec(text.trim())?.[1];
  const ms = Date.parse(text.trim());
  if (!day || Number.isNaN(ms) || !isRealDay(day)) {
    throw invalid(
      `${JSON.stringify(text.slice(0, 40))} is not a time with a zone.`,
      'Write it as 2031-04-18T16:30:00Z or 2031-04-18T18:30:00+02:00.',
    );
  }
  return ms;
}

/** Reads a time with a zone, a date (its local midnight), or a duration back from `now`. */
export function parseMoment(text: string, now: number): number {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) {
    parseTime(`${text}T00:00Z`);
    return Date.parse(`${text}T00:00`);
  }
  return isDuration(text) ? now - parseDuration(text) : parseTime(text);
}

/** As `parseMoment`, but a duration counts forward, and the moment must be still to come. */
export function parseFuture(text: string, now: number): number {
  const ms = isDuration(text) ? now + parseDuration(text) : parseMoment(text, now);
  if (ms > now) return ms;
  throw invalid(`${text} has passed.`, 'Give a later date, or a duration from now such as 90d.');
}

/** A time as a person reads it: in their zone, and with the day unless that is today. */
export function localTime(time: string | number, now: number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date(now).toDateString();
  const day = isToday ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString(undefined, { ...day, hour: 'numeric', minute: '2-digit' }).replace(/\s/g, ' ');
}

/** Whole minutes, and in the last minute seconds. */
export function formatTimeLeft(until: string, now: number): string {
  const ms = Date.parse(until) - now;
  return formatDuration(ms > 60_000 ? Math.ceil(ms / 60_000) * 60_000 : ms);
}
