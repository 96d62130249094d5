/** Reads what a command line names. `-` is standard input. */
import { createReadStream, fstatSync, openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { CurfewError, inputTooLarge, invalid, messageOf } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { Params } from '../protocol/methods';
import type { Requester } from '../sdk/client';
import { callWithInput, type MethodWithInput } from '../sdk/input';

interface OpenInput {
  file: string;
  stream: Readable;
  size?: number;
}

const nameOf = (file: string) => (file === '-' ? 'standard input' : file);
const unreadable = (file: string, error: unknown) =>
  invalid(`Cannot read ${nameOf(file)}: ${messageOf(error)}`, 'Check the path.');

/** Throws at once for a file that is missing or too large for any call. */
export function openInput(file: string): OpenInput {
  let descriptor: number, size: number;
  try {
    descriptor = file === '-' ? 0 : openSync(file, 'r');
    ({ size } = fstatSync(descriptor));
  } catch (error) {
    throw unreadable(file, error);
  }
  if (size > limits.uploadBytes) throw inputTooLarge();
  // Part of standard input may have been read already. Pipes, devices and the files of /proc state no true size.
  if (file === '-') return { file, stream: process.stdin };
  if (size <= limits.bodyBytes) return { file, stream: createReadStream(file, { fd: descriptor }) };
  // A log may grow meanwhile, and is sent as it was.
  return { file, size, stream: createReadStream(file, { fd: descriptor, end: size - 1 }) };
}

/** A refusal can come before the input's end. Reading then stops, so that a silent pipe does not keep the process. */
export function sendInput<M extends MethodWithInput>(
  client: Requester,
  method: M,
  params: Params<M>,
  input: OpenInput,
) {
  return callWithInput(client, method, params, chunksOf(input), { size: input.size }).finally(() =>
    input.stream.destroy(),
  );
}

async function* chunksOf({ file, stream }: OpenInput): AsyncGenerator<Buffer> {
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** Stops at the limit, so an endless input is refused quickly. */
export async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf({
    file,
    stream: file === '-' ? process.stdin : createReadStream(file),
  })) {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= limits.bodyBytes) continue;
    const message = `There is more than ${limits.bodyBytes / 2 ** 20} MiB in ${nameOf(file)}.`;
    throw new CurfewError('too_large', message, 'Give something smaller.');
  }
  return Buffer.concat(chunks);
}

/** UTF-8, or the UTF-16 that PowerShell's `>` writes. A byte order mark is dropped. */
export async function readText(file: string): Promise<string> {
  const bytes = await readBytes(file);
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw invalid(`What is in ${nameOf(file)} is not UTF-8 text.`, 'Save it as UTF-8.');
  }
}

export async function readTextIfNamed(file: string | undefined): Promise<string | undefined> {
  return file === undefined ? undefined : readText(file);
}
