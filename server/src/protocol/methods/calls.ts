import * as z from 'zod';
import { CallResult, OutputOptions, StreamName } from '../call';
import { reasons } from '../errors';
import { GrantView } from '../grant';
import { Count, Id, method, Nothing } from '../declare';
import { ActionClass } from '../rule';

/** How long to wait before answering `pending`. Without it, as long as it takes. */
export const WaitMs = Count.optional();

/** For an agent that serves many people: the OIDC token of the one it is acting for. */
export const PersonToken = z.string().max(16_384).optional();

/** If it is left out, the broker chooses among the run's grants. */
const CallGrant = Id.optional();

/** Says that a call's input follows it, in `upload/write`. The client chooses `id`. `size` is in bytes. */
export const UploadHeader = z.strictObject({ id: Id, size: Count.optional() });
export type UploadHeader = z.infer<typeof UploadHeader>;

const call = {
  grant: CallGrant,
  /** Such as `30s`. */
  timeout: z.string().optional(),
  wait_ms: WaitMs,
  /** With false, a call that needs approval answers `pending` at once. */
  wait_for_approval: z.boolean().optional(),
  /** If no rule of the grant covers the call, asks a person about this one call, in place of a refusal. */
  ask_once: z.boolean().optional(),
  person_token: PersonToken,
  upload: UploadHeader.optional(),
  ...OutputOptions.shape,
};

/** A refusal is a result with outcome `denied`, not an error. */
export function callMethod<Params extends z.ZodRawShape>(params: Params) {
  return method('agent', { ...call, ...params }, CallResult);
}

export const callMethods = {
  /** The next piece of the input of a call that is waiting for it on this connection. */
  'upload/write': method(
    'agent',
    {
      upload: Id,
      offset: Count,
      /** Its bytes, in base64 or as `raw`, which follows the JSON text after a NUL. */
      data: z.base64().optional(),
      raw: z.custom<Buffer>((value) => Buffer.isBuffer(value)).optional(),
      last: z.boolean().optional(),
    },
    Nothing,
  ),
  /** Says what the gate would do with `TARGET ACTION` and any headers. Nothing is sent or recorded. */
  'call/check': method(
    'agent',
    {
      grant: CallGrant,
      action: z.string(),
      /** Each as `Name: value`. */
      headers: z.array(z.string()).max(100).optional(),
      /** Asks for `params`. */
      give_params: z.boolean().optional(),
      person_token: PersonToken,
    },
    CallResult.pick({
      grant: true,
      hint: true,
      ended_at: true,
      superseded_by: true,
      nearest_rule: true,
      request: true,
      can_ask_once: true,
    }).extend({
      verdict: z.enum(['allow', 'ask', 'refuse']),
      reason: z.enum(reasons).optional(),
      rules: z.array(z.string()).optional(),
      class: ActionClass.optional(),
      /** What makes this call, less any headers, when sent to `call/CHANNEL`. */
      params: z.looseObject({}).optional(),
    }),
  ),
  /** Waits for a grant's decision or a call's result. The answer has the one member that fits `id`. */
  'request/wait': method(
    'agent',
    { id: Id, wait_ms: WaitMs, person_token: PersonToken, ...OutputOptions.shape },
    z.object({ grant: GrantView.optional(), call: CallResult.optional() }),
  ),
  /** Pages through a call's kept output, also while it runs. With `search`, gives the lines that hold that text, in any case. */
  'output/read': method(
    'agent',
    {
      call: Id,
      stream: StreamName.optional(),
      offset: Count.optional(),
      max_bytes: OutputOptions.shape.max_bytes,
      search: z.string().min(1).max(1000).optional(),
      person_token: PersonToken,
    },
    z.object({
      stream: StreamName,
      text: z.string(),
      size: Count,
      offset: Count,
      next_offset: Count.optional(),
      /** How many bytes of the stream's middle are missing. While it is `running`, offsets past that cut move. */
      cut: Count.optional(),
      running: z.literal(true).optional(),
    }),
  ),
  /**
   * Waits for more output of a call that answered `streaming` on this connection. `offset` counts the bytes of all
   * streams that the client has had. `parts` says to which streams the bytes belong. The last answer has `result`.
   */
  'output/next': method(
    'agent',
    { call: Id, offset: Count, raw: z.boolean().optional(), person_token: PersonToken },
    z.object({
      parts: z.array(z.object({ stream: StreamName, size: Count })),
      /** The bytes in base64, unless `raw` was asked for. */
      data: z.string().optional(),
      /** They then follow the JSON text, after a NUL. The SDK puts them here. */
      raw: z.custom<Uint8Array>().optional(),
      result: CallResult.optional(),
    }),
  ),
  /** Stops reading a streaming call, as closing the connection does. */
  'output/close': method('agent', { call: Id }, Nothing),
};
