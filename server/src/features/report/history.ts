/** What some records say happened: the one model behind a task's report, a closure record and a bundle's summary. */
import { type Grant, stateOf } from '../../core/grants/grant';
import { applyChange, requestedGrant } from '../../core/grants/grant-records';
import { eventOf } from '../../core/recorder';
import type { State } from '../../core/state';
import type { Event } from '../../protocol/events';
import type { GrantState } from '../../protocol/grant';
import type { Target } from '../../protocol/target';
import type { Entry, Records } from '../../store/ledger';
import type { RetentionState } from '../retention/feature';
import { type CallOptions, CallTally, most } from './calls';
import { Groups } from './groups';
import { type Line, quote, say } from './line';

export interface ReportedGrant extends Grant {
  /** `stranded`: it has no end on record, and its ledger is no longer the one that lets calls through. */
  standing: GrantState | 'stranded';
  /** Its ledger is in use, so a closure that it lacks is still to come. */
  isCurrent: boolean;
  /** As they were when it was asked for. */
  targets: Target[];
}

export interface HistorySources {
  state: State;
  retention: RetentionState;
}

type RefusedRequest = Pick<Entry, 'seq' | 'time'> & Event<'request_refused'>;

export class History {
  /** Oldest first. */
  readonly grants: ReportedGrant[] = [];
  readonly calls: CallTally;
  readonly refusedRequests = new Groups<RefusedRequest>(most.kinds);
  readonly corrections = new Groups<Pick<Entry, 'seq' | 'time'> & { words: Line }>(most.kinds);
  /** What retention took: whole records of closed grants, and each side part of the records that are left. */
  readonly erased = { records: 0, protected: 0, diagnostic: 0, capture: 0 };
  /** Records of these grants that the ledger has, and that were not read. */
  notRead = 0;
  /** How many records were read, how many of them have a command or a URL, and the times that they lie between. */
  readonly seen = { records: 0, concealed: 0, from: '', until: '' };

  constructor(
    private readonly sources: HistorySources,
    options: CallOptions = {},
  ) {
    this.calls = new CallTally(options);
  }

  /** Takes in `entries`, which are some of the records below `before` in `ledger`, oldest first. */
  async read(ledger: Records, entries: AsyncIterable<Entry>, before: number): Promise<this> {
    const { grants: inMemory, grantIndex, registry } = this.sources.state;
    // An end is in force before its record is written.
    const ends = new Map(inMemory.unsettled().map(({ id, end }) => [id, end]));
    const found = new Map<unknown, { grant: Grant; records: number }>();
    for await (const entry of entries) {
      const event = eventOf(entry);
      if (event.kind === 'grant_requested')
        found.set(event.grant, { grant: requestedGrant(event, entry), records: 0 });
      const own = found.get(entry.event?.grant);
      if (own) own.records++;
      switch (event.kind) {
        case 'grant_approved':
        case 'grant_denied':
        case 'grant_ended':
        case 'grant_closed':
          if (own) applyChange(own.grant, event, entry);
      }
      this.add(entry);
    }

    for (const { grant, records } of found.values()) {
      const { id, seq, closure, terms } = grant;
      const count = (until: number) => ledger.count({ grant: id, after: seq - 1, before: until });
      this.notRead += (await count(before)) - records;
      if (closure) this.erased.records += closure.records.count - (await count(closure.records.before));
      grant.end ??= ends.get(id);
      const [state, isCurrent] = [stateOf(grant), grantIndex.get(id) !== undefined];
      const standing = !isCurrent && (state === 'active' || state === 'pending') ? 'stranded' : state;
      this.grants.push({ ...grant, standing, isCurrent, targets: [...registry.catalogFor(terms).targets()] });
    }
    this.calls.finish((id) => grantIndex.get(id) !== undefined && !found.get(id)?.grant.closure);
    return this;
  }

  private add(entry: Entry): void {
    const { seq, time } = entry;
    const event = eventOf(entry);
    this.seen.records++;
    this.seen.from ||= time;
    this.seen.until = time;
    this.calls.add(entry);
    if (event.kind === 'request_refused')
      this.refusedRequests.add({ ...event, seq, time }, [event.actor, event.reason, event.rules]);

    const isAgentCall = event.kind === 'call_intent' || (event.kind === 'call_refused' && !event.probe);
    if (isAgentCall && entry.protected) this.seen.concealed++;
    if (isAgentCall && entry.erased.includes('protected')) this.erased.protected++;
    if (entry.erased.includes('diagnostic')) this.erased.diagnostic++;
    if (entry.erased.includes('capture')) this.erased.capture++;

    for (const { field, reading, by, reason, ...made } of this.sources.retention.corrections.of(entry)) {
      const words = say`Record ${String(seq)}: ${quote(field)} should read ${quote(reading)}, says ${quote(by)}: ${quote(reason)}`;
      this.corrections.add({ ...made, words }, made.seq);
    }
  }
}
