/** Whether each grant's records are all there. Its closure commits to their count and root. */
import * as z from 'zod';
import type { Range } from '../envelope';
import { merkleRoot } from '../merkle';
import { damageAt, fieldsOf, type Disclosed } from './records';
import type { CheckedSection } from './section';

/**
 * Only `complete` proves that nothing before the closure was left out. `partly_erased`: records are absent,
 * and announced erasures could account for them. `partial`: a case or a list of calls covers some of the grant. `unproved`: some
 * of its records lie past an earlier ledger's last good checkpoint.
 */
export type Completeness = 'complete' | 'partly_erased' | 'partial' | 'no_closure' | 'unproved';

const Count = z.number().int();
const Closed = z.object({
  closure: z.object({
    calls_succeeded: Count,
    records: z.object({ before: Count, count: Count, root: z.string() }),
  }),
});

/** With `whole`, a closed grant's record that is absent without cause is damage. */
export function checkGrants(
  records: Disclosed[],
  whole: boolean,
  section: Partial<Pick<CheckedSection, 'unproved' | 'erased'>> = {},
) {
  const { unproved = [] } = section;
  const byGrant = new Map<string, Disclosed[]>();
  for (const record of [...records, ...unproved]) {
    const grant = record.event?.grant;
    if (typeof grant !== 'string') continue;
    if (!byGrant.has(grant)) byGrant.set(grant, []);
    byGrant.get(grant)?.push(record);
  }
  const erasures = records.flatMap(({ public: open }) => (open?.type === 'erasure' ? [open] : []));
  const rangesOf = (name: string) => erasures.flatMap((each) => (each.class === name ? each.ranges : []));
  const erased = {
    action: [...rangesOf('action'), ...(section.erased ?? [])],
    other: [...rangesOf('denial'), ...rangesOf('grant')],
  };
  const firstUnproved = unproved[0]?.seq ?? Infinity;
  return [...byGrant].map(([grant, all]) => {
    const own = all.filter(({ seq }) => seq < firstUnproved);
    checkApproved(own, erased.action);
    const found = completenessOf(own, erased, whole);
    const completeness: Completeness = found === 'no_closure' && own.length < all.length ? 'unproved' : found;
    return { grant, records: all.length, completeness };
  });
}

/** Whoever a call names as its approver decided its grant, or if it was asked for, that very call. */
function checkApproved(own: Disclosed[], erasedActions: Range[]): void {
  let granted: Disclosed | undefined;
  const approvers = new Map<unknown, unknown>();
  for (const record of own) {
    const { kind, call, redirect_of, mode, approver, outside_rules } = record.event ?? { kind: '' };
    if (kind === 'grant_approved') granted = record;
    if (kind === 'call_approved') approvers.set(call, approver);
    if (kind !== 'call_intent') continue;
    if (!granted)
      throw damageAt(record, 'record_missing', "is a call, and its grant's approval is not in the bundle");
    const decider =
      mode === 'ask' || outside_rules
        ? (approvers.get(call) ?? approvers.get(redirect_of))
        : granted.event?.approver;
    const mayBeErased = decider === undefined && overlap(erasedActions, [granted.seq, record.seq]) > 0;
    if (decider !== approver && !mayBeErased) {
      throw damageAt(
        record,
        'record_missing',
        'is a call, and the approval that it names is not in the bundle',
      );
    }
    // A redirect to a listed host goes on the approval of the call that it follows.
    if (mode === 'ask') approvers.set(call, decider);
  }
}

function completenessOf(
  own: Disclosed[],
  erased: Record<'action' | 'other', Range[]>,
  whole: boolean,
): Completeness {
  const closed = own.find(({ event }) => event?.kind === 'grant_closed');
  if (!closed) return 'no_closure';
  const { records: committed, calls_succeeded } = fieldsOf(Closed, closed).closure;
  const present = own.filter(({ seq }) => seq < committed.before);
  const root = Buffer.from(merkleRoot(present.map(({ hash }) => hash)), 'hex').toString('base64');
  if (present.length === committed.count && root === committed.root) return 'complete';
  if (!whole) return 'partial';

  const span: Range = [present[0]?.seq ?? closed.seq, committed.before - 1];
  const [actions, others] = [overlap(erased.action, span), overlap(erased.other, span)];
  const succeeded = present.filter(({ event }) => event?.kind === 'call_result' && event.outcome === 'ok');
  const absent = committed.count - present.length;
  if (absent > 0 && absent <= actions + others && calls_succeeded - succeeded.length <= actions) {
    return 'partly_erased';
  }
  const what = `closes a grant of ${committed.count} records, and the ${present.length} in the bundle are not all of them`;
  throw damageAt(closed, 'record_missing', what);
}

/** How many of the span's records lie in the ranges. */
export function overlap(ranges: readonly Range[], [from, to]: Range): number {
  return ranges.reduce(
    (sum, [first, last]) => sum + Math.max(0, Math.min(last, to) - Math.max(first, from) + 1),
    0,
  );
}
