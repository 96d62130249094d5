import type { ShownRecords } from '../../fronts/rpc/shown-records';
import { ScheduledJob } from '../../platform/scheduled-job';
import type { Feature, Handlers, RunningFeature, FeatureContext } from '../feature';
import type { RetentionState } from '../retention/feature';
import { Exporter } from './exporter';
import { SavedOutlets } from './outlets/saved';
import { RecordStreams } from './outlets/streams';
import { Witnesses } from './outlets/witnesses';
import type { exportMethods } from './protocol/methods';
import type { Integrity } from './protocol/schema';
import { ScheduledVerifier } from './verifier';

export interface ExportContext extends FeatureContext {
  retention: RetentionState;
  shown: ShownRecords;
}

export function exportsFeature(retention: RetentionState): Feature {
  const outlets = new SavedOutlets();
  return { projections: [outlets], start: (parts) => start({ ...parts, retention }, outlets) };
}

function start(context: ExportContext, outlets: SavedOutlets): RunningFeature {
  const exporter = new Exporter(context);
  const verifier = new ScheduledVerifier(context);
  const witnesses = new Witnesses(context, outlets);
  const streams = new RecordStreams(context, outlets);
  const jobs = [() => verifier.verifyIfDue(), () => witnesses.sendIfDue()].map(
    (run) => new ScheduledJob(context.clock, { dueInMs: () => 60_000, run, report: context.report }),
  );
  for (const job of jobs) job.wake();
  const integrity = (): Integrity => ({
    verifying: verifier.verifying,
    verdict: verifier.verdict,
    witnesses: witnesses.list(),
    streams: streams.list(),
  });

  const handlers: Handlers<typeof exportMethods> = {
    'export/open': (params, session) => exporter.open(session, session.person, params),
    'export/read': (params, session) => exporter.read(session, params.export),

    'audit/verify': () => verifier.verify(),
    'audit/status': () => verifier.ready.then(() => ({ ...integrity(), failures: verifier.failures })),

    'witness/add': (spec, { person }) => witnesses.add(person, spec),
    'witness/remove': ({ name }, { person }) => witnesses.remove(person, name),
    'witness/list': () => ({ witnesses: witnesses.list() }),
    'witness/send': () => witnesses.send().then(() => ({ witnesses: witnesses.list() })),

    'stream/add'(spec, session) {
      // A stream reads the ledger.
      session.admit('audit');
      return streams.add(session.person, spec);
    },
    'stream/remove': ({ name }, { person }) => streams.remove(person, name),
    'stream/list': () => ({ streams: streams.list() }),
  };

  return {
    handlers,
    overview: () => ({ integrity: integrity() }),
    problems: () => [verifier, witnesses, streams].flatMap((part) => part.problems()),
    async close() {
      await Promise.all([...jobs, verifier, witnesses, streams].map((part) => part.close()));
    },
  };
}
