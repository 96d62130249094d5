import type { Entry, Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import type { Event } from '../../protocol/events';
import { limits } from '../../protocol/limits';
import type { Issuer } from '../../protocol/subject';

/** Whose store this is, and its few settings. */
export class Settings implements Projection {
  readonly name = 'settings/2';
  readonly takes = [
    'store_set_up',
    'genesis',
    'approver_enrolled',
    'settings_changed',
    'issuer_changed',
    'ws_changed',
  ] as const;
  readonly forgetsErased = true;
  store = '';
  org = '';
  /** Whom a run on the local socket acts for. */
  person = '';
  maxGrantMs: number = limits.defaultGrantMs;
  /** How long a request waits for a person. */
  lapseMs: number = limits.defaultLapseMs;
  issuer: Issuer | undefined;
  ws: Event<'ws_changed'>['listener'];

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'store_set_up') ({ store: this.store, org: this.org, person: this.person } = event);
    // These two stand in for that record where damage has taken it.
    else if (event.kind === 'genesis') ({ store: this.store, org: this.org } = event);
    else if (event.kind === 'approver_enrolled') this.person ||= event.enrolment.person;
    else if (event.kind === 'settings_changed')
      ({ max_grant_ms: this.maxGrantMs, lapse_ms: this.lapseMs = this.lapseMs } = event);
    else if (event.kind === 'issuer_changed') this.issuer = event.issuer;
    else if (event.kind === 'ws_changed') this.ws = event.listener;
  }

  save() {
    const { store, org, person, maxGrantMs, lapseMs, issuer, ws } = this;
    return { store, org, person, maxGrantMs, lapseMs, issuer, ws };
  }

  load(saved: ReturnType<Settings['save']>): void {
    Object.assign(this, saved);
  }
}
