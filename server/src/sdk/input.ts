import type { CallResult } from '../protocol/call';
import { inputTooLarge, isCurfewError, wrongInputSize } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { Params } from '../protocol/methods';
import type { Requester } from './client';

/** For each method that takes an input, the parameter that carries a small one. */
const inlineParameter = { 'call/http': 'body_base64', 'call/ssh': 'stdin_base64' } as const;
export type MethodWithInput = keyof typeof inlineParameter;

export interface InputOptions {
  /** In bytes, if known. Too large an input is then refused at once, and so is one of another size. */
  size?: number;
  signal?: AbortSignal;
}

type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const pieceBytes = 512 * 1024;
const piecesInFlight = 4;
let uploadsBegun = 0;

/**
 * Makes a call with `input` as its body or stdin, up to 1 GiB, in flat memory. A call that is refused is answered
 * without reading the rest. If reading fails, this rejects and nothing goes to the target.
 */
export async function callWithInput<M extends MethodWithInput>(
  client: Requester,
  method: M,
  params: Params<M>,
  input: Bytes,
  { size, signal }: InputOptions = {},
): Promise<CallResult> {
  if (size !== undefined && size > limits.uploadBytes) throw inputTooLarge();
  const call = (more: object, until?: AbortSignal) =>
    client.request(method, { ...params, ...more }, until) as Promise<CallResult>;

  const rest = inPieces(input, size);
  const first: Buffer[] = [];
  for (let bytes = 0; bytes <= limits.bodyBytes;) {
    const { done, value } = await rest.next();
    if (done) return call({ [inlineParameter[method]]: Buffer.concat(first).toString('base64') }, signal);
    first.push(value);
    bytes += value.length;
  }

  const id = `input-${++uploadsBegun}`;
  const giveUp = new AbortController();
  const answer = call(
    { upload: { id, size } },
    signal ? AbortSignal.any([signal, giveUp.signal]) : giveUp.signal,
  );
  void writePieces(client, id, joined(first, rest)).catch((error: unknown) => {
    // The call has ended already, and its answer says why.
    if (!isCurfewError(error) || error.reason !== 'not_found') giveUp.abort(error);
  });
  return answer;
}

async function writePieces(client: Requester, upload: string, pieces: AsyncIterable<Buffer>): Promise<void> {
  const inFlight: Promise<unknown>[] = [];
  let offset = 0;
  for await (const piece of pieces) {
    const last = piece.length < pieceBytes;
    const written = client.request('upload/write', { upload, offset, raw: piece, last });
    // It is awaited in its turn, and may fail before that.
    written.catch(() => undefined);
    if (inFlight.push(written) === piecesInFlight) await inFlight.shift();
    offset += piece.length;
  }
  await Promise.all(inFlight);
}

/** The last piece, and no other, is shorter than `pieceBytes`. It may be empty. */
async function* inPieces(input: Bytes, stated: number | undefined): AsyncGenerator<Buffer, void> {
  let piece = Buffer.allocUnsafe(pieceBytes);
  let filled = 0;
  let size = 0;
  for await (const chunk of input) {
    size += chunk.length;
    if (size > limits.uploadBytes) throw inputTooLarge();
    for (let at = 0; at < chunk.length;) {
      const part = chunk.subarray(at, at + pieceBytes - filled);
      piece.set(part, filled);
      at += part.length;
      filled += part.length;
      if (filled < pieceBytes) continue;
      yield piece;
      piece = Buffer.allocUnsafe(pieceBytes);
      filled = 0;
    }
  }
  if (stated !== undefined && size !== stated) throw wrongInputSize(stated);
  yield piece.subarray(0, filled);
}

/** Lets go of each of `first` as it is taken. */
async function* joined(first: Buffer[], rest: AsyncGenerator<Buffer, void>): AsyncGenerator<Buffer> {
  try {
    for (let piece; (piece = first.shift());) yield piece;
    yield* rest;
  } finally {
    await rest.return();
  }
}
