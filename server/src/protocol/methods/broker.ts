import * as z from 'zod';
import { ApproverView, PublicKey, Signature } from '../approver';
import { GrantView } from '../grant';
import { Count, Label, method, Nothing, Time } from '../declare';
import { Problem } from '../problem';
import { PendingRequest } from '../request';
import { CaptureView, DeletionState, HoldView } from '../../features/retention/protocol/schema';
import { RunView } from '../run';
import { TargetView } from '../target';
import { Integrity } from '../../features/exports/protocol/schema';
import { TaskLink } from '../../features/trackers/protocol/schema';

export const StopView = z.object({
  run: z.string().optional(),
  /** The agent of that run. */
  actor: z.string().optional(),
  by: z.string(),
  reason: z.string(),
  at: Time,
});
export type StopView = z.infer<typeof StopView>;

const Status = z.object({
  pid: z.number(),
  version: z.string(),
  store: z.string(),
  org: z.string(),
  person: z.string(),
  records: Count,
  /** Why the ledger takes no records, until an approver starts its successor. */
  ledger_fault: z.string().optional(),
  /** The original's folder, if this store is a copy. A copy has a fault, and can have no successor. */
  copy_of: z.string().optional(),
  stops: z.array(StopView),
  /** Empty if all is well. A broker of the first release leaves it out. */
  problems: z.array(Problem).optional(),
});

export const Overview = Status.extend({
  now: Time,
  requests: z.array(PendingRequest),
  /** Every active grant and the most recently ended ones, newest first. */
  grants: z.array(GrantView),
  /** Runs that are alive. */
  runs: z.array(RunView),
  targets: z.array(TargetView),
  /** Those in force. Each says whether its review is overdue. */
  holds: z.array(HoldView).optional(),
  captures: z.array(CaptureView).optional(),
  deletion: DeletionState.optional(),
  integrity: Integrity.optional(),
  /** What trackers last said of the tasks that have a pending or active grant. */
  links: z.array(TaskLink).optional(),
});
export type Overview = z.infer<typeof Overview>;

export const brokerMethods = {
  /**
   * Optional on the socket. Over WebSocket it starts a run, and with `run_secret` renews its lease. A socket
   * client that the OS does not identify is answered with `lease_ms`, and starts one with an empty `run_secret`.
   */
  hello: method(
    'agent',
    {
      version: z.string().max(40).optional(),
      client: z.object({ name: Label }).optional(),
      run_secret: z.string().max(200).optional(),
      /** On the local socket: act as this token's subject. WebSocket takes it at the upgrade. */
      token: z.string().max(200).optional(),
      /** On the local socket: act as the run of this one conversation of the calling process. */
      conversation: z.string().min(1).max(200).optional(),
      /** Known only to the broker, which marks its own probes with it. */
      probe: z.string().max(200).optional(),
    },
    z.object({
      version: z.string(),
      pid: z.number(),
      store: z.string(),
      org: z.string(),
      run_secret: z.string().optional(),
      lease_ms: Count.optional(),
    }),
  ),
  'broker/status': method('local', {}, Status),
  /** Answers, then exits. Grants outlive it. */
  'broker/stop': method('local', {}, Nothing),

  'approver/challenge': method('local', {}, z.object({ store: z.string(), challenge: z.string() })),
  /** A signature over `loginMessage` gives this connection the key's duties, for as long as it is enrolled. */
  'approver/login': method('local', { public_key: PublicKey, signature: Signature }, ApproverView),

  /** All that a sidebar shows. */
  'overview/read': method('approver', {}, Overview),
  /** Starts the notifications on this connection. */
  'overview/watch': method('approver', {}, Nothing),
};

/** From the broker, after `overview/watch`. */
export const notifications = {
  /** Read the overview again. A burst of changes sends one. */
  'overview/changed': Nothing,
  /** To keys with the `audit` duty: the ledger now has this many records. */
  'log/grew': z.object({ records: Count }),
  /** Five minutes are left of a grant that was longer than that. */
  'grant/ending': GrantView,
};
