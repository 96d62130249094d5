/** A selector is evaluated two ways, which must agree: against one record, and as a search of the indexes. */
import { sameTask } from '../../words/grant';
import type { Fields, Query } from '../../store/ledger';
import { isoTime } from '../../platform/clock';
import { invalid } from '../../protocol/errors';
import type { Selector } from './protocol/schema';
import { parseMoment } from '../../words/time';

/** The selector as it is stored: its times fixed, in UTC. */
export function fixTimes({ since, until, ...rest }: Selector, now: number): Selector {
  const [from, to] = [since, until].map((text) => (text === undefined ? undefined : parseMoment(text, now)));
  if ((from ?? -Infinity) >= (to ?? Infinity)) {
    throw invalid('That time range is empty.', 'Give a `since` that is earlier than `until`.');
  }
  return {
    ...rest,
    ...(from !== undefined && { since: isoTime(from) }),
    ...(to !== undefined && { until: isoTime(to) }),
  };
}

export function selects(selector: Selector, fields: Fields, time: number): boolean {
  const { since, until, task, subject, calls } = selector;
  return (
    (since === undefined || time >= Date.parse(since)) &&
    (until === undefined || time < Date.parse(until)) &&
    (['run', 'grant', 'target'] as const).every((name) =>
      [undefined, fields[name]].includes(selector[name]),
    ) &&
    (calls === undefined || calls.some((call) => call === fields.call)) &&
    (task === undefined || (typeof fields.task === 'string' && sameTask(task, fields.task))) &&
    (subject === undefined || [fields.subject, fields.approver, fields.by].includes(subject))
  );
}

export function queryFor({ since, until, subject, calls, ...rest }: Selector): Query {
  const ms = (time: string | undefined) => (time === undefined ? undefined : Date.parse(time));
  return { ...rest, call: calls, person: subject, since: ms(since), until: ms(until) };
}
