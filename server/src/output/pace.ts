/** Long outputs take turns, so that however many there are, a revoke waits behind a piece of one. */

export interface Source {
  pause(): unknown;
  resume(): unknown;
}

const turnBytes = 64 * 1024;
const paused: Source[] = [];

/** Tell it of each chunk that `source` gives. */
export function pacer(source: Source): (chunk: Buffer) => void {
  let sinceTurn = 0;
  return ({ length }) => {
    sinceTurn += length;
    if (sinceTurn < turnBytes) return;
    sinceTurn = 0;
    source.pause();
    if (paused.push(source) === 1) setImmediate(resumeOne);
  };
}

function resumeOne(): void {
  const next = paused.shift();
  if (paused.length > 0) setImmediate(resumeOne);
  next?.resume();
}
