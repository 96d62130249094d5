import type { Entry, Projection } from '../../store/ledger';
import { MapProjection } from '../map-projection';
import { eventOf } from '../recorder';
import type { Event } from '../../protocol/events';

type Begun = Event<'call_held' | 'call_intent'>;

/** The calls that have a beginning in the ledger and no outcome. At start-up, the interrupted ones. */
export class OpenCalls extends MapProjection implements Projection {
  readonly name = 'open-calls/2';
  readonly takes = ['call_held', 'call_intent', 'call_result', 'call_refused'] as const;
  readonly forgetsErased = true;
  private readonly calls = this.savedMap<Begun>();

  list(): Begun[] {
    return [...this.calls.values()];
  }

  get(call: string): Begun | undefined {
    return this.calls.get(call);
  }

  /** Whether the call's intent is on disk and its result is not. */
  isIntended(call: string): boolean {
    return this.calls.get(call)?.kind === 'call_intent';
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'call_held' || event.kind === 'call_intent') this.calls.set(event.call, event);
    else if (event.kind === 'call_result' || event.kind === 'call_refused') this.calls.delete(event.call);
  }
}
