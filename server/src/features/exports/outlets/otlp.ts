/** OTLP/HTTP logs, by the field numbers of opentelemetry-proto v1. It runs in a worker. */
import { retryAfterMs } from '../../../platform/http-request';
import { version } from '../../../protocol/version';
import type { OcsfEvent } from '../ocsf';
import type { Outlet } from '../protocol/schema';
import type { WithSecrets } from './definition';
import { isAccepted, post } from './http';
import { fixed, integer, nested, readVarint } from './protobuf';

export interface CollectorAnswer {
  accepted: boolean;
  status: number;
  /** The collector is busy or down. After any other answer, OTLP forbids sending the same batch again. */
  retryable: boolean;
  retryAfterMs: number;
  /** Accepted, and then dropped by the collector. */
  rejected: number;
}

const retryableStatuses = [429, 502, 503, 504];

export async function sendEvents(stream: WithSecrets<Outlet>, events: OcsfEvent[]): Promise<CollectorAnswer> {
  const answer = await post(stream, 'application/x-protobuf', exportRequest(events));
  const { status, headers, body = Buffer.alloc(0) } = answer;
  const accepted = isAccepted(answer);
  return {
    accepted,
    status,
    retryable: retryableStatuses.includes(status),
    retryAfterMs: retryAfterMs(headers, Date.now()),
    rejected: accepted ? rejectedIn(body) : 0,
  };
}

/** ExportLogsServiceRequest, with one resource and one scope. */
function exportRequest(events: OcsfEvent[]): Buffer {
  const resource = nested(1, pairs(1, { 'service.name': 'curfew', 'service.version': version }));
  const scope = nested(1, [nested(1, 'curfew'), nested(2, version)]);
  return nested(1, [resource, nested(2, [scope, ...events.map(logRecord)])]);
}

/** The event is the body. */
function logRecord(event: OcsfEvent): Buffer {
  const [number, name] = event.severity_id > 1 ? [13, 'WARN'] : [9, 'INFO'];
  return nested(2, [
    fixed(1, BigInt(event.time) * 1_000_000n),
    integer(2, number),
    nested(3, name),
    nested(5, anyValue(event)),
    ...pairs(6, { 'log.record.uid': event.metadata.uid }),
  ]);
}

function pairs(field: number, values: object): Buffer[] {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => nested(field, [nested(1, key), nested(2, anyValue(value))]));
}

const listItem = (item: unknown) => nested(1, anyValue(item));

function anyValue(value: unknown): Buffer[] {
  if (typeof value === 'string') return [nested(1, value)];
  if (typeof value === 'boolean') return [integer(2, Number(value))];
  if (typeof value === 'number') return [Number.isSafeInteger(value) ? integer(3, value) : fixed(4, value)];
  if (Array.isArray(value)) return [nested(5, value.map(listItem))];
  return value ? [nested(6, pairs(1, value))] : [];
}

/** `partial_success.rejected_log_records`: the first field of the response's only field. */
function rejectedIn(response: Buffer): number {
  const [, start] = readVarint(response, 1);
  return response[0] === 0x0a && response[start] === 0x08 ? readVarint(response, start + 1)[0] : 0;
}
