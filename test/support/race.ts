import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { Appender } from '../../server/src/store/file/appender';
import { eventually } from './eventually';

const { settle } = Appender.prototype as unknown as { settle: (...args: unknown[]) => Promise<void> };

/** Holds up the ledger's writes, from the next on, until the function that it gives is called. */
function holdWrites() {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  Object.assign(Appender.prototype, {
    settle(...args: unknown[]) {
      Object.assign(Appender.prototype, { settle });
      return released.then(() => settle.apply(this, args));
    },
  });
  return release;
}

/** Starts the second while the first one's record is being written. */
export async function race<A, B>(first: () => Promise<A>, second: () => Promise<B>) {
  const release = holdWrites();
  const a = first();
  await eventually(() => assert.equal(Reflect.get(Appender.prototype, 'settle'), settle));
  const b = second();
  await turn();
  release();
  await Promise.allSettled([a, b]);
  return [a, b] as const;
}
