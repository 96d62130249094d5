/** A refusal's ready request, as the arguments of `request_access`. One that is too long to show is kept here. */
import { randomUUID } from 'node:crypto';
import type { CallResult } from '../../protocol/call';
import { CurfewError } from '../../protocol/errors';
import { visible } from '../../words/text';
import { sizeOf } from './reply';

type ReadyRequest = NonNullable<CallResult['request']>;

const shownBytes = 4000;
const mostKept = 32;
/** By id, oldest first. */
const kept = new Map<string, ReadyRequest>();

/** JSON that can be passed on as it is. */
export function readyArguments(request: ReadyRequest): string {
  // A reply would spell out an invisible character in a way that JSON does not have.
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(request).replace(/[^ -~]/gu, (one) =>
    visible(one) === one ? one : one.replace(/./gs, escape),
  );
  if (sizeOf(json) <= shownBytes) return json;
  const ready = randomUUID();
  kept.set(ready, request);
  for (const oldest of kept.keys()) if (kept.size > mostKept) kept.delete(oldest);
  return JSON.stringify({ ready });
}

export function readyRequest(id: string): ReadyRequest {
  const request = kept.get(id);
  if (request) return request;
  throw new CurfewError(
    'not_found',
    'That ready request is no longer kept.',
    'Repeat the refused call for a new one.',
  );
}
