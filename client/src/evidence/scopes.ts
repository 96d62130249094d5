/** Which records an export or a hold is about. */
import type { Selection } from '../../../server/src/features/exports/protocol/schema';
import type { Selector } from '../../../server/src/features/retention/protocol/schema';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { localTime } from '../../../server/src/words/time';

export interface RecordChoice {
  label: string;
  detail?: string;
  selection: Selection;
}

export const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined);

/** What a record belongs to, narrowest first. */
export function scopesOfRecord(record: LogRecord): RecordChoice[] {
  const owners = (['grant', 'task', 'run', 'target'] as const).flatMap((field) => {
    const value = textOf(record[field]);
    return value ? { label: `Its ${field}`, selection: { [field]: value } } : [];
  });
  const until = new Date(Date.parse(record.time) + 1).toISOString();
  return owners.length > 0 ? owners : [{ label: 'This record', selection: { since: record.time, until } }];
}

/** What a sidebar row stands for, or with no row all that the sidebar knows. */
export function scopesOfRow(row: unknown, { grants, holds = [] }: Overview): RecordChoice[] {
  const { kind, key } = (row instanceof Object ? row : {}) as Record<string, unknown>;
  const field = (['grant', 'task', 'run', 'hold'] as const).find((name) => textOf(kind)?.startsWith(name));
  if (field && typeof key === 'string')
    return [{ label: key, selection: { [field === 'hold' ? 'case' : field]: key } }];
  return [
    ...[...new Set(grants.map(({ task }) => task))].map((task) => ({ label: 'A task', selection: { task } })),
    ...holds.map((hold) => ({ label: 'A case', selection: { case: hold.case } })),
    ...grants.map(({ grant, task, purpose }) => ({
      label: 'A grant',
      detail: `${task} · ${purpose}`,
      selection: { grant },
    })),
    { label: 'The whole ledger', selection: {} },
  ];
}

/** The narrowest selector that covers the selection. It may cover more. */
export function selectorOf({ since, until, run, grant, task, target, person }: Selection): Selector {
  return { since, until, run, grant, task, target, subject: person };
}

/** Such as `task INC-482, since 4:30 PM`. */
export function inWords(selection: Selection | Selector, now: number): string {
  const words = Object.entries(selection).flatMap(([field, value]: [string, unknown]) => {
    if (value === undefined) return [];
    const text = [value].flat().map(String).join(' or ');
    const isTime = ['since', 'until'].includes(field) && text.endsWith('Z');
    return `${field} ${isTime ? localTime(text, now) : text}`;
  });
  return words.join(', ') || 'every record';
}
