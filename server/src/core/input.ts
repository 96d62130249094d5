import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import type { Input } from '../protocol/action';
import { CurfewError } from '../protocol/errors';
import { limits } from '../protocol/limits';
import type { PendingCall } from '../protocol/request';

/** How much a card shows of an input that it cannot show whole. */
const shownStartBytes = 2048;

/** Bytes that came inside the call's own message become an Input. An upload is one already. */
export function toInput(given: Buffer | Input | undefined): Input | undefined {
  if (!Buffer.isBuffer(given)) return given;
  if (given.length > limits.bodyBytes)
    throw new CurfewError(
      'too_large',
      'One message holds 8 MiB of input at most.',
      'Send it from a file or a pipe with the command line, or as an upload.',
    );
  return { size: given.length, sha256: hash('sha256', given), start: given, read: () => [given] };
}

/** Whether `start` is the whole input. Otherwise rules and cards see only part of what is sent. */
export function isInMemory({ start, size }: Input): boolean {
  return start.length === size;
}

/** Stands for an input that has yet to arrive, to ask whether its call would be refused anyway. It cannot be sent. */
export const awaitedInput: Input = {
  size: 1,
  sha256: '',
  start: Buffer.alloc(0),
  read() {
    throw new Error('The input has not arrived.');
  },
};

export type ShownInput = Pick<PendingCall, 'input' | 'input_start'>;

/** For a card. `input` is only ever the whole, since clients show it as that. */
export function shownInput(input: Input | undefined): ShownInput {
  if (!input) return {};
  if (isInMemory(input)) return { input: encoded(input.start) };
  // The cut may fall inside a character.
  const cuts = [0, 1, 2, 3].map((fewer) => input.start.subarray(0, shownStartBytes - fewer));
  return {
    input_start: encoded(cuts.find((cut) => isUtf8(cut)) ?? input.start.subarray(0, shownStartBytes)),
  };
}

/** A warning, because every client shows those, even one that knows nothing of `input_start`. */
export function inputWarnings(input: Input | undefined): string[] {
  if (!input || isInMemory(input)) return [];
  return [
    `The input is too large to show: approving sends all ${input.size} bytes, seen or not. Their SHA-256 is ${input.sha256}.`,
  ];
}

function encoded(bytes: Buffer): PendingCall['input'] {
  return isUtf8(bytes)
    ? { encoding: 'text', data: bytes.toString() }
    : { encoding: 'base64', data: bytes.toString('base64') };
}
