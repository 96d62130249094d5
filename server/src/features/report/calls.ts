/** Joins each call's records, and sorts the calls into a report's lists. Every list is bounded, and every total is exact. */
import { eventOf } from '../../core/recorder';
import type { Event } from '../../protocol/events';
import type { CallFacts } from '../../protocol/events/calls';
import type { ActionClass } from '../../protocol/rule';
import type { Entry } from '../../store/ledger';
import { submittedText } from '../../words/call';
import { isLateAttempt } from '../../words/grant';
import { Groups } from './groups';
import { join, type Line, quote, say } from './line';
import { refusalWords, resultWords, tokenAttemptWords } from './wording';

/** The longest list of single calls, of kinds of call, and of calls in a warning. */
export const most = { calls: 500, kinds: 100, warnedOf: 20 };
const longestCommand = 1000;
const longestError = 300;

/** A call as a row of a report. */
export interface CallRow {
  /** Of its first record, in this earlier ledger or else the current one. */
  seq: number;
  ledger?: string;
  time: string;
  id?: string;
  actor?: string;
  target?: string;
  /** Its route or its program, which is never protected. */
  operation?: string;
  /** The command or URL if that is revealed, and otherwise the operation. */
  action: Line;
  /** Unknown if the call's first record is gone. */
  effect?: ActionClass;
  /** Who approved this very call. */
  approver?: string;
  /** No rule covered it. With `added`, its approver added one. */
  outside?: 'once' | 'added';
  outcome: Line;
  /** Only if it is revealed. */
  error?: Line;
  /** The records whose side parts the row shows. */
  revealed: number[];
}

/** `kind` tells it from calls that look different. */
type Begun = CallRow & { grant: string; kind: unknown; isHeld?: boolean };

export interface CallOptions {
  reveal?: boolean;
  /** Whether the reader may not learn who made this call, or what it was. */
  hides?: (call: CallFacts) => boolean;
}

export class CallTally {
  /** Of the calls that were let through. A change is any that is not known to be a read. */
  readonly counts = {
    changes: { all: 0, failed: 0, unknown: 0 },
    reads: { all: 0, failed: 0, unknown: 0 },
  };
  /** Those that any call named. */
  readonly targets = new Set<string | undefined>();
  /** The environment of each target that a call outside the rules was for. No grant need have such a target. */
  readonly outsideTargets = new Map<string, string>();
  /** How many single calls each person approved. */
  readonly approvals = new Map<string, number>();

  /** These two are apart, so that no number of other changes crowds out a call that a person approved. */
  readonly approved = new Groups<CallRow>(most.calls);
  readonly changes = new Groups<CallRow>(most.calls);
  readonly otherChanges = new Groups<CallRow>(most.kinds);
  readonly reads = new Groups<CallRow>(most.kinds);
  readonly revealedReads = new Groups<CallRow>(most.calls);
  readonly failures = new Groups<CallRow>(most.kinds);
  readonly refusals = new Groups<CallRow>(most.kinds);
  readonly late = new Groups<CallRow>(most.kinds);
  readonly waiting = new Groups<CallRow>(most.warnedOf);
  /** Calls that may still be running, or whose outcome nobody saw. */
  readonly unsettled = {
    changes: new Groups<CallRow>(most.warnedOf),
    reads: new Groups<CallRow>(most.warnedOf),
  };

  private ledger: string | undefined;
  private readonly open = new Map<string, Begun>();
  private readonly widenedFor = new Set<string>();
  /** The grants that the latest attempts with an ended token were recorded against. */
  private tokenAttempts = { time: '', grants: new Set<string | undefined>() };

  constructor(private readonly options: CallOptions) {}

  /** `ledger` names the earlier ledger that the record is in. */
  add(entry: Entry, ledger: string | undefined): void {
    this.ledger = ledger;
    const event = eventOf(entry);
    if (event.kind === 'call_held') {
      this.open.set(event.call, { ...this.begin(entry, event), isHeld: true });
    } else if (event.kind === 'grant_approved' && event.terms.widened_for) {
      this.widenedFor.add(event.terms.widened_for);
    } else if (event.kind === 'call_approved') {
      this.approvals.set(event.approver, (this.approvals.get(event.approver) ?? 0) + 1);
    } else if (event.kind === 'call_intent') {
      const approver = event.mode === 'ask' ? event.approver : undefined;
      const outside = event.outside_rules && (this.widenedFor.delete(event.call) ? 'added' : 'once');
      if (outside && event.target) this.outsideTargets.set(event.target, event.environment ?? '');
      this.open.set(
        event.call,
        Object.assign(this.begin(entry, event), { effect: event.effect, approver, outside }),
      );
    } else if (event.kind === 'call_result') {
      const call = this.end(entry, event, resultWords(event));
      const isUnknown = event.outcome === 'unknown' || event.remote === 'may_still_run';
      if (event.outcome !== 'ok') this.failures.add(call, [call.kind, resultWords(event)]);
      this.addSent(call, isUnknown ? 'unknown' : event.outcome === 'ok' ? undefined : 'failed');
    } else if (event.kind === 'call_refused' && !event.probe) {
      const call = this.end(entry, event, refusalWords(event));
      const list = isLateAttempt(event) ? this.late : this.refusals;
      if (!this.options.hides?.(event)) list.add(call, [call.kind, call.actor, refusalWords(event)]);
      else list.add(bare(entry, say`a call by another run or person`, say`Refused`), 'hidden');
    } else if (event.kind === 'token_refused' && !this.isRepeat(event, entry)) {
      const what = tokenAttemptWords(event);
      this.late.add(bare(entry, what, say`Refused`), what, event.attempts);
    }
  }

  /** Call after a ledger's last record. A call with no outcome is under way only if its grant is not settled. */
  finish(isUnsettled: (grant: string) => boolean): void {
    for (const call of this.open.values()) {
      const isUnderWay = isUnsettled(call.grant);
      call.outcome = isUnderWay ? say`No result yet` : say`Its result is not in these records`;
      if (!call.isHeld) this.addSent(call, 'unknown');
      else if (isUnderWay) this.waiting.add(call, call.id);
    }
    this.open.clear();
  }

  /** The records whose side parts the lists show, by ledger. */
  revealed(): Map<string | undefined, number[]> {
    const { approved, changes, revealedReads, failures, refusals, late, waiting, unsettled } = this;
    const lists = [
      approved,
      changes,
      revealedReads,
      failures,
      refusals,
      late,
      waiting,
      unsettled.changes,
      unsettled.reads,
    ];
    const rows = lists
      .flatMap((list) => list.list().map(({ first }) => first))
      .filter(({ revealed }) => revealed.length > 0);
    const seqsIn = (ledger: string | undefined) =>
      new Set(rows.flatMap((row) => (row.ledger === ledger ? row.revealed : [])));
    const ledgers = new Set(rows.map(({ ledger }) => ledger));
    return new Map([...ledgers].map((ledger) => [ledger, [...seqsIn(ledger)].sort((a, b) => a - b)]));
  }

  private begin({ seq, time, protected: side }: Entry, facts: CallFacts): Begun {
    const { call: id, grant, actor, target, destination, redirect_of, operation = facts.channel } = facts;
    const exact = this.options.reveal ? submittedText(side) : undefined;
    this.targets.add(target);
    const redirect = redirect_of && destination && say`(at ${quote(destination)}, where a redirect led)`;
    const action = join([quote(exact ?? operation, longestCommand), redirect]);
    const [kind, revealed] = [[target, exact ?? operation, redirect], exact === undefined ? [] : [seq]];
    return {
      seq,
      ledger: this.ledger,
      time,
      id,
      grant,
      actor,
      target,
      operation,
      action,
      kind,
      outcome: [],
      revealed,
    };
  }

  private end(entry: Entry, facts: CallFacts, outcome: Line): Begun {
    const call = this.open.get(facts.call) ?? this.begin(entry, facts);
    this.open.delete(facts.call);
    const error = this.options.reveal ? entry.diagnostic?.error : undefined;
    call.outcome = outcome;
    if (typeof error === 'string') {
      // The outcome says already who denied it.
      const denial = `Denied by ${String(entry.event?.approver)}`;
      call.error = quote(
        error.startsWith(denial) ? error.slice(denial.length + ': '.length) : error,
        longestError,
      );
      call.revealed.push(entry.seq);
    }
    return call;
  }

  private addSent(call: Begun, trouble: 'failed' | 'unknown' | undefined): void {
    const sort = call.effect === 'read' ? 'reads' : 'changes';
    const operation = [call.target, call.operation];
    this.counts[sort].all++;
    if (trouble) this.counts[sort][trouble]++;
    if (trouble === 'unknown') this.unsettled[sort].add(call, call.id);
    if (sort === 'reads') {
      this.reads.add(call, operation);
      if (call.revealed.includes(call.seq)) this.revealedReads.add(call, call.kind);
    }
    const list = call.approver === undefined ? sort === 'changes' && this.changes : this.approved;
    if (list && !list.add(call, call.id)) this.otherChanges.add(call, operation);
  }

  /** A refused connection is recorded against each grant that it may have been for, and counts once. */
  private isRepeat({ repeated, grant }: Event<'token_refused'>, { time }: Entry): boolean {
    const latest = this.tokenAttempts;
    const isRepeat = repeated === true && latest.time === time && !latest.grants.has(grant);
    if (isRepeat) latest.grants.add(grant);
    else this.tokenAttempts = { time, grants: new Set([grant]) };
    return isRepeat;
  }
}

function bare({ seq, time }: Entry, action: Line, outcome: Line): CallRow {
  return { seq, time, action, outcome, revealed: [] };
}
