import { Approvers } from './identity/approvers';
import { Runs } from './identity/runs';
import type { RunLifecycle } from './identity/run-lifecycle';
import { Settings } from './identity/settings';
import { Subjects } from './identity/subjects';
import { Tokens } from './identity/tokens';
import type { Ledger, Projection } from '../store/ledger';
import type { Recorder } from './recorder';
import type { Clock } from '../platform/clock';
import type { Channels } from './channel';
import { Registry } from './targets/registry';
import { Grants } from './grants/grants';
import { ClockWatch } from './grants/clock-watch';
import { OpenCalls } from './gate/open-calls';
import { events } from '../protocol/events';
import { Stops } from './grants/stops';
import { Succession } from './grants/succession';
import { GrantIndex } from './grants/grant-index';

/** Goes up with every governance record. Targets, marks, presets, credentials and roles change in no other way. */
class PolicyVersion implements Projection {
  readonly name = 'policy-version/1';
  readonly takes = Object.entries(events).flatMap(([kind, event]) =>
    event.class === 'governance' ? kind : [],
  );
  readonly forgetsErased = true;
  number = 0;

  apply(): void {
    this.number++;
  }

  save(): null {
    return null;
  }

  load(): void {
    this.number++;
  }
}

/** The projections that access is decided from, before any record. They are given each record in this order. */
export function emptyState(channels: Channels) {
  const settings = new Settings();
  const grantIndex = new GrantIndex();
  const runs = new Runs(grantIndex);
  return {
    settings,
    approvers: new Approvers(),
    subjects: new Subjects(settings),
    tokens: new Tokens(settings),
    registry: new Registry(channels),
    grantIndex,
    runs,
    stops: new Stops(),
    openCalls: new OpenCalls(),
    grants: new Grants(runs),
    succession: new Succession(),
    clockWatch: new ClockWatch(),
    policyVersion: new PolicyVersion(),
  };
}
export type State = ReturnType<typeof emptyState>;

/** What the parts of a grant's life work with. */
export interface Context {
  state: State;
  clock: Clock;
  ledger: Ledger;
  recorder: Recorder;
  runs: RunLifecycle;
  /** Takes a failure that no request is waiting for. */
  report: (error: unknown) => void;
}
