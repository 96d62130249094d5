/** How much garbage V8 lets the broker gather before it collects the whole heap. */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const usualPercent = 25;
const bufferRoomBytes = 32 * 2 ** 20;
const bufferRoomMs = 1000;
let isRoomMade = false;

/** On a large machine V8 would let garbage grow to four times what is live. */
export function limitHeapGrowth(percent = usualPercent): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/**
 * Call while many buffers pass through. They count as growth, so a small heap would be collected
 * every few MiB, which nearly triples the cost of a download.
 */
export function makeRoomForBuffers(): void {
  if (isRoomMade) return;
  isRoomMade = true;
  limitHeapGrowth(
    Math.max(usualPercent, Math.round((100 * bufferRoomBytes) / getHeapStatistics().used_heap_size)),
  );
  setTimeout(() => {
    isRoomMade = false;
    limitHeapGrowth();
  }, bufferRoomMs).unref();
}

const sweepBytes = 4 * 2 ** 20;
let bytesSinceSweep = 0;
let collect: typeof globalThis.gc;

/**
 * Call with the size of each short-lived buffer. Left alone, V8 lets 32 MB of them gather and then collects the whole heap.
 * Collecting only new objects, and sooner, costs far less, and their memory is used again while it is still in the cache.
 */
export function sweepBuffers(bytes: number): void {
  bytesSinceSweep += bytes;
  if (bytesSinceSweep < sweepBytes) return;
  bytesSinceSweep = 0;
  // The broker sets --expose-gc once it runs, so only a new context has the function.
  (collect ??= globalThis.gc ?? (runInNewContext('globalThis.gc') as typeof collect))?.({ type: 'minor' });
}

/**
 * Frees a large buffer and empties every view of it, so it must not come from Node's shared pool. Its memory moves to a
 * new object, since an old one waits for a full collection.
 */
export function freeBuffer({ buffer }: Uint8Array): void {
  const { byteLength } = buffer;
  structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
  sweepBuffers(byteLength);
}
