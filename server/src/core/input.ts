import { hash } from 'node:crypto';
import type { Input } from '../protocol/action';
import { CurfewError } from '../protocol/errors';
import { limits } from '../protocol/limits';

/** Bytes that came inside the call's own message become an Input. An upload is one already. */
export function toInput(given: Buffer | Input | undefined): Input | undefined {
  if (!Buffer.isBuffer(given)) return given;
  if (given.length > limits.bodyBytes)
    throw new CurfewError('too_large', 'The input is over 8 MiB.', 'Send it in smaller parts.');
  return { size: given.length, sha256: hash('sha256', given), start: given, read: () => [given] };
}
