import { setImmediate } from 'node:timers/promises';

const stride = 256;

/** The same items, with regular turns for the event loop, so that long work holds up no call. */
export async function* paced<T>(items: AsyncIterable<T> | Iterable<T>): AsyncGenerator<T> {
  let count = 0;
  for await (const item of items) {
    if (count++ % stride === 0) await setImmediate();
    yield item;
  }
}
