import * as realFiles from 'node:fs/promises';
import { channels } from '../channels';
import type { Channels } from '../core/channel';
import { describeRun } from '../platform/process/describe-run';
import { findRun, isAlive } from '../platform/process/find-run';
import type { Clock } from '../platform/clock';
import type { Files } from '../platform/files';
import { systemClock } from '../platform/system-clock';
import { CallLog } from '../core/gate/call-log';
import { InFlightCalls } from '../core/gate/in-flight';
import { Senders } from '../core/sender';
import { Gate } from '../core/gate/gate';
import { Results } from '../fronts/rpc/call-results';
import { TargetSetup } from '../core/targets/setup';
import { ApprovalQueue } from '../core/approvals/queue';
import { Endings } from '../core/grants/endings';
import { Requests } from '../core/grants/requests';
import { type FeatureSupplies, features } from '../features';
import { emptyState } from '../core/state';
import { DeadlineTimer } from '../core/grants/deadline-timer';
import { grantView } from '../fronts/rpc/grant-views';
import { PersonTokens } from '../fronts/rpc/person-tokens';
import { type Processes, RunLifecycle } from '../core/identity/run-lifecycle';
import { openLedger } from '../store/file/open';
import { Recorder } from '../core/recorder';
import { SerialQueue } from '../platform/queues';
import type { Event } from '../protocol/events';
import { MarkerFolder } from '../sdk/markers';
import { openVault } from '../store/vault/vault';
import { openAnchor } from '../store/file/anchor';
import type { BrokerProcess } from '../fronts/rpc/broker-process';
import type { BrokerParts } from '../fronts/rpc/broker-parts';
import { Markers } from '../features/markers/markers';
import { UnrecordedRemovals } from '../features/markers/unrecorded-removals';
import { ProbeClient } from '../fronts/rpc/probe-client';
import { keySourceOf, readStoreFile } from '../store/store-file';
import { Spool } from '../store/spool';
import { Uploads } from '../fronts/rpc/uploads';
import { Watchers } from '../fronts/rpc/watchers';
import { WebSocketSwitch } from '../fronts/rpc/ws-switch';

/** The world outside the broker. Tests pass their own. */
export interface Machine {
  clock: Clock;
  files: Files;
  processes: Processes;
  channels: Channels;
}

export function realMachine(dist: string): Machine {
  return {
    clock: systemClock,
    files: realFiles,
    processes: { find: (pid) => findRun(pid, dist), describe: describeRun, isAlive },
    channels,
  };
}

export interface StartOptions {
  /** The store's folder. */
  home: string;
  /** The folder that holds broker.js. */
  dist: string;
  host: BrokerProcess;
}

/** Opens the store and joins the broker's parts. Nothing is recorded or sent yet. */
export async function assemble(
  { home, dist, host }: StartOptions,
  machine: Machine,
  allFeatures = features(),
): Promise<BrokerParts & { markers: Markers } & Pick<FeatureSupplies, 'startFeatures'>> {
  const { clock, files } = machine;
  const report = (error: unknown) => host.report(error);
  const source = keySourceOf(await readStoreFile(home, files), dist, files);
  const vault = await openVault({ home, source, files });
  const state = emptyState(machine.channels);
  const projections = [...Object.values(state), ...allFeatures.projections];
  const anchor = await openAnchor({ home, source, vault, files });
  const store = {
    home,
    dist,
    secrets: vault,
    anchor,
    holdsLock: host.holdsLock,
    noteProgress: host.noteProgress,
  };
  const unwrittenEnds = new Set<Event>();
  const hasUnrecordedState = () => unwrittenEnds.size > 0;
  const ledger = await openLedger({ ...store, clock, files, projections, report, hasUnrecordedState });

  const folder = new MarkerFolder(home, files);
  const unrecorded = new UnrecordedRemovals(folder, ledger, report);
  const recorder = new Recorder(ledger, clock, {
    unwrittenEnds,
    onUnwritten: (event, written) => unrecorded.keepUntil(event, written),
  });
  const runs = new RunLifecycle(state.runs, state.tokens, recorder, clock, machine.processes);
  const context = { state, clock, ledger, recorder, runs, report };
  const watchers = new Watchers(context);
  const endings = new Endings(context);
  const changes = new SerialQueue();
  const featureContext = { ...context, home, dist, files, vault, watchers, endings };
  const { tracking, capturesFor, shown, startFeatures } = allFeatures.create(featureContext);
  const approvals = new ApprovalQueue(context, endings, changes, tracking);
  const senders = new Senders(clock);
  const inFlight = new InFlightCalls(context);
  const targets = new TargetSetup(context, senders, vault);
  const ws = new WebSocketSwitch({ ...context, vault, host });
  const markers = new Markers(context, { endings, inFlight, targets, ws, changes, folder, unrecorded });
  const callLog = new CallLog(context, capturesFor);
  const gate = new Gate(context, {
    inFlight,
    log: callLog,
    endings,
    approvals,
    senders,
    secrets: vault,
    tracking,
    markers,
  });
  const prober = new ProbeClient(host);

  return {
    ...featureContext,
    ...{ host, approvals, senders, gate, markers, prober, shown, startFeatures },
    requests: new Requests(context, approvals, endings),
    results: new Results(context, inFlight, endings),
    uploads: new Uploads(new Spool(home, files), gate, clock),
    inFlight,
    callLog,
    targets,
    ws,
    personTokens: new PersonTokens(clock),
    changes,
    deadlineTimer: new DeadlineTimer(context, {
      endings,
      approvals,
      obeyMarkers: () => markers.obeyNew(),
      warn: (grant) => watchers.tell('grant/ending', grantView(grant, state)),
    }),
  };
}
