import * as z from 'zod';
import { Outcome, Remote } from '../call';
import { reasons } from '../errors';
import { Count, event, Personal, Time } from '../declare';
import { SignedStatement } from '../request';
import { ActionClass, Mode, OnEnd } from '../rule';

/** Who tried what. A call that could not be parsed, or names no known grant, lacks some of it. */
export const CallFacts = z.object({
  call: z.string(),
  grant: z.string(),
  task: z.string().optional(),
  run: z.string(),
  subject: Personal,
  actor: z.string(),
  /** Shared by the calls of one task with the same operation and destination. */
  correlation: z.string().optional(),
  channel: z.string(),
  target: z.string().optional(),
  environment: z.string().optional(),
  account: z.string().optional(),
  destination: z.string().optional(),
  /** Method and route template, or program and verb. */
  operation: z.string().optional(),
  /** The call whose redirect this one follows. */
  redirect_of: z.string().optional(),
  redaction: Count,
});
export type CallFacts = z.infer<typeof CallFacts>;

export const Protected = z.object({
  /** The command as given, or the method, the path and the query values that a rule names. */
  submitted: Personal,
  /** The call had query values that `submitted` lacks. */
  query_omitted: z.literal(true).optional(),
  /** The command as sent, where that differs. */
  sent: Personal.optional(),
  identifiers: z.array(z.string()).meta({ personal: true }),
  values: z.record(z.string(), z.string()).meta({ personal: true }).optional(),
});
export type Protected = z.infer<typeof Protected>;

/**
 * `request` is the method and the whole URL, with the agent's headers on further lines, or the whole command.
 * `input` is the request's body or the command's stdin, and `body` is the response's.
 */
export const CapturedPart = z.enum(['request', 'input', 'body', 'stdout', 'stderr']);
export type CapturedPart = z.infer<typeof CapturedPart>;

/** `digest` is the hex SHA-256 of the salt's bytes followed by the content's SHA-256. */
const Digest = z.object({ size: Count, salt: z.string(), digest: z.string() });
export type Digest = z.infer<typeof Digest>;

const facts = CallFacts.shape;

/** The call had an intent and never left, so it is taken off the grant's count. */
const uncounted = z.literal(true).optional();

/** No rule of its grant covered the call when it was made, and the agent asked a person for it. */
const outside_rules = z.literal(true).optional();

export const callEvents = {
  /** The call waits for a person. */
  call_held: event('action', { ...facts, outside_rules, protected: Protected }),
  call_approved: event('action', {
    ...facts,
    approver: Personal,
    approval: SignedStatement,
    outside_rules,
    protected: z.object({ salt: z.string() }),
  }),
  /** On disk before anything is sent. */
  call_intent: event('action', {
    ...facts,
    /** Of this call if it was asked for, and otherwise of the grant. */
    approver: Personal,
    mode: Mode,
    outside_rules,
    /** Places in the grant's rules. */
    rules: z.array(Count),
    effect: ActionClass,
    on_end: OnEnd,
    credential: z.string().optional(),
    evaluated_at: Time,
    /** For rate limits, which must not follow the wall clock. */
    uptime_ms: z.number(),
    input: Digest.optional(),
    protected: Protected,
  }),
  call_result: event('action', {
    ...facts,
    outcome: Outcome,
    /** False if it certainly did not leave. */
    sent: z.boolean(),
    uncounted,
    status: z.number().optional(),
    exit_code: z.number().optional(),
    error_class: z.string().optional(),
    remote: Remote.optional(),
    body: Digest.optional(),
    stdout: Digest.optional(),
    stderr: Digest.optional(),
    /** The cases under which the content was kept. */
    captured_for: z.array(z.string()).optional(),
    diagnostic: z.object({ duration_ms: z.number().optional(), error: z.string().optional() }).optional(),
    /** Base64, scrubbed of the credential. */
    capture: z.partialRecord(CapturedPart, z.string()).meta({ personal: true }).optional(),
  }),
  /** Nothing was sent. */
  call_refused: event('denial', {
    ...facts,
    outcome: z.literal('denied'),
    reason: z.enum(reasons),
    evaluated_at: Time,
    ended_at: Time.optional(),
    /** The broker's own attempt, made for a closure. */
    probe: z.literal(true).optional(),
    /** The call had been taken up already, or follows a redirect: the agent made no new attempt. */
    under_way: z.literal(true).optional(),
    /** The grant had been renewed or widened, and this refusal is how its agent learned the new id. */
    told_of_successor: z.literal(true).optional(),
    uncounted,
    outside_rules,
    approver: Personal.optional(),
    approval: SignedStatement.optional(),
    protected: Protected.optional(),
    diagnostic: z.object({ error: z.string() }).optional(),
  }),
};
