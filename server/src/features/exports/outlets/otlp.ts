/** OTLP/HTTP logs, by the field numbers of opentelemetry-proto v1. It runs in a worker. */
import { retryAfterMs } from '../../../platform/http-request';
import { version } from '../../../protocol/version';
import type { OcsfEvent } from '../ocsf';
import type { Outlet } from '../protocol/schema';
import type { WithSecrets } from './definition';
import { isAccepted, post } from './http';

export type CollectorAnswer = Awaited<ReturnType<typeof sendEvents>>;

const retryableStatuses = [429, 502, 503, 504];

export async function sendEvents(stream: WithSecrets<Outlet>, events: OcsfEvent[]) {
  const answer = await post(stream, 'application/x-protobuf', exportRequest(events));
  const { status, headers, body = Buffer.alloc(0) } = answer;
  const accepted = isAccepted(answer);
  return {
    accepted,
    status,
    /** The collector is busy or down. After any other answer, OTLP forbids sending the same batch again. */
    retryable: retryableStatuses.includes(status),
    retryAfterMs: retryAfterMs(headers, Date.now()),
    /** Accepted, and then dropped by the collector. */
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

// The rest is the little of Protocol Buffers that OTLP's logs need. Some collectors take nothing else.

function varint(value: number): Buffer {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

function integer(field: number, value: number): Buffer {
  return Buffer.concat([varint(field * 8), varint(value)]);
}

/** A fixed64, or a double. */
function fixed(field: number, value: bigint | number): Buffer {
  const bytes = Buffer.alloc(8);
  if (typeof value === 'bigint') bytes.writeBigUInt64LE(value);
  else bytes.writeDoubleLE(value);
  return Buffer.concat([varint(field * 8 + 1), bytes]);
}

/** A string, or a message from its fields. */
function nested(field: number, value: string | Buffer[]): Buffer {
  const bytes = typeof value === 'string' ? Buffer.from(value) : Buffer.concat(value);
  return Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);
}

/** The varint at `at`, and where it ends. */
function readVarint(bytes: Buffer, at: number): [value: number, end: number] {
  let value = 0;
  for (let index = at; index < Math.min(bytes.length, at + 7); index++) {
    const byte = bytes.readUInt8(index);
    value += (byte & 127) * 128 ** (index - at);
    if (byte < 128) return [value, index + 1];
  }
  return [0, bytes.length];
}
