import { paced } from '../platform/wait';
import { limits } from '../protocol/limits';
import type { Query, ReadableLedger } from '../store/ledger';
import { SeqSet } from './seq-set';

/**
 * The matches of a query whose `identifier` stands for whole calls. Only a call's first record holds its protected
 * values, so a plain search would find the call and not its outcome. It ignores `offset` and `limit`.
 */
export async function matchWholeCalls(ledger: ReadableLedger, query: Query): Promise<SeqSet> {
  const { identifier, offset, limit, ...rest } = query;
  const { size } = ledger;
  const calls: string[] = [];
  for await (const { event } of paced(ledger.read({ identifier, before: rest.before }))) {
    if (typeof event?.call === 'string') calls.push(event.call);
  }
  const named = rest.call === undefined ? undefined : new Set([rest.call].flat());
  const wanted = calls.filter((call) => named?.has(call) ?? true);
  const queries: Query[] = [{ ...rest, identifier }];
  while (wanted.length > 0) queries.push({ ...rest, call: wanted.splice(0, limits.callsInFilter) });
  return SeqSet.matching(ledger, queries, size);
}
