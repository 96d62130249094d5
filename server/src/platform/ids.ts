import { randomBytes } from 'node:crypto';
import { monotonicFactory } from 'ulid';

let pool = Buffer.alloc(0);

/** Random bytes for a nonce, salt or id. They are drawn 4 KiB at a time, because each call to the generator is slow. */
export function freshBytes(length: number): Buffer {
  if (pool.length < length) pool = randomBytes(4096);
  const bytes = pool.subarray(0, length);
  pool = pool.subarray(length);
  return bytes;
}

/** ulid asks for randomness a character at a time, which is too slow for the call path unless pooled. */
const ulid = /* @__PURE__ */ monotonicFactory(() => freshBytes(1).readUInt8() / 256);

/** A sortable id, such as `g_01J…` for a grant. It names a thing, and is never a secret. */
export function newId(prefix: string): string {
  return `${prefix}_${ulid()}`;
}
