import * as z from 'zod';
import type { TranscriptOffer } from '../features/retention/protocol/capture-methods';
import { PublicKey, Signature } from './approver';
import { Count, Time } from './declare';
import { ActionClass, OnEnd, RuleViews } from './rule';
import { RunView } from './run';
import { TargetView } from './target';
import { Narrowing, Terms } from './terms';
import { Tracking } from './grant';

/**
 * One call, exactly as it will be sent. An approval signs this. `method`, `url`, `headers` and `command` are from its
 * channel, which may add others. A card must show them all.
 */
export const CallContent = z.object({
  grant: z.string(),
  target: z.string(),
  target_digest: z.string(),
  method: z.string().optional(),
  url: z.string().optional(),
  headers: z.array(z.tuple([z.string(), z.string()])).optional(),
  command: z.string().optional(),
  /** The request body, or the command's stdin. */
  input: z.object({ size: Count, sha256: z.string() }).optional(),
  /** The call is cancelled if it runs for longer than this. */
  timeout_ms: Count,
  on_end: OnEnd,
  /** No rule of `grant` covers the call. */
  outside_rules: z.literal(true).optional(),
});
export type CallContent = z.infer<typeof CallContent>;

/** What a card calls the parts of a channel's call. */
export const CallLabels = z.object({
  /** Above all that is sent, such as `Request`. */
  heading: z.string(),
  verb: z.enum(['send', 'run']),
  /** The input's name as a heading, and at the start of a sentence. */
  input_heading: z.string(),
  input_name: z.string(),
});
export type CallLabels = z.infer<typeof CallLabels>;

const pending = {
  id: z.string(),
  store: z.string(),
  run: RunView,
  subject: z.string(),
  targets: z.array(TargetView),
  warnings: z.array(z.string()),
  tracking: Tracking.optional(),
  requested_at: Time,
  lapses_at: Time,
};

export const PendingGrant = z.object({
  kind: z.literal('grant'),
  ...pending,
  content: Terms,
  ...RuleViews.shape,
  /** The approver who drew it up for the run. Otherwise its words are the agent's claim. */
  proposed_by: z.string().optional(),
});
export type PendingGrant = z.infer<typeof PendingGrant>;

const ShownBytes = z.object({ encoding: z.enum(['text', 'base64']), data: z.string() });

/** A grant that a person may approve together with a call outside the rules. It supersedes the call's own. */
export const WiderGrant = z.object({
  id: z.string(),
  content: Terms,
  /** How many of its rules are new. They come last. */
  added: Count,
  ...RuleViews.shape,
});
export type WiderGrant = z.infer<typeof WiderGrant>;

export const PendingCall = z.object({
  kind: z.literal('call'),
  ...pending,
  content: CallContent,
  labels: CallLabels,
  task: z.string(),
  purpose: z.string(),
  owner: z.string(),
  done_when: z.string().optional(),
  ends_at: Time,
  class: ActionClass,
  on_end: OnEnd,
  /** The one approver who may say yes. */
  by: z.string().optional(),
  /** The whole of `content.input`. Only `request/show` gives it. */
  input: ShownBytes.optional(),
  /** In place of `input`, for one that is too large to show: its first bytes. Earlier clients show only a warning. */
  input_start: ShownBytes.optional(),
  /** Only `request/show` gives it. It takes a signature of its own, so approving the call alone never grants it. */
  wider: WiderGrant.optional(),
});
export type PendingCall = z.infer<typeof PendingCall>;

/** Something that waits for a person. */
export const PendingRequest = z.discriminatedUnion('kind', [PendingGrant, PendingCall]);
export type PendingRequest = z.infer<typeof PendingRequest>;

/** What an approver signs, in RFC 8785 form. */
export const Statement = z.strictObject({
  context: z.literal('curfew decision v1'),
  store: z.string(),
  request: z.string(),
  run: z.string(),
  decision: z.enum(['approve', 'deny']),
  expires: Time,
  /** Hex SHA-256 of the salt's bytes followed by the content in RFC 8785 form. */
  digest: z.string(),
});
export type Statement = z.infer<typeof Statement>;

export const SignedStatement = z.object({
  statement: Statement,
  public_key: PublicKey,
  signature: Signature,
});
export type SignedStatement = z.infer<typeof SignedStatement>;

export const Salt = z.base64().length(24);

/** What the extension tells its approval card. A card shows one request for as long as it is open. */
export interface ToCard {
  request: PendingRequest;
  /** The changes under which the broker described the request's rules. Once it is settled, the approver's. */
  narrowing?: Narrowing;
  /** Why the last decision failed. It may be tried again. */
  error?: string;
  /** Why there is nothing left to decide. */
  settled?: { title: string; words: string };
  /** For a grant. */
  transcript?: TranscriptOffer;
  /** A renewal, whose purpose the person may change. */
  revisable: boolean;
}

/** What the card answers. */
export const FromCard = z.discriminatedUnion('do', [
  z.object({ do: z.literal('approve'), narrowing: Narrowing.optional(), transcript: z.boolean().optional() }),
  /** `wider` is the id of the grant that the card showed. */
  z.object({ do: z.literal('add-rules'), wider: z.string() }),
  z.object({ do: z.literal('deny'), note: z.string().optional() }),
  z.object({ do: z.literal('revise') }),
  z.object({ do: z.literal('describe'), narrowing: Narrowing }),
]);
export type FromCard = z.infer<typeof FromCard>;
