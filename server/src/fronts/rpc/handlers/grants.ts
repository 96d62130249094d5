import { type Grant, isOwn, sameTask } from '../../../core/grants/grant';
import type { RefusedTokens } from '../../../core/grants/refused-tokens';
import { closureReport } from '../../../core/grants/report';
import { review } from '../../../core/grants/review';
import { prepareRuleViews } from '../../../core/grants/rule-views';
import { scopeOf } from '../../../core/grants/scope';
import { Slowing } from '../../../core/grants/slowing';
import { runView } from '../../../core/identity/run-book';
import { within } from '../../../platform/wait';
import { CurfewError } from '../../../protocol/errors';
import type { Ending } from '../../../protocol/grant';
import type { grantMethods } from '../../../protocol/methods/grants';
import { parseMoment } from '../../../words/time';
import { redact } from '../../../core/rules';
import { writeGrantFile } from '../../../core/documents/grant-file/write';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import type { ClientSession } from '../client-session';
import { notOwn, seenEnding, seenGrant, seesAllGrants, sightOf, trackedView, whenDecided } from './sight';
import {
  findGrant,
  findGrants,
  requireGrant,
  requireRun,
  summarizeGrants,
  summaryState,
} from '../../../core/grants/lookup';

/** A closure follows its end within moments, so whoever looks just then is shown it. */
const closureWaitMs = 2000;
const listedByDefault = 100;
const beyond = (limit: number, { length }: unknown[]) => (length > limit ? length - limit : undefined);
/** How long a revoke waits to learn whom a person's token names. */
const personWaitMs = 1000;

export function grantHandlers(
  parts: BrokerParts,
  refusedTokens: RefusedTokens,
): Handlers<typeof grantMethods> {
  const { state, clock, recorder, endings, approvals, requests, inFlight } = parts;
  const { grants } = state;
  const view = (grant: Grant) => trackedView(parts, grant);
  const worded = (reason: string | undefined) => reason && redact(reason);

  async function withClosure(grant: Grant, signal: AbortSignal) {
    const settled = () => !grant.end || !grant.approval || grant.closure !== undefined;
    await requests.until(grant, settled, { ms: closureWaitMs, signal });
    return view(grant);
  }

  /** Whom a person's token names. A bad token or a slow issuer must not hold up a local revoke. */
  async function personOf(token: string): Promise<string | undefined> {
    const proof = parts.personTokens.verify(state.settings.issuer, token).catch(() => undefined);
    return (await within(clock, proof, { ms: personWaitMs }))?.subject;
  }

  const slowing = new Slowing(clock);
  const emptyEndings = new WeakMap<ClientSession, number>();
  /** The ending has been made. Only its answer waits, for a client that keeps ending nothing. */
  async function answerEnding(session: ClientSession, ending: Ending) {
    if (ending.grants.length > 0) return seenEnding(session, ending);
    const times = (emptyEndings.get(session) ?? 0) + 1;
    emptyEndings.set(session, times);
    await slowing.wait(session, times);
    return ending;
  }

  return {
    async 'grant/request'({ wait_ms, person_token, ...request }, session, signal) {
      const grant = await requests.ask(await session.caller(person_token), request);
      return whenDecided(parts, grant, { ms: wait_ms, signal });
    },
    'grant/show': async (params, session, signal) =>
      withClosure(await seenGrant(parts, session, params), signal),
    async 'grant/list'({ task, state: wanted, limit = listedByDefault, person_token }, session) {
      const sees = await sightOf(session, person_token);
      for (const grant of grants.open()) endings.settle(grant);
      const found = summarizeGrants(state).filter(
        (grant) =>
          sees(grant) &&
          (task === undefined || sameTask(grant.task, task)) &&
          (wanted === undefined || summaryState(grant) === wanted),
      );
      const shown = await findGrants(parts, found.slice(0, limit));
      await prepareRuleViews(shown, state);
      return { grants: await Promise.all(shown.map(view)), not_shown: beyond(limit, found) };
    },
    async 'grant/file'(params, session) {
      const grant = await seenGrant(parts, session, params);
      const shown = await view(grant);
      return { yaml: writeGrantFile(shown, grant.terms, scopeOf(grant.terms, state.registry).catalog) };
    },
    async 'grant/report'(params, session, signal) {
      const grant = await withClosure(await seenGrant(parts, session, params), signal);
      const corrections = session.key?.duties.includes('audit') ?? false;
      const sight = { corrections, otherRuns: seesAllGrants(session) };
      return { markdown: await closureReport(grant, parts.shown, sight) };
    },

    async 'grant/finish'({ grant: id, reason, person_token }, session) {
      const grant = grants.get(id) ?? (await requireGrant(parts, id));
      const caller = await session.caller(person_token);
      if (!isOwn(grant, caller)) throw notOwn();
      return endings.end([grant], {
        source: 'finished',
        by: caller.subject,
        via: caller.run.actor,
        reason: worded(reason),
      });
    },
    async 'grant/revoke'({ grant: id, reason, person_token }, session) {
      const grant = grants.get(id) ?? (await requireGrant(parts, id));
      const author = session.author();
      let person;
      if (session.peer.transport === 'ws') {
        person = (await session.caller(person_token)).subject;
        if (person !== grant.terms.subject) {
          throw new CurfewError(
            'not_permitted',
            'The grant is for another subject.',
            'Ask an approver to revoke it.',
          );
        }
      } else if (person_token !== undefined) person = await personOf(person_token);
      const end = { source: 'revoked', ...author, by: person ?? author.by, reason: worded(reason) } as const;
      return seenEnding(session, await endings.end([grant], end), person);
    },
    async 'run/revoke'({ run, reason }, session) {
      state.runs.requireSummary(run);
      const held = grants.open().filter((grant) => grant.run === run);
      const end = { source: 'revoked', ...session.author(), reason: worded(reason) } as const;
      return seenEnding(session, await endings.end(held, end));
    },
    async 'task/close'({ task, reason }, session) {
      const cause = { kind: 'task_closed', task, ...session.author(), reason: worded(reason) } as const;
      return answerEnding(session, await endings.endBy(cause));
    },
    async 'stop/engage'({ run, reason }, session) {
      if (run !== undefined) state.runs.requireSummary(run);
      const ending = endings.endBy({
        kind: 'stop_engaged',
        run,
        ...session.author(),
        reason: redact(reason),
      });
      void inFlight.cancel(run);
      parts.watchers.changed();
      return answerEnding(session, await ending);
    },
    async 'stop/resume'({ run }, { person: by }) {
      if (run !== undefined && state.stops.list().some((stop) => stop.run === undefined)) {
        throw new CurfewError(
          'stopped',
          'Everything is stopped, not only that run.',
          'Resume without naming a run.',
        );
      }
      await recorder.record({ kind: 'stop_lifted', by, run });
      return {};
    },

    async 'request/list'() {
      await prepareRuleViews(approvals.pendingGrants(), state);
      return { requests: approvals.list() };
    },
    async 'request/show'({ id, narrowing }) {
      // So that the refusal for an old request says what became of it.
      await findGrant(parts, id);
      await prepareRuleViews(
        approvals.pendingGrants().filter((grant) => grant.id === id),
        state,
      );
      return approvals.show(id, narrowing);
    },
    async 'request/decide'(decided, { approver }) {
      await findGrant(parts, decided.id);
      const grant = await approvals.decide(approver, { ...decided, note: worded(decided.note) });
      return { id: decided.id, kind: grant.id === decided.id ? 'grant' : 'call', grant: await view(grant) };
    },
    'grant/propose': async ({ run, ...request }, { person }) =>
      approvals.cardOf(await requests.propose(person, run, request)),
    'grant/renew': async ({ grant, ...changes }, { person }) =>
      approvals.cardOf(await requests.renew(person, await requireGrant(parts, grant), changes)),

    'run/own': async (_, session) => runView(await requireRun(parts, (await session.caller()).run.run)),
    async 'run/list'({ limit = listedByDefault }) {
      endings.sweep();
      const runs = state.runs.newestFirst();
      const shown = [];
      for (const { run } of runs.slice(0, limit)) shown.push(runView(await requireRun(parts, run)));
      return { runs: shown, not_shown: beyond(limit, runs) };
    },
    async 'review/read'({ since = '30d' }) {
      await refusedTokens.flush();
      return review(parts, parts.shown, parseMoment(since, clock.now()));
    },
  };
}
