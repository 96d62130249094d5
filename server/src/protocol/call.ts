import * as z from 'zod';
import { reasons } from './errors';
import { Count, Time } from './declare';

export const Outcome = z.enum([
  'ok',
  'remote_error',
  'denied',
  'pending',
  'timeout',
  'cancelled',
  'transport_error',
  'partial',
  'unknown',
]);
export type Outcome = z.infer<typeof Outcome>;

/** What became of an interrupted call at the target. */
export const Remote = z.enum(['stopped', 'may_still_run']);

/** `body` is an answer to a request. `stdout` and `stderr` are what a process printed. Any channel may use them. */
export const StreamName = z.enum(['body', 'stdout', 'stderr']);
export type StreamName = z.infer<typeof StreamName>;

export const StreamInfo = z.object({
  size: Count,
  sha256: z.string(),
  /** Not text: it is given only as base64. */
  binary: z.boolean(),
  /** Text with bytes that are not UTF-8, each shown as U+FFFD. */
  lossy: z.boolean(),
  /** How many bytes of its middle were not kept. No option brings them back. */
  cut: Count.optional(),
  /** How many secrets in it were replaced by `[redacted]`. */
  redactions: Count.optional(),
  /** It is not text, and was redacted, so no program should read it. */
  corrupted: z.literal(true).optional(),
});
export type StreamInfo = z.infer<typeof StreamInfo>;

/** How a caller wants a call's output. */
export const OutputOptions = z.object({
  /**
   * For all streams together. Longer output keeps its head and tail around a marked cut. Without it the
   * caller expects everything, so a cut makes the outcome `partial`.
   */
  max_bytes: z.number().int().min(256).optional(),
  /** With `base64`, `body`, `stdout` and `stderr` carry the exact bytes, or the outcome is `partial`. */
  encoding: z.enum(['text', 'base64']).optional(),
  /** With `base64`: whether to undo a Content-Encoding. By default, only if the request had Accept-Encoding. */
  decompress: z.boolean().optional(),
  /** Asks for every byte as it arrives: the answer may then be `streaming`. It has no effect with `max_bytes`. */
  stream: z.boolean().optional(),
  /** Cancels a streaming call when its reader leaves, unless it is a write or may finish after its grant's end. */
  cancel_if_unread: z.boolean().optional(),
});
export type OutputOptions = z.infer<typeof OutputOptions>;

export const CallResult = z.object({
  call: z.string(),
  /** The grant that was chosen for a call that named none. */
  grant: z.string().optional(),
  outcome: Outcome,
  reason: z.enum(reasons).optional(),
  hint: z.string().optional(),
  /** The call is written in a way that may not do what was meant. Only its first answer has this. */
  warning: z.string().optional(),
  ended_at: Time.optional(),
  superseded_by: z.string().optional(),
  waiting_for: z.enum(['approval', 'result']).optional(),
  /** With `pending`: output has begun, and `output/next` gives it and then the result. `status` and `headers` are final. */
  streaming: z.literal(true).optional(),
  /** For `out_of_scope`: the closest rule, and a request that would cover the call as well. */
  nearest_rule: z.string().optional(),
  request: z
    .object({
      task: z.string(),
      purpose: z.string(),
      duration: z.string(),
      allow: z.array(z.string()),
      ask: z.array(z.string()),
      /** Absent if the call had no grant. */
      supersedes: z.string().optional(),
      verify: z.array(z.string()).optional(),
      done_when: z.string().optional(),
      owner: z.string().optional(),
      max_calls: Count.optional(),
      rate: z.string().optional(),
    })
    .optional(),
  /** For `out_of_scope`: the same call with `ask_once` would be put to a person. */
  can_ask_once: z.literal(true).optional(),
  retry_after_ms: Count.optional(),
  /** The grant's end, given once it is five minutes away or less. */
  ends_at: Time.optional(),
  error: z.string().optional(),
  error_class: z.string().optional(),
  remote: Remote.optional(),
  status: z.number().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  body: z.string().optional(),
  exit_code: z.number().optional(),
  signal: z.string().optional(),
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  truncated: z.boolean(),
  streams: z.partialRecord(StreamName, StreamInfo).optional(),
});
export type CallResult = z.infer<typeof CallResult>;
