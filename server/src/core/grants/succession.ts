import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import { endedRefusal, type Refusal } from './refusals';

/** The grants that were open when this ledger took over. Their records stayed with the old one. */
export class Succession implements Projection {
  readonly name = 'succession/1';
  readonly takes = ['succession'] as const;
  readonly forgetsErased = true;
  private known = { at: '', grants: [] as string[] };

  refusal(grant: string): Refusal | undefined {
    const { at, grants } = this.known;
    return grants.includes(grant) ? endedRefusal({ end: { at, source: 'succession', by: '' } }) : undefined;
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'succession') this.known = { at: entry.time, grants: event.grants_ended ?? [] };
  }

  save() {
    return this.known;
  }

  load(saved: ReturnType<Succession['save']>): void {
    this.known = saved;
  }
}
