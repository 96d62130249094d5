import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CallResult, StreamName } from '../protocol/call';
import type { Requester } from './client';

export interface ReceiveOptions {
  /** The `encoding` that the call was made with. Default: `base64`. */
  encoding?: 'text' | 'base64';
  person_token?: string;
  /** Stops reading. */
  signal?: AbortSignal;
}

const streamNames: StreamName[] = ['body', 'stdout', 'stderr'];

/**
 * Gives `write` the output of a call that was made with `stream: true`, and returns the call's result without it.
 * `first` is the call's answer, which already has any status and headers. The target waits while `write` does.
 * What was written is all of the output only if the outcome is `ok` or `remote_error`, and `truncated` is false.
 */
export async function receiveOutput(
  client: Requester,
  first: CallResult,
  write: (bytes: Buffer, stream: StreamName) => unknown,
  { encoding = 'base64', person_token, signal }: ReceiveOptions = {},
): Promise<CallResult> {
  if (!first.streaming) {
    const { body, stdout, stderr, ...result } = first;
    for (const name of streamNames) {
      const { cut, corrupted } = first.streams?.[name] ?? {};
      // A program that read these bytes would take them for the real ones.
      const isDamaged = encoding === 'base64' && name !== 'stderr' && (cut ?? corrupted);
      const data = first[name];
      if (data && !isDamaged) await write(Buffer.from(data, encoding === 'base64' ? 'base64' : 'utf8'), name);
    }
    return result;
  }

  const { call } = first;
  const ask = (offset: number) => {
    const answer = client.request('output/next', { call, offset, raw: true, person_token }, signal);
    // It is awaited only after `write`, which may fail first.
    answer.catch(() => undefined);
    return answer;
  };
  try {
    for (let offset = 0, asked = ask(0); ;) {
      const { parts, raw = new Uint8Array(), result } = await asked;
      offset += raw.length;
      if (!result) {
        // The broker prepares the next piece while this one is written.
        asked = ask(offset);
        await nextTurn();
      }
      let at = raw.byteOffset;
      for (const { stream, size } of parts) {
        await write(Buffer.from(raw.buffer, at, size), stream);
        at += size;
      }
      if (result) return result;
    }
  } catch (error) {
    client.request('output/close', { call }).catch(() => undefined);
    throw error;
  }
}
