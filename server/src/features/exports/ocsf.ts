/** Each record as an OCSF API Activity event. One that is no call is an activity on Curfew itself. */
import { version } from '../../protocol/version';
import type { ExportedRecord } from './reading';

const classUid = 6003;
const other = 99;
const activities: Record<string, [id: number, name: string] | undefined> = {
  POST: [1, 'Create'],
  GET: [2, 'Read'],
  HEAD: [2, 'Read'],
  OPTIONS: [2, 'Read'],
  PUT: [3, 'Update'],
  PATCH: [3, 'Update'],
  DELETE: [4, 'Delete'],
};

const text = (value: unknown) => (typeof value === 'string' ? value : undefined);

export function ocsfEvent(record: ExportedRecord, origin: string) {
  const { seq, hash, kind } = record;
  const [call, run, actor] = [text(record.call), text(record.run), text(record.actor)];
  const operation = (call && text(record.operation)) ?? kind;
  const method = record.channel === 'http' ? /^[A-Z]+/.exec(operation)?.[0] : undefined;
  const [activity_id, activity_name] = activities[method ?? ''] ?? [
    other,
    record.channel === 'ssh' ? 'Command' : kind,
  ];
  const decider = /_(approved|denied)$/.test(kind) ? record.approver : record.by;
  const user = text(decider) ?? text(record.subject);
  const code = [record.status, record.exit_code].find((value) => typeof value === 'number');
  const destination = text(record.destination);
  return {
    category_uid: 6,
    category_name: 'Application Activity',
    class_uid: classUid,
    class_name: 'API Activity',
    activity_id,
    activity_name,
    type_uid: classUid * 100 + activity_id,
    time: Date.parse(record.time),
    ...severityOf(record),
    ...statusOf(record),
    status_code: code?.toString(),
    status_detail: call && (text(record.reason) ?? text(record.outcome)),
    message: operation === kind ? kind : `${kind}: ${operation}`,
    actor: { app_name: actor ?? 'curfew', user: user && { name: user }, session: run && { uid: run } },
    api: {
      operation,
      service: { name: (call && text(record.target)) ?? 'curfew' },
      request: call && { uid: call },
      response: code === undefined ? undefined : { code },
    },
    src_endpoint: { name: actor ?? 'curfew', uid: run },
    dst_endpoint: destination && { name: destination },
    metadata: {
      version: '1.3.0',
      product: { name: 'Curfew', vendor_name: 'Curfew', version },
      uid: hash,
      sequence: seq,
      event_code: kind,
      log_name: origin,
      correlation_uid: text(record.correlation),
    },
    unmapped: record,
  };
}
export type OcsfEvent = ReturnType<typeof ocsfEvent>;

function severityOf({ kind, class: name, probe }: ExportedRecord) {
  if (['proof_failed', 'stop_engaged', 'witness_conflict'].includes(kind))
    return { severity_id: 4, severity: 'High' };
  if (name === 'denial' && !probe) return { severity_id: 2, severity: 'Low' };
  return { severity_id: 1, severity: 'Informational' };
}

function statusOf({ kind, class: name, outcome }: ExportedRecord) {
  if (['call_held', 'call_intent', 'erased'].includes(kind) || outcome === 'unknown') {
    return { status_id: 0, status: 'Unknown' };
  }
  const failed =
    name === 'denial' ||
    /_(denied|failed|rejected|conflict)$/.test(kind) ||
    (kind === 'call_result' && outcome !== 'ok');
  return failed ? { status_id: 2, status: 'Failure' } : { status_id: 1, status: 'Success' };
}
