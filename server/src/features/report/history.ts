/** What some records say happened: the one model behind a task's report, a closure record and a bundle's summary. */
import { addressOf } from '../../core/channel';
import { byBroker, type Grant, isOpen, stateOf } from '../../core/grants/grant';
import { applyChange, requestedGrant } from '../../core/grants/grant-records';
import { eventOf } from '../../core/recorder';
import type { State } from '../../core/state';
import type { Event } from '../../protocol/events';
import type { GrantState } from '../../protocol/grant';
import type { EarlierLedger } from '../../protocol/methods/log';
import type { Target } from '../../protocol/target';
import type { Entry, Records } from '../../store/ledger';
import type { RetentionState } from '../retention/feature';
import { type CallOptions, CallTally, most } from './calls';
import { Groups } from './groups';
import { type Line, quote, say } from './line';
import { type ReportedRule, rulesAsOf, rulesAsWritten } from './rules';

export interface ReportedGrant extends Grant {
  /** `stranded`: it has no end on record, and its ledger is no longer the one that lets calls through. */
  standing: GrantState | 'stranded';
  /** Its ledger is in use, so a closure that it lacks is still to come. */
  isCurrent: boolean;
  /** As they were when it was asked for. */
  targets: (Target & { address: string })[];
  /** As they were approved, or else as they were asked for. Working them out is costly. */
  rules(): Promise<ReportedRule[]>;
}

interface HistorySources {
  state: State;
  retention: RetentionState;
}

interface HistoryOptions extends CallOptions {
  /** Every record of each grant will be read, so there is no need to look for others. */
  readsAll?: boolean;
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
  /** What is wrong with ledgers that have, or may have, some of these records. The current one has no name. */
  readonly faults = new Map<string | undefined, string>();
  /** Places that could hold more, though nothing suggests that they do. */
  readonly notSearched: Line[] = [];
  /** How many calls have their content kept, under each case. */
  readonly captured = new Map<string, number>();
  /** How many records were read, how many of them have a command or a URL, and the times that they lie between. */
  readonly seen = { records: 0, concealed: 0, from: '', until: '' };

  constructor(
    private readonly sources: HistorySources,
    private readonly options: HistoryOptions = {},
  ) {
    this.calls = new CallTally(options);
  }

  /** Whether a count of zero means that there were none. */
  get isWhole(): boolean {
    return this.erased.records + this.notRead + this.faults.size === 0;
  }

  /** Takes in `entries`, which are records below `before` in `ledger`. Read the oldest ledger first, and each call and grant in order. */
  async read(
    ledger: Records,
    entries: AsyncIterable<Entry>,
    before: number,
    earlier?: EarlierLedger,
  ): Promise<void> {
    const { grants: inMemory, grantIndex, registry } = this.sources.state;
    // An end is in force before its record is written.
    const ends = new Map(inMemory.unsettled().map(({ id, end }) => [id, end]));
    const fault = earlier?.damage?.message;
    const found = new Map<unknown, { grant: Grant; records: number; approvedIn?: number }>();
    for await (const entry of entries) {
      const event = eventOf(entry);
      if (event.kind === 'grant_requested')
        found.set(event.grant, { grant: requestedGrant(event, entry), records: 0 });
      const own = found.get(entry.event?.grant);
      if (own) own.records++;
      if (own && event.kind === 'grant_approved') own.approvedIn = entry.seq;
      switch (event.kind) {
        case 'grant_approved':
        case 'grant_denied':
        case 'grant_ended':
        case 'grant_closed':
          if (own) applyChange(own.grant, event, entry);
      }
      this.calls.add(entry, earlier?.name);
      this.add(entry);
      if (fault) this.faults.set(earlier.name, fault);
    }

    for (const { grant, records, approvedIn } of found.values()) {
      const { id, seq, closure, terms } = grant;
      const count = (until: number) => ledger.count({ grant: id, after: seq - 1, before: until });
      if (!this.options.readsAll) this.notRead += (await count(before)) - records;
      if (closure) this.erased.records += closure.records.count - (await count(closure.records.before));
      grant.end ??= ends.get(id);
      const { at, by = byBroker.by } = earlier?.left ?? {};
      if (at && isOpen(grant)) grant.end = { source: 'succession', at, by };
      const isCurrent = grantIndex.get(id) !== undefined;
      const standing = !isCurrent && isOpen(grant) ? 'stranded' : stateOf(grant);
      const targets = registry
        .catalogFor(terms)
        .targets()
        .map((target) => ({ ...target, address: addressOf(target, registry.channels) }));
      const rules = async () =>
        approvedIn === undefined ? rulesAsWritten(terms) : rulesAsOf(approvedIn, terms, { ledger, registry });
      this.grants.push({ ...grant, standing, isCurrent, targets, rules });
    }
    this.calls.finish((id) => grantIndex.get(id) !== undefined && !found.get(id)?.grant.closure);
  }

  private add(entry: Entry): void {
    const { seq, time } = entry;
    const event = eventOf(entry);
    this.seen.records++;
    if (!this.seen.from || time < this.seen.from) this.seen.from = time;
    if (time > this.seen.until) this.seen.until = time;
    if (event.kind === 'request_refused')
      this.refusedRequests.add({ ...event, seq, time }, [event.actor, event.reason, event.rules]);

    if (event.kind === 'call_result' && entry.capture)
      for (const name of event.captured_for ?? [])
        this.captured.set(name, (this.captured.get(name) ?? 0) + 1);

    const isAgentCall = event.kind === 'call_intent' || (event.kind === 'call_refused' && !event.probe);
    if ((isAgentCall || event.kind === 'call_held') && entry.protected) this.seen.concealed++;
    if (isAgentCall && entry.erased.includes('protected')) this.erased.protected++;
    if (entry.erased.includes('diagnostic')) this.erased.diagnostic++;
    if (entry.erased.includes('capture')) this.erased.capture++;

    for (const { field, reading, by, reason, ...made } of this.sources.retention.corrections.of(entry)) {
      const words = say`Record ${String(seq)}: ${quote(field)} should read ${quote(reading)}, says ${quote(by)}: ${quote(reason)}`;
      this.corrections.add({ ...made, words }, made.seq);
    }
  }
}
