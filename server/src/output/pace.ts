/** Pausing the sources of output. */
import type { Source } from '../core/output';
import { makeRoomForBuffers, sweepBuffers } from '../platform/heap';

const turnBytes = 64 * 1024;
const paused: Source[] = [];

/** For a source that several parts may pause. It flows again once each `pause` has had its `resume`. */
export function countPauses(source: Source): Source {
  let pauses = 0;
  return {
    pause: () => ++pauses === 1 && source.pause(),
    resume: () => --pauses === 0 && source.resume(),
  };
}

/**
 * Makes long outputs take turns, so that however many there are, a revoke waits behind a piece of one.
 * Call the result with each chunk that `source` gives.
 */
export function pacer(source: Source): (chunk: Buffer) => void {
  let sinceTurn = 0;
  return ({ length }) => {
    sinceTurn += length;
    if (sinceTurn < turnBytes) return;
    sweepBuffers(sinceTurn);
    sinceTurn = 0;
    makeRoomForBuffers();
    source.pause();
    if (paused.push(source) === 1) setImmediate(resumeOne);
  };
}

function resumeOne(): void {
  const next = paused.shift();
  if (paused.length > 0) setImmediate(resumeOne);
  next?.resume();
}
