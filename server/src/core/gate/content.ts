/** What is recorded or signed of a call's content. Nothing else of a body or an output is kept. */
import { hash } from 'node:crypto';
import { freshBytes } from '../../platform/random';
import type { Action } from '../../protocol/action';
import type { Event } from '../../protocol/events';
import type { Digest, Protected } from '../../protocol/events/calls';
import type { CallContent } from '../../protocol/request';
import { type Facts, redact } from '../rules';
import { targetDigest } from '../targets/registry';
import type { Permit } from './judge';
import { entriesOf, type Streams } from '../../output/kept';

const errorChars = 1000;
const capturedBytes = 1024 * 1024;

export function protectedPart({ submitted, identifiers, values }: Facts, action?: Action): Protected {
  const redacted = redact(submitted);
  // A value that is a secret only by its context would pass redaction on its own.
  const survives = (value: string) => redacted === submitted || redacted.includes(value);
  return {
    submitted: redacted,
    sent: action?.channel === 'ssh' && action.command !== submitted ? redact(action.command) : undefined,
    identifiers: identifiers.filter(survives),
    values: values && Object.fromEntries(Object.entries(values).filter(([, value]) => survives(value))),
  };
}

export function errorText(text: string): string {
  return redact(text).slice(0, errorChars);
}

function salted(size: number, sha256: string): Digest {
  const salt = freshBytes(16);
  return {
    size,
    salt: salt.toString('base64'),
    digest: hash('sha256', Buffer.concat([salt, Buffer.from(sha256, 'hex')])),
  };
}

export function inputDigest({ input }: Action): Digest | undefined {
  return input && salted(input.size, input.sha256);
}

export function outputDigests(streams: Streams) {
  const filled = entriesOf(streams).filter(([, { size }]) => size > 0);
  return Object.fromEntries(filled.map(([name, { size, sha256 }]) => [name, salted(size, sha256)]));
}

/** What a person approves: everything that the agent or the grant decides about how the call runs. */
export function contentOf({ grant, target, action, timeoutMs, onEnd }: Permit): CallContent {
  const { input } = action;
  return {
    grant: grant.id,
    target: target.name,
    target_digest: targetDigest(target),
    ...(action.channel === 'http'
      ? { method: action.method, url: action.url, headers: action.headers }
      : { command: action.command }),
    input: input && { size: input.size, sha256: input.sha256 },
    timeout_ms: timeoutMs,
    on_end: onEnd,
  };
}

/** The first MiB of the input and of each stream. The channel has scrubbed the credential from them all. */
export function capturePart(input: Buffer | undefined, streams: Streams): Event<'call_result'>['capture'] {
  const contents = [
    ['input', input] as const,
    ...entriesOf(streams).map(([name, { bytes }]) => [name, bytes] as const),
  ];
  return Object.fromEntries(
    contents.flatMap(([name, bytes]) =>
      bytes?.length ? [[name, bytes.toString('base64', 0, capturedBytes)]] : [],
    ),
  );
}
