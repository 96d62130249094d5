import type { Clock } from '../../platform/clock';

const tickMs = 60_000;
const retryMs = 5 * 60_000;

/** Whether work that was last tried `at` is due. A clock that was set back does not put it off. */
export function isDue(last: { at: string; failed: boolean } | undefined, cadenceMs: number, clock: Clock) {
  if (!last) return true;
  const elapsed = clock.now() - Date.parse(last.at);
  return !(elapsed >= 0 && elapsed < (last.failed ? Math.min(cadenceMs, retryMs) : cadenceMs));
}

/**
 * Calls `check` each minute, unless the last call is still at work. Asking so often, instead of setting
 * one long timer, keeps up with sleep and with a change of policy. Returns a cancel.
 */
export function everyMinute(clock: Clock, check: () => Promise<unknown>, report: (error: unknown) => void) {
  let busy = false;
  let cancel = clock.after(tickMs, tick);
  function tick() {
    cancel = clock.after(tickMs, tick);
    if (busy) return;
    busy = true;
    void check()
      .catch(report)
      .finally(() => (busy = false));
  }
  return () => cancel();
}
