import {
  closureWritten,
  requireVisibleGrant,
  seesAllGrants,
  trackedView,
} from '../../fronts/rpc/grant-views';
import { noSuchGrant } from '../../core/grants/grants';
import { redact } from '../../core/rules';
import { oncePer } from '../../core/rules/lookup';
import type { ClientSession } from '../../fronts/rpc/client-session';
import { SerialQueue } from '../../platform/queues';
import { CurfewError } from '../../protocol/errors';
import { sameTask } from '../../words/grant';
import type { Feature, Handlers } from '../feature';
import type { RetentionState } from '../retention/feature';
import type { CallOptions } from './calls';
import { closureRecord } from './closure-record';
import type { History } from './history';
import type { reportMethods, TaskReport } from './protocol/methods';
import { whyGrantsAreGone, readHistory, type ReportContext, strayRefusals } from './read';
import { taskReport } from './task-report';

export function reportFeature(retention: RetentionState): Feature {
  return { start: (parts) => ({ handlers: reportHandlers({ ...parts, retention }) }) };
}

function reportHandlers(context: ReportContext): Handlers<typeof reportMethods> {
  const { state, endings, recorder } = context;
  const queueOf = oncePer((_reader: object) => new SerialQueue());
  /** Many at once would slow a revoke. All agents share one queue, so that none can hold up an approver's report. */
  const inTurn = <T>(session: ClientSession, work: () => Promise<T>) =>
    queueOf(session.key ? session : context).take(work);

  return {
    async 'task/report'({ task: asked, reveal, reason }, session, signal) {
      const { person } = session;
      const unsettled = state.grants.unsettled().filter(({ terms }) => sameTask(terms.task, asked));
      for (const grant of unsettled) endings.endIfDue(grant);
      await Promise.all(unsettled.map((grant) => closureWritten(context, grant, signal)));
      const { history, asOf } = await inTurn(session, () =>
        readHistory(context, { task: asked }, { reveal }, signal),
      );
      const grantsGone = await whyGrantsAreGone(context);
      if (history.seen.records === 0) throw noSuchTask(history, grantsGone !== undefined);

      const revealed = history.calls.revealed();
      for (const [ledger, seqs] of revealed)
        await recorder.record({
          kind: 'protected_revealed',
          by: person,
          seqs,
          ledger,
          reason: reason && redact(reason),
        });
      const revealedBy = revealed.size > 0 ? person : undefined;
      const notes = await strayRefusals(context, history);
      const task = history.grants[0]?.terms.task ?? asked;
      return {
        task,
        markdown: await taskReport({ task, history, asOf, revealedBy, grantsGone, notes }),
        commands: revealedBy ? 'revealed' : history.seen.concealed > 0 ? 'hidden' : 'none',
        incomplete: [...history.faults.values()][0],
        totals: totalsOf(history),
      };
    },

    async 'grant/report'(params, session, signal) {
      const isForAuditor = session.key?.duties.includes('audit') ?? false;
      // An auditor may name a grant of an earlier ledger.
      const isCurrent = !isForAuditor || state.grantIndex.get(params.grant) !== undefined;
      const current = isCurrent ? await requireVisibleGrant(context, session, params) : undefined;
      if (current) await closureWritten(context, current, signal);
      const hides: CallOptions['hides'] = ({ run, subject }) =>
        !seesAllGrants(session) && (run !== current?.run || subject !== current.terms.subject);
      const { history, asOf } = await inTurn(session, () =>
        readHistory(context, { grant: params.grant }, { hides }, signal),
      );
      const [found] = history.grants;
      if (!found) throw noSuchGrant();
      const { closure } = found;
      if (!closure) {
        const hint = 'One is written when an approved grant has ended and its calls have settled.';
        throw new CurfewError('not_found', 'The grant has no closure.', hint);
      }
      const grant = await trackedView(context, current ?? found);
      const rules = await found.rules();
      return { markdown: closureRecord({ grant, rules, closure, history, asOf, isForAuditor }) };
    },
  };
}

function noSuchTask({ faults, notSearched }: History, someAreErased: boolean): CurfewError {
  const causes = [
    faults.size + notSearched.length > 0 &&
      'A ledger is damaged or missing, so some records could not be searched.',
    someAreErased && 'Retention has erased some old tasks whole.',
    'Check its name against: curfew grant list --all',
  ];
  return new CurfewError('not_found', 'No record of that task was found.', causes.filter(Boolean).join(' '));
}

function totalsOf({ grants, calls, erased }: History): TaskReport['totals'] {
  const { changes, reads } = calls.counts;
  return {
    grants: grants.length,
    live_grants: grants.filter(({ standing }) => standing === 'active').length,
    changes: changes.all,
    reads: reads.all,
    failed: changes.failed + reads.failed,
    unknown: changes.unknown + reads.unknown,
    refused: calls.refusals.total,
    attempts_after_end: calls.late.total,
    erased_records: erased.records,
  };
}
