import type { Records } from '../../../store/ledger';
import { eventOf } from '../../../core/recorder';
import type { Review } from '../../../protocol/methods/grants';
import type { GrantSummary } from '../../../core/grants/grant-index';
import { findGrants, summarizeGrants } from '../../../core/grants/lookup';
import { prepareRuleViews } from '../../../core/approvals/rule-views';
import type { Context } from '../../../core/state';
import type { TrackerOutage } from '../../../protocol/grant';
import { grantView } from '../grant-views';

const refusalsListed = 1000;

/** What deserves a person's look, among the grants that have ended since `since`. */
export async function review(context: Context, ledger: Records, since: number): Promise<Review> {
  const { state } = context;
  const all = summarizeGrants(state);
  const ended = all.filter(
    ({ approvedBy, end }) => approvedBy !== undefined && end && Date.parse(end.at) >= since,
  );
  const refused_requests = [];
  const refusals = { kind: ['request_refused'], since };
  const unlisted = (await ledger.count(refusals)) - refusalsListed;
  for await (const entry of ledger.read({ ...refusals, newestFirst: true, limit: refusalsListed })) {
    const event = eventOf(entry);
    if (event.kind !== 'request_refused') continue;
    const { run, subject, task, reason, rules } = event;
    refused_requests.push({ time: entry.time, run, subject, task, reason, rules });
  }
  const views = async (summaries: GrantSummary[]) => {
    const grants = await findGrants(context, summaries);
    await prepareRuleViews(grants, state);
    return grants.map((grant) => grantView(grant, state));
  };
  return {
    attempts_after_end: await views(ended.filter(({ attemptsAfterEnd }) => attemptsAfterEnd > 0)),
    unverified_closures: await views(ended.filter(({ verified }) => verified === false)),
    unused_scope: ended.flatMap(({ id, task, unusedRules }) => {
      const rules = unusedRules.filter((text) => text !== null);
      return rules.length > 0 ? { grant: id, task, rules } : [];
    }),
    shared_tokens: state.tokens
      .list()
      .flatMap(({ token, subject }) => (state.runs.isShared(token) ? { token, subject } : [])),
    refused_requests,
    refused_requests_not_shown: unlisted > 0 ? unlisted : undefined,
    refused_tokens: await refusedTokens(ledger, since),
    tracker_outages: await trackerOutages(new Map(all.map((grant) => [grant.id, grant])), ledger, since),
  };
}

async function refusedTokens(ledger: Records, since: number): Promise<Review['refused_tokens']> {
  const byToken = new Map<string, Review['refused_tokens'][number]>();
  for await (const entry of ledger.read({ kind: ['token_refused'], since })) {
    const event = eventOf(entry);
    if (event.kind !== 'token_refused' || event.repeated) continue;
    const { token, subject, token_end, via } = event;
    const attempts = (byToken.get(token)?.attempts ?? 0) + event.attempts;
    byToken.set(token, { token, subject, token_end, attempts, last_at: entry.time, via });
  }
  return [...byToken.values()];
}

/** The times since `since` when a grant was active and its tracker could not be read, oldest first. */
async function trackerOutages(
  grants: Map<string, GrantSummary>,
  ledger: Records,
  since: number,
): Promise<TrackerOutage[]> {
  const outages: TrackerOutage[] = [];
  const ongoing = new Map<string, TrackerOutage>();
  for await (const entry of ledger.read({ kind: ['tracker_outage_began', 'tracker_outage_ended'] })) {
    const event = eventOf(entry);
    if (event.kind !== 'tracker_outage_began' && event.kind !== 'tracker_outage_ended') continue;
    const { grant, task, tracker, key } = event;
    const id = `${grant} ${tracker} ${key}`;
    if (event.kind === 'tracker_outage_began') {
      const ended_at = grants.get(grant)?.end?.at;
      const outage = { grant, task, tracker, key, problem: event.problem, began_at: entry.time, ended_at };
      outages.push(outage);
      ongoing.set(id, outage);
    } else {
      const outage = ongoing.get(id);
      if (outage) outage.ended_at = entry.time;
    }
  }
  return outages.filter(({ ended_at }) => ended_at === undefined || Date.parse(ended_at) >= since);
}
