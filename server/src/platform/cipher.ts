/** AES-256-GCM, stored as nonce, ciphertext, tag. */
import { createCipheriv, createDecipheriv } from 'node:crypto';
import { freshBytes } from './ids';

const nonceLength = 12;
const tagLength = 16;
export const cipherOverhead = nonceLength + tagLength;

export function encrypt(key: Uint8Array, context: string, plaintext: Uint8Array): Buffer {
  const nonce = freshBytes(nonceLength);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

/** The same, a piece at a time. */
export function* encryptPieces(
  key: Uint8Array,
  context: string,
  pieces: Iterable<string>,
): Generator<Buffer> {
  const nonce = freshBytes(nonceLength);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
  yield nonce;
  for (const piece of pieces) yield cipher.update(piece);
  yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
}

/** Undefined unless `stored` was encrypted with this key and context. */
export function decrypt(key: Uint8Array, context: string, stored: Uint8Array): Buffer | undefined {
  if (stored.length < cipherOverhead) return undefined;
  const decipher = createDecipheriv('aes-256-gcm', key, stored.subarray(0, nonceLength));
  decipher.setAAD(Buffer.from(context)).setAuthTag(stored.subarray(-tagLength));
  const plaintext = decipher.update(stored.subarray(nonceLength, -tagLength));
  try {
    decipher.final();
    return plaintext;
  } catch {
    return undefined;
  }
}
