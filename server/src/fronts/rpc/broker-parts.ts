import type { ApprovalQueue } from '../../core/approvals/queue';
import type { CallLog } from '../../core/gate/call-log';
import type { InFlightCalls } from '../../core/gate/in-flight';
import type { Senders } from '../../core/sender';
import type { Gate } from '../../core/gate/gate';
import type { Endings } from '../../core/grants/endings';
import type { Requests } from '../../core/grants/requests';
import type { DeadlineTimer } from '../../core/grants/deadline-timer';
import type { PersonTokens } from './person-tokens';
import type { Context } from '../../core/state';
import type { TargetSetup } from '../../core/targets/setup';
import type { Files } from '../../platform/files';
import type { SerialQueue } from '../../platform/queues';
import type { Problem } from '../../protocol/problem';
import type { FullLedger } from '../../store/ledger';
import type { Vault } from '../../store/vault/vault';
import type { BrokerProcess } from './broker-process';
import type { Results } from './call-results';
import type { ProbeClient } from './probe-client';
import type { ShownRecords } from './shown-records';
import type { Uploads } from './uploads';
import type { Watchers } from './watchers';
import type { WebSocketSwitch } from './ws-switch';

/** What handlers and features may use of a running broker. broker/assemble.ts builds it. */
export interface BrokerParts extends Context {
  /** The store's folder. */
  home: string;
  /** The folder that holds broker.js. */
  dist: string;
  host: BrokerProcess;
  files: Files;
  vault: Vault;
  ledger: FullLedger;
  /** The records as people may see them. Retention supplies it, and hides what it cannot erase. */
  shown: ShownRecords;
  markers: { obeyNew(): void; problems(): Problem[] };

  gate: Gate;
  inFlight: InFlightCalls;
  callLog: CallLog;
  senders: Senders;
  results: Results;
  uploads: Uploads;
  requests: Requests;
  approvals: ApprovalQueue;
  endings: Endings;
  deadlineTimer: DeadlineTimer;
  targets: TargetSetup;
  personTokens: PersonTokens;
  /** For an approver's decisions and changes, which check the state and then record. */
  changes: SerialQueue;

  prober: ProbeClient;
  watchers: Watchers;
  ws: WebSocketSwitch;
}
