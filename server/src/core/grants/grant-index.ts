import { erasedBy, type Entry, type Projection } from '../../store/ledger';
import { tokenEndReasons } from '../identity/tokens';
import { eventOf } from '../recorder';
import { countCall, type GrantChange } from './grant-records';
import { isLateAttempt } from '../../words/grant';

/** What lists, filters and retention need of a grant, and where the rest of it is. */
export interface GrantSummary {
  id: string;
  /** Of its request, and of the latest record that names it. */
  seq: number;
  lastSeq: number;
  /** Of its decision, end and closure. */
  changeSeqs: number[];
  run: string;
  task: string;
  subject: string;
  targets: string[];
  requestedAt: string;
  approvedBy?: string;
  deniedBy?: string;
  end?: { at: string; by: string };
  /** It ended because its run's token did. */
  endedWithToken?: true;
  supersededBy?: string;
  /** A refusal has given its agent the id of the grant that superseded it. */
  toldOfSuccessor?: true;
  /** Whether its closure is verified, once it has one. */
  verified?: boolean;
  callsUsed: number;
  attemptsAfterEnd: number;
  /** The approved rules' texts, with null in the place of each that a call has used. */
  unusedRules: (string | null)[];
}

/** A summary of every grant that the ledger knows. No call is let through on what it says. */
export class GrantIndex implements Projection {
  readonly name = 'grant-index/2';
  readonly forgetsErased = true;
  readonly savesCopies = true;
  private summaries = new Map<string, GrantSummary>();

  get(id: string): GrantSummary | undefined {
    return this.summaries.get(id);
  }

  newestFirst(): GrantSummary[] {
    return [...this.summaries.values()].reverse();
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) for (const { id, seq } of this.summaries.values()) if (gone(seq)) this.summaries.delete(id);
    const event = eventOf(entry);
    if (event.kind === 'grant_requested') {
      const { grant: id, run, terms } = event;
      this.summaries.set(id, {
        id,
        seq: entry.seq,
        lastSeq: entry.seq,
        changeSeqs: [],
        run,
        task: terms.task,
        subject: terms.subject,
        targets: terms.targets.map(({ name }) => name),
        requestedAt: entry.time,
        callsUsed: 0,
        attemptsAfterEnd: 0,
        unusedRules: [],
      });
    }
    const summary = 'grant' in event && typeof event.grant === 'string' && this.summaries.get(event.grant);
    if (!summary) return;
    summary.lastSeq = entry.seq;
    switch (event.kind) {
      case 'call_intent':
        if (event.outside_rules && event.target)
          summary.targets = [...new Set([...summary.targets, event.target])];
        if (event.rules.some((place) => summary.unusedRules[place]))
          summary.unusedRules = summary.unusedRules.map((text, at) =>
            event.rules.includes(at) ? null : text,
          );
        countCall(summary, event);
        return;
      case 'call_refused':
        if (isLateAttempt(event)) summary.attemptsAfterEnd++;
        if (event.told_of_successor) summary.toldOfSuccessor = true;
        countCall(summary, event);
        return;
      case 'call_result':
        countCall(summary, event);
        return;
      case 'token_refused':
        summary.attemptsAfterEnd += event.attempts;
        return;
      case 'grant_approved':
      case 'grant_denied':
      case 'grant_ended':
      case 'grant_closed':
        summary.changeSeqs = summary.changeSeqs.concat(entry.seq);
        this.change(summary, event);
    }
  }

  /** A summary's members are replaced and never changed, so a shallow copy is enough. */
  save(): GrantSummary[] {
    return Array.from(this.summaries.values(), (summary) => ({ ...summary }));
  }

  load(saved: GrantSummary[]): void {
    this.summaries = new Map(saved.map((summary) => [summary.id, summary]));
  }

  private change(summary: GrantSummary, event: GrantChange): void {
    switch (event.kind) {
      case 'grant_approved': {
        const { rules, targets, supersedes = '' } = event.terms;
        summary.approvedBy = event.approver;
        summary.targets = targets.map(({ name }) => name);
        summary.unusedRules = rules.map(({ text }) => text);
        const replaced = this.summaries.get(supersedes);
        if (replaced) replaced.supersededBy ??= summary.id;
        break;
      }
      case 'grant_denied':
        summary.deniedBy = event.approver;
        break;
      case 'grant_ended':
        summary.end = { at: event.ended_at, by: event.by };
        if (Object.values(tokenEndReasons).includes(event.reason ?? '')) summary.endedWithToken = true;
        break;
      case 'grant_closed':
        summary.verified = event.closure.verified;
    }
  }
}
