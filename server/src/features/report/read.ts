/** Reads the history of a task or a grant from every ledger that the store has. */
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import type { ShownRecords } from '../../fronts/rpc/shown-records';
import { isoTime } from '../../platform/clock';
import { paced } from '../../platform/wait';
import type { EarlierLedger } from '../../protocol/methods/log';
import type { Entry } from '../../store/ledger';
import { counted } from '../../words/text';
import type { RetentionState } from '../retention/feature';
import type { CallOptions } from './calls';
import { History } from './history';
import { type Line, quote, say } from './line';

export type ReportContext = BrokerParts & { retention: RetentionState };

type Subject = { task: string; grant?: undefined } | { grant: string };

/** As of one instant: what is recorded while it reads is left out. */
export async function readHistory(
  context: ReportContext,
  subject: Subject,
  options: CallOptions,
  signal: AbortSignal,
): Promise<{ history: History; asOf: string }> {
  const { ledger, shown, state, clock } = context;
  const history = new History(context, { ...options, readsAll: true });

  async function* recordsIn(records: ShownRecords, before: number): AsyncGenerator<Entry> {
    // A successor knows an old grant's id and not its task.
    const older = subject.grant === undefined ? history.grants.map(({ id }) => id) : [];
    yield* records.read({ ...subject, before });
    for (const grant of older) yield* records.read({ grant, before });
  }

  async function read(earlier?: EarlierLedger) {
    const records = shown.of(earlier?.name);
    const [before, known] = [earlier || ledger.fault ? Infinity : ledger.size, history.seen.records];
    await history.read(records, paced(recordsIn(records, before), signal), before, earlier);
    const fault = (await records.damage())?.message ?? (earlier ? undefined : ledger.fault);
    if (fault === undefined) return;
    if (!earlier || history.seen.records > known) history.faults.set(earlier?.name, fault);
    else history.notSearched.push(say`what was lost from the earlier ledger ${quote(earlier.name)}`);
  }

  const isInCurrent = state.grantIndex.get(subject.grant ?? '') !== undefined;
  for (const earlier of isInCurrent ? [] : await shown.earlier()) {
    if (!earlier.missing) await read(earlier);
    else history.notSearched.push(say`the earlier ledger ${quote(earlier.name)}, which is not in the store`);
  }
  const asOf = isoTime(clock.now());
  await read();
  return { history, asOf };
}

/** A grant that was erased whole, or is hidden until it can be, leaves nothing that names its task. Says if any is. */
export async function whyGrantsAreGone({ ledger, shown }: ReportContext): Promise<string | undefined> {
  const erasures = { kind: ['erasure', 'earlier_erasure'], newestFirst: true };
  const requests = { kind: ['grant_requested'] };
  for (const name of [undefined, ...(await ledger.folders.earlier()).reverse()]) {
    for await (const { event, time } of paced(shown.of(name).read(erasures)))
      if (event?.class === 'grant') return `retention last erased whole grants on ${time.slice(0, 10)}`;
    const { frozen, records } = await shown.of(name).view();
    if (frozen && (await frozen.count(requests)) > (await records.count(requests)))
      return 'some grants are past their retention period, and are hidden until they are erased';
  }
  return undefined;
}

const runsSearched = 20;

/** A call that names no grant, and that none covers, is recorded under no task. */
export async function strayRefusals({ shown }: ReportContext, { grants, seen }: History): Promise<Line[]> {
  const actors = new Map(grants.map(({ run, actor }) => [run, actor]));
  const lines = [];
  for (const [run, actor] of [...actors].slice(-runsSearched)) {
    const count = await shown.count({ run, grant: '', kind: ['call_refused'], since: Date.parse(seen.from) });
    const what = say`${counted(count, 'refused call')} that ${quote(actor)} has made under no grant or task since this task began`;
    if (count > 0) lines.push(say`${what}. See ${quote(`curfew log --run ${run} --outcome denied`)}.`);
  }
  return lines;
}
