import type { EndedGrants } from '../../../core/grants/endings';
import { isOwn } from '../../../core/grants/grant';
import { requireGrant } from '../../../core/grants/lookup';
import { prepareRuleViews } from '../../../core/approvals/rule-views';
import { redact } from '../../../core/rules';
import type { Handlers } from '../../../features/feature';
import { RepeatLimit } from '../../../platform/rate-limit';
import { within } from '../../../platform/wait';
import { CurfewError } from '../../../protocol/errors';
import type { Ending, GrantView } from '../../../protocol/grant';
import type { BrokerParts } from '../broker-parts';
import type { ClientSession } from '../client-session';
import { notOwn, seesAllGrants, grantView } from '../grant-views';

/** How long a revoke waits to learn whom a person's token names. */
const personWaitMs = 1000;
const redacted = (reason: string | undefined) => reason && redact(reason);

/** The requests that take access away, and the one that lifts a stop. */
export function endingHandlers(parts: BrokerParts) {
  const { state, clock, recorder, endings, inFlight } = parts;
  const { grants } = state;
  const repeats = new RepeatLimit(clock);
  const emptyEndings = new WeakMap<ClientSession, number>();

  /** Whom a person's token names. A bad token or a slow issuer must not hold up a local revoke. */
  async function personOf(token: string): Promise<string | undefined> {
    const proof = parts.personTokens.verify(state.settings.issuer, token).catch(() => undefined);
    return (await within(clock, proof, { ms: personWaitMs }))?.subject;
  }

  async function viewOf({ grants: ended, durable }: EndedGrants): Promise<Ending> {
    await prepareRuleViews(ended, state);
    return { grants: ended.map((grant) => grantView(grant, state)), durable };
  }

  /**
   * Anyone may end a grant, which must not become a way to read it. `person` is the one whose token came
   * with the request, once that has been verified.
   */
  async function answer(session: ClientSession, ended: EndedGrants, person?: string): Promise<Ending> {
    const ending = await viewOf(ended);
    if (seesAllGrants(session)) return ending;
    const caller = session.knownCaller();
    const sees = ({ run, subject }: GrantView) =>
      run === caller?.run.run && subject === (person ?? caller.subject);
    return { ...ending, grants: ending.grants.map((view) => (sees(view) ? view : withheld(view))) };
  }

  /** The request has taken effect. Only its answer waits, for a client that keeps ending nothing. */
  async function answerSlowingRepeats(session: ClientSession, ended: EndedGrants): Promise<Ending> {
    if (ended.grants.length > 0) return answer(session, ended);
    const times = (emptyEndings.get(session) ?? 0) + 1;
    emptyEndings.set(session, times);
    await repeats.wait(session, times);
    return viewOf(ended);
  }

  return {
    async 'grant/finish'({ grant: id, reason, person_token }, session) {
      const grant = await requireGrant(parts, id);
      const caller = await session.caller(person_token);
      if (!isOwn(grant, caller)) throw notOwn();
      const end = { source: 'finished', by: caller.subject, via: caller.run.actor } as const;
      return viewOf(await endings.end([grant], { ...end, reason: redacted(reason) }));
    },
    async 'grant/revoke'({ grant: id, reason, person_token }, session) {
      // A live grant ends in this very tick.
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
      const end = {
        source: 'revoked',
        ...author,
        by: person ?? author.by,
        reason: redacted(reason),
      } as const;
      return answer(session, await endings.end([grant], end), person);
    },
    async 'run/revoke'({ run, reason }, session) {
      state.runs.requireSummary(run);
      const held = grants.open().filter((grant) => grant.run === run);
      const end = { source: 'revoked', ...session.author(), reason: redacted(reason) } as const;
      return answer(session, await endings.end(held, end));
    },
    async 'task/close'({ task, reason }, session) {
      const cause = { kind: 'task_closed', task, ...session.author(), reason: redacted(reason) } as const;
      return answerSlowingRepeats(session, await endings.endBy(cause));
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
      return answerSlowingRepeats(session, await ending);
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
    },
  } satisfies Partial<Handlers>;
}

/** `superseded_by` stays, so that whoever revokes a replaced grant learns that its successor is live. */
function withheld({ grant, state, reason, ended_at, end_source, superseded_by }: GrantView): GrantView {
  return {
    ...{ grant, state, reason, ended_at, end_source, superseded_by, withheld: true },
    ...{ task: '', purpose: '', subject: '', run: '', actor: '', requested_at: '' },
    ...{ rules: [], targets: [], calls_used: 0, attempts_after_end: 0 },
  };
}
