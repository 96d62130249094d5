import { setImmediate } from 'node:timers/promises';
import type { Clock } from './clock';

/** A call needs many turns of the event loop, and waits up to this long at each. */
const sliceMs = 0.1;

/** The same items. The event loop gets a turn first, and after each slice of time, so a long loop delays no call. */
export async function* paced<T>(
  items: AsyncIterable<T> | Iterable<T>,
  signal?: AbortSignal,
): AsyncGenerator<T> {
  let sliceEnds = 0;
  for await (const item of items) {
    if (performance.now() >= sliceEnds) {
      await setImmediate();
      sliceEnds = performance.now() + sliceMs;
    }
    signal?.throwIfAborted();
    yield item;
  }
}

export function pause(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** The promise's value, or undefined once `ms` have passed or `signal` has aborted. The work goes on. */
export function within<T>(
  clock: Clock,
  promise: Promise<T>,
  { ms, signal }: { ms?: number; signal?: AbortSignal },
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const tidy = () => {
      cancel?.();
      signal?.removeEventListener('abort', giveUp);
    };
    const giveUp = () => {
      tidy();
      resolve(undefined);
    };
    const cancel = ms === undefined ? undefined : clock.after(ms, giveUp);
    signal?.addEventListener('abort', giveUp);
    promise.then(resolve, reject).finally(tidy).catch(reject);
    // After the line above, so that a promise that has resolved already still wins.
    if (signal?.aborted || ms === 0) queueMicrotask(giveUp);
  });
}
