import type { Anchor } from '../../platform/secrets';
import { randomBytes } from 'node:crypto';
import { strictBase64 } from '../../verify/checkpoint';

/** What is kept beside the anchor. store/file/anchor.ts says what each is for. */
export type EntryName = 'folder' | 'second-anchor' | 'second-folder' | 'second-made';

/**
 * Where a store's master key and anchor are kept, outside the store. Whatever cannot be read or written
 * throws a `CurfewError` with the next step.
 */
export interface KeySource {
  /** For people: "the OS keychain", or the key file's name. */
  readonly description: string;
  /** Set when the key is in a file. */
  readonly path?: string;
  readonly anchor: Anchor;
  /** Another piece of text, which is read and written as the anchor is. */
  entry(name: EntryName): Anchor;
  /** Never makes a key. */
  read(): Promise<Buffer>;
  /** The key that is there, or a new one if there is provably none. Never overwrites one. */
  create(): Promise<Buffer>;
  /**
   * Durably swaps the key for `next`, once `prepare` has resolved. If it fails after that, either key may be
   * the one that is kept.
   */
  replace(next: Buffer, prepare: () => Promise<void>): Promise<void>;
}

export const keyBytes = 32;

export function newKey(): Buffer {
  return randomBytes(keyBytes);
}

/** Undefined unless `text` is exactly one key in base64, give or take white space and a byte order mark. */
export function parseKey(text: string): Buffer | undefined {
  const key = strictBase64(text.trim());
  return key?.length === keyBytes ? key : undefined;
}

/** Writes one value at a time. Of those that arrive during a write, only the last is written. */
export function latestOnly(write: (value: string) => Promise<void>): (value: string) => Promise<void> {
  let latest: string;
  let waiting: Promise<void> | undefined;
  let idle = Promise.resolve();
  return (value) => {
    latest = value;
    waiting ??= idle.then(() => {
      waiting = undefined;
      return write(latest);
    });
    idle = waiting.catch(() => undefined);
    return waiting;
  };
}
