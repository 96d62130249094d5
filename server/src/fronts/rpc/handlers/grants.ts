import type { Grant } from '../../../core/grants/grant';
import { sameTask } from '../../../words/grant';
import type { GrantSummary } from '../../../core/grants/grant-index';
import { noSuchGrant } from '../../../core/grants/grants';
import type { RefusedTokens } from '../refused-tokens';
import { review } from '../reports/review';
import { prepareRuleViews } from '../../../core/approvals/rule-views';
import { scopeOf } from '../../../core/grants/scope';
import { runView } from '../../../core/identity/runs';
import { ignoreReasons } from '../../../protocol/errors';
import type { GrantView } from '../../../protocol/grant';
import type { grantMethods } from '../../../protocol/methods/grants';
import { parseMoment } from '../../../words/time';
import { redact } from '../../../core/rules';
import { writeGrantFile } from '../../../core/documents/grant-file/write';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import { endingHandlers } from './endings';
import { closureWritten, requireVisibleGrant, visibleTo, trackedView, whenDecided } from '../grant-views';
import {
  findGrant,
  findGrants,
  findRuns,
  requireGrant,
  requireRun,
  summarizeGrants,
  summaryState,
} from '../../../core/grants/lookup';

const listedByDefault = 100;
const countsLeftOut = (all: number, unreadable: number) => ({
  not_shown: all || undefined,
  unreadable: unreadable || undefined,
});
/** A list stops before the grant that would take it past this size. */
const listBytes = 8 * 2 ** 20;
const readAtOnce = 50;

export function grantHandlers(
  parts: BrokerParts,
  refusedTokens: RefusedTokens,
): Handlers<typeof grantMethods> {
  const { state, clock, endings, approvals, requests } = parts;
  const { grants } = state;
  const view = (grant: Grant) => trackedView(parts, grant);

  /** Reads a few grants at a time, so that it reads little more than fits. */
  async function listOf(found: GrantSummary[], limit: number) {
    const views: GrantView[] = [];
    let [at, bytes, unreadable] = [0, 0, 0];
    const list = () => ({ grants: views, ...countsLeftOut(found.length - views.length, unreadable) });
    while (at < found.length && views.length < limit) {
      const some = found.slice(at, (at += Math.min(readAtOnce, limit - views.length)));
      const read = await findGrants(parts, some).catch(ignoreReasons('ledger_unavailable'));
      // A ledger that cannot be read must not hide the live grants, which are all in memory.
      const known = read ?? some.flatMap(({ id }) => grants.get(id) ?? []);
      if (!read) unreadable += some.length - known.length;
      await prepareRuleViews(known, state);
      for (const grant of known) {
        const shown = await view(grant);
        bytes += Buffer.byteLength(JSON.stringify(shown));
        if (bytes > listBytes && views.length > 0) return list();
        views.push(shown);
      }
    }
    return list();
  }

  return {
    async 'grant/request'({ wait_ms, person_token, ...request }, session, signal) {
      const grant = await requests.ask(await session.caller(person_token), request);
      return whenDecided(parts, grant, { ms: wait_ms, signal });
    },
    async 'grant/show'(params, session, signal) {
      const grant = await requireVisibleGrant(parts, session, params);
      await closureWritten(parts, grant, signal);
      return view(grant);
    },
    async 'grant/list'({ task, state: wanted, limit = listedByDefault, before, person_token }, session) {
      const sees = await visibleTo(session, person_token);
      for (const grant of grants.open()) endings.endIfDue(grant);
      const last = before === undefined ? undefined : state.grantIndex.get(before);
      if (before !== undefined && !last) throw noSuchGrant();
      const found = summarizeGrants(state).filter(
        (grant) =>
          grant.seq < (last?.seq ?? Infinity) &&
          sees(grant) &&
          (task === undefined || sameTask(grant.task, task)) &&
          (wanted === undefined || summaryState(grant) === wanted),
      );
      return listOf(found, limit);
    },
    async 'grant/file'(params, session) {
      const grant = await requireVisibleGrant(parts, session, params);
      const shown = await view(grant);
      return { yaml: writeGrantFile(shown, grant.terms, scopeOf(grant.terms, state.registry).catalog) };
    },

    ...endingHandlers(parts),

    async 'request/list'() {
      await prepareRuleViews(approvals.pendingGrants(), state);
      return { requests: approvals.list() };
    },
    async 'request/show'({ id, narrowing }) {
      // So that the refusal for an old request says what became of it.
      await findGrant(parts, id);
      await approvals.prepare(id);
      return approvals.show(id, narrowing);
    },
    async 'request/decide'(decided, { approver }) {
      await findGrant(parts, decided.id);
      const grant = await approvals.decide(approver, {
        ...decided,
        note: decided.note && redact(decided.note),
      });
      return { id: decided.id, kind: grant.id === decided.id ? 'grant' : 'call', grant: await view(grant) };
    },
    'grant/propose': async ({ run, ...request }, { person }) =>
      approvals.cardOf(await requests.propose(person, run, request)),
    'grant/renew': async ({ grant, ...changes }, { person }) =>
      approvals.cardOf(await requests.renew(person, await requireGrant(parts, grant), changes)),

    'run/own': async (_, session) => runView(await requireRun(parts, (await session.caller()).run.run)),
    async 'run/list'({ limit = listedByDefault }) {
      endings.endAllDue();
      const runs = state.runs.newestFirst();
      const newest = runs.slice(0, limit);
      const read = await findRuns(parts, newest).catch(ignoreReasons('ledger_unavailable'));
      const known = read ?? newest.flatMap(({ run }) => state.runs.get(run) ?? []);
      const unreadable = read ? 0 : newest.length - known.length;
      return { runs: known.map(runView), ...countsLeftOut(runs.length - known.length, unreadable) };
    },
    async 'review/read'({ since = '30d' }) {
      await refusedTokens.flush();
      return review(parts, parts.shown, parseMoment(since, clock.now()));
    },
  };
}
