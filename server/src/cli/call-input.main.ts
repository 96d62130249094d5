/** A call's body or standard input, from a file or a pipe. A call that has none does not load this. */
import { createReadStream, fstatSync, openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { inputTooLarge } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { Params } from '../protocol/methods';
import type { Requester } from '../sdk/client';
import { callWithInput, type MethodWithInput } from '../sdk/input';
import { chunksOf, unreadable } from './input';

/** Throws at once for a file that is missing or too large. Otherwise gives a function that makes a call with it. */
export function openInput(file: string) {
  const { stream, size } = open(file);
  // A refusal can come before the input's end. Reading then stops, so that a silent pipe does not keep the process.
  return <M extends MethodWithInput>(client: Requester, method: M, params: Params<M>) =>
    callWithInput(client, method, params, chunksOf(file, stream), { size }).finally(() => stream.destroy());
}

function open(file: string): { stream: Readable; size?: number } {
  let descriptor: number, size: number;
  try {
    descriptor = file === '-' ? 0 : openSync(file, 'r');
    ({ size } = fstatSync(descriptor));
  } catch (error) {
    throw unreadable(file, error);
  }
  if (size > limits.uploadBytes) throw inputTooLarge();
  // Part of standard input may have been read already. Pipes, devices and the files of /proc state no true size.
  if (file === '-') return { stream: process.stdin };
  if (size <= limits.bodyBytes) return { stream: createReadStream(file, { fd: descriptor }) };
  // A log may grow meanwhile, and is sent as it was.
  return { size, stream: createReadStream(file, { fd: descriptor, end: size - 1 }) };
}
