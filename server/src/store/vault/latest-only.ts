/**
 * Makes writes take turns, and drops a waiting value when a later one arrives.
 * Each call settles with the write of its own value or of a later one.
 */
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
