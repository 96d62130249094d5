/** Which records a bundle discloses: those asked for, and the fewest others that explain and prove them. */
import { eventOf } from '../../../core/recorder';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { SignedStatement } from '../../../protocol/request';
import { keyId } from '../../../protocol/signing';
import type { Entry, Query } from '../../../store/ledger';
import { overlap } from '../../../verify/bundle/grants';
import type { Range } from '../../../verify/envelope';
import { queryFor } from '../../retention/selector';
import { SeqSet } from '../../seq-set';
import type { Selection } from '../protocol/schema';
import { entries, entriesAt } from '../reading';
import type { ExportSource } from '../sources';

export const mostRecords = 100_000;

export interface ChosenRecords {
  /** Ascending. */
  seqs: number[];
  /** Those of them whose envelope alone is disclosed. */
  envelopes: Set<number>;
  /** How many records were asked for, and the latest of them. */
  asked: number;
  latest: number;
  /** The ledger's size when they were chosen. */
  before: number;
  /** Each grant's request, decision, end and closure. */
  milestones: number[];
  /** In an earlier ledger: the records among the grants' that retention has taken. */
  erased: [number, number][];
}

const milestoneKinds = ['grant_requested', 'grant_approved', 'grant_denied', 'grant_ended', 'grant_closed'];
const ascending = (seqs: Iterable<number>) => Array.from(Float64Array.from(seqs).sort());

/** Searches for what the case's holds cover or covered, and for the records of the holds themselves. */
export async function caseQueries(
  { ledger, retention, earlier }: ExportSource,
  name: string,
): Promise<Query[]> {
  const holds = retention.holds.ofCase(name);
  if (holds.length === 0)
    throw new CurfewError('not_found', 'That case has had no hold.', 'See: curfew hold list --all');
  const queries = holds.flatMap(({ selectors }) => selectors.map(queryFor));
  // Each successor has a copy of them.
  if (earlier) return queries;
  for await (const { seq, event } of entries(ledger, {
    kind: ['hold_placed', 'hold_reviewed', 'hold_released'],
  })) {
    if (event?.case === name) queries.push({ after: seq - 1, before: seq + 1 });
  }
  return queries;
}

export async function chooseRecords(
  source: ExportSource,
  queries: Query[],
  selection: Selection,
): Promise<ChosenRecords> {
  const { ledger } = source;
  // Whatever is appended meanwhile stays out, so that no closure comes without the records before it.
  const before = ledger.size;
  const asked = await SeqSet.matching(ledger, queries, before);
  if (asked.count > mostRecords) throw tooLarge();

  const found = new FoundRecords(source);
  for await (const entry of entriesAt(ledger, asked)) found.add(entry);
  const include = async (query: Query) => {
    for await (const entry of entries(ledger, { before, ...query })) found.add(entry);
  };
  const isPartial = (selection.case ?? selection.calls) !== undefined;
  for (const grant of [...found.grants]) {
    if (selection.task !== undefined) await include({ grant });
    if (isPartial) await include({ grant, kind: milestoneKinds });
  }
  // A hold may begin between a call and its approval. Each redirect's call lengthens this list.
  if (isPartial)
    for (const call of found.askedCalls) await include({ call, kind: ['call_approved', 'call_intent'] });
  for (const run of [...found.runs])
    await include({ run, kind: ['run_started'], newestFirst: true, limit: 1 });
  await includeEnrolments(source, found, before);
  // A correction may itself have been corrected, which lengthens this list.
  for (const seq of found.corrections) for await (const entry of entriesAt(ledger, [seq])) found.add(entry);

  await include({ before: 1 });

  const envelopes = await publicRecords(source, found);
  return {
    seqs: ascending([...found.seqs, ...envelopes]),
    ...{ envelopes, before, asked: asked.count, latest: [...asked].at(-1) ?? 0 },
    milestones: ascending(found.milestones),
    erased: source.earlier ? await erasedWithin(source, found.span) : [],
  };
}

export function tooLarge(): CurfewError {
  const message = `A bundle holds at most ${mostRecords} records and 1 GiB.`;
  return new CurfewError('too_large', message, 'Export one grant or a narrower case, or use another format.');
}

export async function askedFor(source: ExportSource, { ledger, ...selection }: Selection): Promise<Query[]> {
  const { grant, task, calls, case: name } = selection;
  const given = Object.values<unknown>(selection).filter((value) => value !== undefined);
  if (given.length !== 1 || (grant ?? task ?? calls ?? name) === undefined) {
    throw invalid(
      'A bundle is of one grant, task, case or list of calls, with no other filter.',
      'Give --grant, --task or --case.',
    );
  }
  return name === undefined ? [{ grant, task, call: calls }] : caseQueries(source, name);
}

/** The records so far, and what they refer to. */
class FoundRecords {
  readonly seqs = new Set<number>();
  readonly milestones = new Set<number>();
  readonly corrections = new Set<number>();
  readonly grants = new Set<string>();
  readonly runs = new Set<string>();
  /** The calls whose own approval has to be shown. */
  readonly askedCalls = new Set<string>();
  /** The ids of the approver keys whose enrolment has to be shown. */
  readonly keys = new Set<string>();
  /** From the first record of a grant to the last. */
  span: Range = [Infinity, 0];

  constructor(private readonly source: ExportSource) {}

  add(entry: Entry): void {
    if (!entry.event) return;
    const { seq } = entry;
    const { kind, grant, run, approval } = entry.event;
    if (this.seqs.add(seq).size > mostRecords) throw tooLarge();
    if (milestoneKinds.includes(kind)) this.milestones.add(seq);
    if (typeof run === 'string') this.runs.add(run);
    if (typeof grant === 'string') {
      this.grants.add(grant);
      this.span = [Math.min(this.span[0], seq), Math.max(this.span[1], seq)];
    }
    const event = eventOf(entry);
    if (event.kind === 'approver_enrolled') this.keys.add(event.key);
    if (event.kind === 'call_intent' && event.mode === 'ask') {
      this.askedCalls.add(event.call);
      if (event.redirect_of) this.askedCalls.add(event.redirect_of);
    }
    if (approval) this.keys.add(keyId((approval as SignedStatement).public_key));
    for (const correction of this.source.retention.corrections.of(entry))
      this.corrections.add(correction.seq);
  }
}

/** Newest first, since the key that enrolled a key was itself enrolled earlier. */
async function includeEnrolments(
  { ledger }: ExportSource,
  found: FoundRecords,
  before: number,
): Promise<void> {
  for await (const entry of entries(ledger, { kind: ['approver_enrolled'], newestFirst: true, before })) {
    const event = eventOf(entry);
    if (event.kind !== 'approver_enrolled' || !found.keys.has(event.key)) continue;
    found.add(entry);
    found.keys.add(keyId(event.enrolment.enrolled_by));
  }
  for await (const entry of entries(ledger, { kind: ['approver_removed'], before })) {
    if (found.keys.has(String(entry.event?.key))) found.add(entry);
  }
}

/** The erasures that could account for a grant's missing records, and each change of signing key. */
async function publicRecords({ ledger, earlier }: ExportSource, found: FoundRecords): Promise<Set<number>> {
  const seqs = new Set<number>();
  const kind = ['signing_key_changed', ...(earlier ? [] : ['erasure'])];
  for await (const { seq, event } of entries(ledger, { kind })) {
    const takesRecords = ['action', 'denial', 'grant'].includes(String(event?.class));
    const matters =
      event?.kind !== 'erasure' || (takesRecords && overlap(event.ranges as Range[], found.span) > 0);
    if (matters && !found.seqs.has(seq)) seqs.add(seq);
  }
  return seqs;
}

/** An earlier ledger has no record of what was erased from it after its succession, or is hidden until it can be. */
async function erasedWithin({ ledger, earlier }: ExportSource, [first, last]: Range) {
  const classes = ['action', 'denial', 'grant', 'governance'] as const;
  const end = Math.min(last + 1, earlier?.frozen.damage?.proved ?? Infinity);
  const kept = await SeqSet.matching(
    ledger,
    classes.map((holding) => ({ holding, after: first - 1, before: end })),
  );
  const ranges: [number, number][] = [];
  for (let seq = first; seq < end; seq++) {
    const open = ranges.at(-1);
    if (kept.has(seq)) continue;
    if (open?.[1] === seq - 1) open[1] = seq;
    else ranges.push([seq, seq]);
  }
  return ranges;
}
