import * as z from 'zod';
import { Closure, EndSource } from '../closure';
import { reasons } from '../errors';
import { Count, event, Personal, Time } from '../declare';
import { ProcessId, ProcessInfo } from '../run';
import { SignedStatement } from '../request';
import { Terms } from '../terms';

/** A moment by both clocks. It has come when either says so, or the machine has booted since. */
export const Deadline = z.object({ at: Time, boot: z.string(), uptime_ms: z.number() });
export type Deadline = z.infer<typeof Deadline>;

/** Who took access away, and through which process. */
export const Author = z.object({ by: Personal, via: z.string().optional() });
export type Author = z.infer<typeof Author>;

const who = { run: z.string(), subject: Personal, actor: z.string() };
const about = { grant: z.string(), task: z.string(), ...who };

export const grantEvents = {
  run_started: event('grant', {
    run: z.string(),
    actor: z.string(),
    /** Tells this process from any other, a later one with its pid included. */
    key: z.string(),
    process: ProcessInfo.meta({ personal: true }),
    transport: z.enum(['socket', 'ws']),
    /** The id of the token that it came with. */
    token: z.string().optional(),
    claimed_name: z.string().optional(),
    conversation: z.string().optional(),
  }),
  /** From here on, the run also ends when this process exits. */
  run_mcp_connected: event('grant', { run: z.string(), actor: z.string(), mcp_server: ProcessId }),
  run_ended: event('grant', { run: z.string(), actor: z.string() }),

  grant_requested: event('grant', {
    ...about,
    terms: Terms,
    lapses: Deadline,
    /** How long it was given until then. Without it, ten minutes. */
    lapse_ms: Count.optional(),
    proposed_by: Personal.optional(),
    /** Without it, only the first word of the task can link it to a tracker's item. */
    links_any_word: z.literal(true).optional(),
    /** The version of the patterns that its purpose was redacted with. */
    redaction: Count,
  }),
  request_refused: event('denial', {
    ...who,
    task: z.string(),
    reason: z.enum(reasons),
    rules: z.array(z.string()),
  }),
  grant_approved: event('grant', {
    ...about,
    approver: Personal,
    /** As narrowed. With `salt`, they give the statement's digest. */
    terms: Terms,
    ends: Deadline,
    note: z.string().optional(),
    salt: z.string().optional(),
    approval: SignedStatement.optional(),
    /** In place of an approval: the role that lets the subject take this grant with nobody present. */
    role: z.string().optional(),
  }),
  grant_denied: event('grant', {
    ...about,
    approver: Personal,
    note: z.string().optional(),
    salt: z.string(),
    approval: SignedStatement,
  }),
  grant_ended: event('grant', {
    ...about,
    /** When access ended, which may be before this was written. */
    ended_at: Time,
    source: EndSource,
    ...Author.shape,
    reason: z.string().optional(),
    superseded_by: z.string().optional(),
    tracker_closed_at: Closure.shape.tracker_closed_at,
  }),
  /** On disk before the certificate is used. One made for a connection test has `by` and no grant. */
  certificate_issued: event('grant', {
    ...z.object(about).partial().shape,
    by: Personal.optional(),
    target: z.string(),
    /** sshd logs these two at each login. */
    serial: z.string(),
    key_id: z.string(),
    lapses_at: Time,
    /** The serial again, since a search finds only these. */
    protected: z.object({ identifiers: z.array(z.string()) }),
  }),
  grant_closed: event('grant', { ...about, closure: Closure }),
  task_closed: event('grant', {
    task: z.string(),
    ...Author.shape,
    reason: z.string().optional(),
    tracker_closed_at: Closure.shape.tracker_closed_at,
  }),
};
