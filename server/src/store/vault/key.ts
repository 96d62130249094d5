import { randomBytes } from 'node:crypto';

export const keyBytes = 32;

export function newKey(): Buffer {
  return randomBytes(keyBytes);
}

/** Undefined unless `text` is exactly one key in base64, give or take white space and a byte order mark. */
export function parseKey(text: string): Buffer | undefined {
  const trimmed = text.trim();
  const key = Buffer.from(trimmed, 'base64');
  return key.length === keyBytes && key.toString('base64') === trimmed ? key : undefined;
}
