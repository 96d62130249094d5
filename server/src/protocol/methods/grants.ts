import * as z from 'zod';
import { Signature } from '../approver';
import { Ending, GrantRequest, GrantState, GrantView, TrackerOutage } from '../grant';
import { Count, Id, Label, method, Nothing, Prose, Time } from '../declare';
import { PendingGrant, PendingRequest, Salt, Statement } from '../request';
import { RunView } from '../run';
import { TokenEnd } from '../subject';
import { Narrowing } from '../terms';
import { PersonToken, WaitMs } from './calls';

/** How many matches were left out. Absent if the list is whole. */
const NotShown = Count.optional();
/** `unreadable` counts those of `not_shown` that were passed over because part of the ledger cannot be read. */
const leftOut = { not_shown: NotShown, unreadable: Count.optional() };

export const Review = z.object({
  /** Runs that kept trying after their grant's end. */
  attempts_after_end: z.array(GrantView),
  unverified_closures: z.array(GrantView),
  unused_scope: z.array(z.object({ grant: z.string(), task: z.string(), rules: z.array(z.string()) })),
  tracker_outages: z.array(TrackerOutage),
  /** Tokens that several runs have used at once. */
  shared_tokens: z.array(z.object({ token: z.string(), subject: z.string() })),
  /** Tokens that were used after their end. `via` is the process or address of the latest attempt. */
  refused_tokens: z.array(
    z.object({
      token: z.string(),
      subject: z.string(),
      token_end: TokenEnd,
      attempts: Count,
      last_at: Time,
      via: z.string().optional(),
    }),
  ),
  /** Requests that were refused with nobody asked. */
  refused_requests: z.array(
    z.object({
      time: Time,
      run: z.string(),
      subject: z.string(),
      task: z.string(),
      reason: z.string(),
      rules: z.array(z.string()),
    }),
  ),
  refused_requests_not_shown: NotShown,
});
export type Review = z.infer<typeof Review>;

export const aboutGrant = { grant: Id, person_token: PersonToken };

export const grantMethods = {
  /** Answers when it is decided or `wait_ms` has passed. */
  'grant/request': method(
    'agent',
    { ...GrantRequest.shape, wait_ms: WaitMs, person_token: PersonToken },
    GrantView,
  ),
  /** An agent sees its own run's grants; a key with `approve` or `audit` sees all. So too for the next three. */
  'grant/show': method('agent', aboutGrant, GrantView),
  /** Newest first, and no more than fit in 8 MiB. For the next page, give the last one shown as `before`. */
  'grant/list': method(
    'agent',
    {
      task: Label.optional(),
      state: GrantState.optional(),
      limit: Count.optional(),
      before: Id.optional(),
      person_token: PersonToken,
    },
    z.object({ grants: z.array(GrantView), ...leftOut }),
  ),
  /** The grant as a grant file. */
  'grant/file': method('agent', aboutGrant, z.object({ yaml: z.string() })),

  /** Ends one of the caller's own run's grants. */
  'grant/finish': method('agent', { ...aboutGrant, reason: Prose.optional() }, Ending),
  /** Any grant on the local socket; over WebSocket, only the caller's subject's. */
  'grant/revoke': method('agent', { ...aboutGrant, reason: Prose.optional() }, Ending),
  'run/revoke': method('local', { run: Id, reason: Prose.optional() }, Ending),
  'task/close': method('local', { task: Label, reason: Prose.optional() }, Ending),
  /** Ends the grants of one run, or all, and refuses their requests until `stop/resume`. */
  'stop/engage': method('local', { reason: Prose, run: Id.optional() }, Ending),
  /** Without `run`, lifts every stop. */
  'stop/resume': method('approve', { run: Id.optional() }, Nothing),

  'request/list': method('approve', {}, z.object({ requests: z.array(PendingRequest) })),
  /**
   * One that is no longer pending fails with `approval_expired`, `already_decided` or `grant_ended`. With
   * `narrowing`, a grant's `rules` and `excluded` say what that approval would do; its `content` stays as asked.
   */
  'request/show': method('approve', { id: Id, narrowing: Narrowing.optional() }, PendingRequest),
  /** `signDecision` makes the parameters. The signature is by the key that logged in. */
  'request/decide': method(
    'approve',
    {
      id: Id,
      decision: Statement.shape.decision,
      narrowing: Narrowing.optional(),
      note: Prose.optional(),
      salt: Salt,
      signature: Signature,
      /** Approves a call's `wider` grant too, signed with the same salt. */
      wider_signature: Signature.optional(),
    },
    z.object({ id: z.string(), kind: z.enum(['grant', 'call']), grant: GrantView }),
  ),
  /** Draws up a request for a live run. It gives nothing until it is approved. */
  'grant/propose': method('approve', { ...GrantRequest.shape, run: Id }, PendingGrant),
  /** Draws up a request with the same scope, to supersede `grant`. `run` gives it to another live run. */
  'grant/renew': method(
    'approve',
    { grant: Id, purpose: Prose.optional(), duration: z.string().optional(), run: Id.optional() },
    PendingGrant,
  ),

  /** The caller's run. This starts it if need be, so that a person can give it a grant unasked. */
  'run/own': method('agent', {}, RunView),
  /** Newest first. */
  'run/list': method(
    'approver',
    { limit: Count.optional() },
    z.object({ runs: z.array(RunView), ...leftOut }),
  ),
  /** `since` is a time, or a duration back from now. The default is 30 days. */
  'review/read': method('audit', { since: z.string().optional() }, Review),
};
