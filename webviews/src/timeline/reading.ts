/** A view in words: how its search was read, what it found, and how far back it reaches. */
import { joined } from '../../../server/src/words/text';
import type { View } from './feed';
import { type Query, unknownFields } from './query';
import { callOf, isWrite } from './rows';
import { moment } from './time';
import { counted } from './words';

const and = new Intl.ListFormat('en');

/** Such as `Rows with “void” and “in_123” · whose task is “INC-482” · since 12:18:00 PM`. Empty with no search. */
export function readingOf(query: Query): string {
  const {
    words,
    fields,
    period: { since, until },
  } = query;
  const reading = joined(
    words.length > 0 && `with ${and.format(words.map((word) => `“${word}”`))}`,
    ...unknownFields(query).map((name) => `${name} is not a field`),
    ...Object.entries(fields).map(
      ([field, value]) => `whose ${field} ${field === 'agent' ? 'has' : 'is'} “${value}”`,
    ),
    since !== undefined && `since ${moment(since)}`,
    until !== undefined && `until ${moment(until)}`,
  );
  return reading && `Rows ${reading}`;
}

export function tallyOf({ rows, query: { isRaw } }: View): string {
  const records = rows.reduce((sum, row) => sum + row.records.length, 0);
  if (isRaw) return counted(records, 'record');
  const calls = rows.filter(({ lead }) => callOf(lead) !== undefined).length;
  const writes = rows.filter(isWrite).length;
  return joined(
    counted(rows.length, 'row'),
    calls > 0 && counted(calls, 'call'),
    writes > 0 && counted(writes, 'write'),
  );
}

/** Undefined if the view has every match. */
export function cutOf({ cutAt, wholeCutAt, isEarly, query }: View): string | undefined {
  if (cutAt === undefined) return undefined;
  if (isEarly) return 'Reading older records…';
  if (query.words.length === 0) return `Records before ${moment(cutAt)} are not listed.`;
  const unlisted = wholeCutAt ? ` Matches before ${moment(wholeCutAt)} are not all listed.` : '';
  return `Before ${moment(cutAt)}, only whole ids, tasks, targets, people and outcomes were searched.${unlisted}`;
}
