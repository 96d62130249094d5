/** Which records an export or a hold is about. */
import type { Selection } from '../../../server/src/features/exports/protocol/schema';
import type { Selector } from '../../../server/src/features/retention/protocol/schema';
import type { ShownRows } from '../../../server/src/features/timeline/protocol/page';
import { CurfewError, invalid } from '../../../server/src/protocol/errors';
import { limits } from '../../../server/src/protocol/limits';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import type { Requester } from '../../../server/src/sdk/client';
import { distinctTasks } from '../../../server/src/words/grant';
import { joined, plural } from '../../../server/src/words/text';
import { localTime } from '../../../server/src/words/time';

export interface RecordChoice {
  label: string;
  detail?: string;
  selection: Selection;
}

const wholeLedger: RecordChoice = { label: 'The whole ledger', selection: {} };

export const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined);

export async function recordAt(broker: Requester, seq: number, ledger?: string): Promise<LogRecord> {
  const [record] = (await broker.request('log/read', { ledger, after: seq - 1, before: seq + 1 })).records;
  if (!record) throw new CurfewError('not_found', `The ledger has no record ${seq}.`);
  return record;
}

/** What a record belongs to, narrowest first. An export of a target or a time reads only one ledger, so it names `ledger`. */
export function scopesOfRecord(record: LogRecord, ledger?: string): RecordChoice[] {
  const owners = (['grant', 'task', 'run', 'target'] as const).flatMap((field) => {
    const value = textOf(record[field]);
    const selection = field === 'target' ? { target: value, ledger } : { [field]: value };
    return value ? { label: `Its ${field}`, selection } : [];
  });
  const until = new Date(Date.parse(record.time) + 1).toISOString();
  return owners.length > 0
    ? owners
    : [{ label: 'This record', selection: { since: record.time, until, ledger } }];
}

/** Whatever else is offered is exactly the timeline's rows, or says how it differs. Each task among them comes next. */
export function scopesOfShown(shown: ShownRows, use: 'hold' | 'export'): RecordChoice[] {
  const { selection, calls, others, tasks, isCut } = shown;
  const isExact = selection && (use === 'export' || canBeHeld(selection));
  if (isExact && fieldsOf(selection).length > 0) return [{ label: 'These records', selection }];
  const eachTask = tasks.map((task) => ({ label: 'A whole task', selection: { task } }));
  if (isExact) return [...eachTask, wholeLedger];
  const caveats = joined(
    isCut && 'Older records were not searched',
    others > 0 && `Leaves out ${plural(others, 'other row')}`,
  );
  if (calls.length > 0 && calls.length <= limits.callsInFilter)
    return [{ label: 'The calls on show', detail: caveats, selection: { calls } }, ...eachTask];
  if (tasks.length > 0) return eachTask;
  throw invalid(
    calls.length > 0 ? 'Over 1,000 calls are on show.' : 'No call or task is on show.',
    'Change the search, or select a row.',
  );
}

const rowFields = {
  hold: 'case',
  subject: 'person',
  grant: 'grant',
  task: 'task',
  run: 'run',
  target: 'target',
};

/** The field in which a sidebar row's key is found. A row's kind may go on after a dot, as in `grant.active`. */
export function fieldOfRow(row: unknown): string | undefined {
  const kind = row instanceof Object && 'kind' in row ? textOf(row.kind)?.split('.')[0] : undefined;
  return Object.entries(rowFields).find(([name]) => name === kind)?.[1];
}

/** What a sidebar row stands for, or with no row all that the sidebar knows. */
export function scopesOfRow(row: unknown, { grants, holds = [] }: Overview): RecordChoice[] {
  const [field, key] = [fieldOfRow(row), textOf((row as { key?: unknown } | undefined)?.key)];
  if (field && key !== undefined) return [{ label: key, selection: { [field]: key } }];
  return [
    ...distinctTasks(grants.map(({ task }) => task)).map((task) => ({
      label: 'A task',
      selection: { task },
    })),
    ...holds.map((hold) => ({ label: 'A case', selection: { case: hold.case } })),
    ...grants.map(({ grant, task, purpose }) => ({
      label: 'A grant',
      detail: `${task} · ${purpose}`,
      selection: { grant },
    })),
    wholeLedger,
  ];
}

/** The members that are given. */
export const fieldsOf = (selection: Selection) =>
  Object.entries<unknown>(selection).flatMap(([field, value]) => (value === undefined ? [] : field));

/** A hold that left out any other member would cover more than was chosen. */
export function canBeHeld(selection: Selection): boolean {
  const known = ['since', 'until', 'run', 'grant', 'task', 'target', 'person', 'calls'];
  return fieldsOf(selection).every((field) => known.includes(field));
}

/** For a selection that `canBeHeld`. */
export function selectorOf({ since, until, run, grant, task, target, person, calls }: Selection): Selector {
  return { since, until, run, grant, task, target, subject: person, calls };
}

/** Such as `task INC-482, since 4:30 PM`. */
export function inWords(selection: Selection | Selector, now: number): string {
  const words = Object.entries(selection).flatMap(([field, value]: [string, unknown]) => {
    if (value === undefined) return [];
    if (field === 'calls') return plural((value as string[]).length, 'call');
    const text = [value].flat().map(String).join(' or ');
    const isTime = ['since', 'until'].includes(field) && text.endsWith('Z');
    return `${field} ${isTime ? localTime(text, now) : text}`;
  });
  return words.join(', ') || 'every record';
}
