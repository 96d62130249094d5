/** Reads what a command line names. `-` is standard input. */
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { CurfewError, invalid, messageOf } from '../protocol/errors';
import { limits } from '../protocol/limits';

const nameOf = (file: string) => (file === '-' ? 'standard input' : file);

export function unreadable(file: string, error: unknown): CurfewError {
  return invalid(`Cannot read ${nameOf(file)}: ${messageOf(error)}`, 'Check the path.');
}

export async function* chunksOf(file: string, stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** Stops at the limit, so an endless input is refused quickly. */
async function readBytes(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(file, file === '-' ? process.stdin : createReadStream(file))) {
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
