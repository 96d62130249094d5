/** The list has one row for each call, whatever the number of its records, and one for each other record. */
import type { LogRecord } from '../../../server/src/protocol/methods/log';

export interface Row {
  /** Its place in the list: where the call was let through, or else where its first record is. */
  seq: number;
  time: string;
  /** Oldest first. */
  records: LogRecord[];
  /** The latest of them, which says how it came out. */
  lead: LogRecord;
}

export const textOf = (value: unknown) =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

/** The agent's call that a record is about. A probe is the broker's own. */
export const callOf = ({ call, probe }: LogRecord) => (probe ? undefined : textOf(call));

/** A closure's probes go in the row of its proof. */
function groupOf(record: LogRecord): string | number {
  if (record.probe || record.kind === 'grant_closed') return `proof ${String(record.grant)}`;
  return callOf(record) ?? record.seq;
}

/** Newest first. A record that is given twice counts once. */
export function rowsOf(records: LogRecord[]): Row[] {
  const rows = new Map<string | number, Row>();
  for (const record of records.toSorted((a, b) => a.seq - b.seq)) {
    const row = rows.get(groupOf(record));
    if (!row) rows.set(groupOf(record), rowOf(record));
    else if (row.lead.seq !== record.seq) row.records.push((row.lead = record));
    // Calls may be approved in another order than they were asked for, and it is the order of sending that matters.
    if (row && record.kind === 'call_intent') [row.seq, row.time] = [record.seq, record.time];
  }
  return [...rows.values()].sort((a, b) => b.seq - a.seq);
}

export const rowOf = (record: LogRecord): Row => ({
  seq: record.seq,
  time: record.time,
  records: [record],
  lead: record,
});

/** A row for each of their records, newest first. */
export const rawRows = (rows: Row[]) =>
  rows.flatMap(({ records }) => records.map(rowOf)).sort((a, b) => b.seq - a.seq);

export const recordOf = (records: LogRecord[], kind: string) =>
  records.find((record) => record.kind === kind);

export const hasOutcome = ({ lead }: Row) => lead.kind === 'call_result' || lead.kind === 'call_refused';

/** Whether the row of a call may lack some of the call's records. */
export function mayBePart(row: Row): boolean {
  const { kind, mode, under_way, reason } = row.records[0] ?? row.lead;
  const isFirst =
    kind === 'call_held' ||
    (kind === 'call_intent' && mode === 'allow') ||
    (kind === 'call_refused' && !under_way && reason !== 'approval_expired');
  const lacksApproval =
    recordOf(row.records, 'call_intent')?.mode === 'ask' && !recordOf(row.records, 'call_approved');
  return callOf(row.lead) !== undefined && !(isFirst && hasOutcome(row) && !lacksApproval);
}

/** The gate let it through as something other than a read, and it may have left. */
export function isWrite(row: Row): boolean {
  const effect = recordOf(row.records, 'call_intent')?.effect;
  return (
    effect !== undefined && effect !== 'read' && row.lead.kind !== 'call_refused' && row.lead.sent !== false
  );
}

export const hasRecord = ({ records }: Row, seq: number | undefined) =>
  records.some((record) => record.seq === seq);
