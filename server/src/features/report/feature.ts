import { redact } from '../../core/rules';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import {
  closureWritten,
  requireVisibleGrant,
  seesAllGrants,
  trackedView,
} from '../../fronts/rpc/grant-views';
import { isoTime } from '../../platform/clock';
import { paced } from '../../platform/wait';
import { CurfewError } from '../../protocol/errors';
import type { Query } from '../../store/ledger';
import { sameTask } from '../../words/grant';
import type { Feature, Handlers } from '../feature';
import type { RetentionState } from '../retention/feature';
import type { CallOptions } from './calls';
import { closureRecord } from './closure-record';
import { History } from './history';
import { counted, type Line, quote, say } from './line';
import type { reportMethods, TaskReport } from './protocol/methods';
import { taskReport } from './task-report';

export function reportFeature(retention: RetentionState): Feature {
  return { start: (parts) => ({ handlers: reportHandlers(parts, retention) }) };
}

function reportHandlers(parts: BrokerParts, retention: RetentionState): Handlers<typeof reportMethods> {
  const { state, ledger, shown, clock, endings, recorder } = parts;

  /** As of this instant: what is recorded while it reads is left out. */
  async function historyOf(query: Query, options: CallOptions, signal: AbortSignal) {
    const [before, asOf] = [ledger.size, isoTime(clock.now())];
    const entries = paced(shown.read({ ...query, before }), signal);
    return { asOf, history: await new History({ state, retention }, options).read(shown, entries, before) };
  }

  return {
    async 'task/report'({ task: asked, reveal = false, reason }, { person }, signal) {
      const unsettled = state.grants.unsettled().filter(({ terms }) => sameTask(terms.task, asked));
      for (const grant of unsettled) endings.endIfDue(grant);
      await Promise.all(unsettled.map((grant) => closureWritten(parts, grant, signal)));
      const { history, asOf } = await historyOf({ task: asked }, { reveal }, signal);
      const erasure = await grantsErased(parts);
      if (history.seen.records === 0) throw noSuchTask(ledger.fault, erasure.length > 0);

      const seqs = history.calls.revealed();
      const revealedBy = seqs.length > 0 ? person : undefined;
      if (revealedBy)
        await recorder.record({
          kind: 'protected_revealed',
          by: person,
          seqs,
          reason: reason && redact(reason),
        });
      const task = history.grants[0]?.terms.task ?? asked;
      const { fault } = ledger;
      const advice = say`Records of this task may be missing. ${quote(fault ?? '')}`;
      const gaps = fault ? [{ headline: 'The ledger has a fault.', advice, items: [] }] : [];
      const notes = [...(await strayRefusals(history, parts)), ...erasure];
      return {
        task,
        markdown: taskReport({ task, history, asOf, revealedBy, gaps, notes }),
        commands: revealedBy ? 'revealed' : history.seen.concealed > 0 ? 'hidden' : 'none',
        incomplete: fault,
        totals: totalsOf(history),
      };
    },

    async 'grant/report'(params, session, signal) {
      const found = await requireVisibleGrant(parts, session, params);
      await closureWritten(parts, found, signal);
      const grant = await trackedView(parts, found);
      const { closure } = grant;
      if (!closure) {
        const hint = 'One is written when an approved grant has ended and its calls have settled.';
        throw new CurfewError('not_found', 'The grant has no closure.', hint);
      }
      const hides: CallOptions['hides'] = ({ run, subject }) =>
        !seesAllGrants(session) && (run !== grant.run || subject !== grant.subject);
      const read = await historyOf({ grant: found.id, after: found.seq - 1 }, { hides }, signal);
      const isForAuditor = session.key?.duties.includes('audit') ?? false;
      return { markdown: closureRecord({ grant, closure, isForAuditor, ...read }) };
    },
  };
}

function noSuchTask(fault: string | undefined, someAreErased: boolean): CurfewError {
  const causes = [
    fault && 'The ledger has a fault, so some records cannot be read.',
    someAreErased && 'Retention has erased some old tasks whole.',
    'For the tasks that it has, see: curfew grant list --all',
  ];
  return new CurfewError(
    'not_found',
    'The ledger has no record of that task.',
    causes.filter(Boolean).join(' '),
  );
}

/** A grant that was erased whole leaves nothing that names its task. */
async function grantsErased({ shown }: BrokerParts): Promise<Line[]> {
  for await (const { event, time } of paced(shown.read({ kind: ['erasure'], newestFirst: true }))) {
    if (event?.class !== 'grant') continue;
    return [
      say`Any older grant of this task that retention has erased whole. It last erased grants on ${time.slice(0, 10)}.`,
    ];
  }
  return [];
}

const runsSearched = 20;

/** A call that names no grant, and that none covers, is recorded under no task. */
async function strayRefusals({ grants, seen }: History, { shown }: BrokerParts): Promise<Line[]> {
  const lines = [];
  for (const [run, actor] of [...new Map(grants.map(({ run, actor }) => [run, actor]))].slice(
    -runsSearched,
  )) {
    const count = await shown.count({ run, grant: '', kind: ['call_refused'], since: Date.parse(seen.from) });
    const command = quote(`curfew log --run ${run} --outcome denied`);
    if (count > 0)
      lines.push(
        say`${counted(count, 'refused call')} that ${quote(actor)} has made under no grant or task since this task began. See ${command}.`,
      );
  }
  return lines;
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
