import * as z from 'zod';
import { Count, Id, Label, method, Prose } from '../../../protocol/declare';
import { CapturedPart } from '../../../protocol/events/calls';
import { grantMethods } from '../../../protocol/methods/grants';
import { LedgerName } from '../../../protocol/methods/log';
import { CaptureView, Duration, Selector } from './schema';

/** A time with a zone, a date (local midnight), or a duration from now. */
export const Future = z.string().max(60);

/** What it would mean for this approver to keep a transcript of a grant's task. */
export const TranscriptOffer = z.object({
  /** The active captures of the whole task. */
  existing: z.array(CaptureView),
  /** The approver reads one of those, and it outlasts the grant. */
  needless: z.boolean(),
  /** How long a new one would last. */
  period: Duration,
  /** Why the approver cannot start one. */
  refusal: z.string().optional(),
});
export type TranscriptOffer = z.infer<typeof TranscriptOffer>;

const decide = grantMethods['request/decide'];

export const transcriptMethods = {
  'transcript/offer': method('approve', { grant: Id }, TranscriptOffer),
  /**
   * `request/decide`, for approving a grant. It also starts a capture of the task, unless that is needless.
   * Both are recorded or neither is.
   */
  'transcript/approve': method('approve', decide.params.omit({ note: true }).shape, decide.result),
};

export const captureMethods = {
  ...transcriptMethods,
  /** `readers` are people with an enrolled key that has the `audit` duty. */
  'capture/approve': method(
    'retain',
    {
      case: Label,
      selector: Selector,
      readers: z.array(Label).min(1).max(50),
      reason: Prose,
      expires: Future,
      review: Future,
    },
    CaptureView,
  ),
  'capture/review': method('retain', { case: Label, review: Future, note: Prose.optional() }, CaptureView),
  /** Brings the expiry forward to now. */
  'capture/end': method('retain', { case: Label, reason: Prose }, CaptureView),
  'capture/list': method(
    'approver',
    { all: z.boolean().optional() },
    z.object({ captures: z.array(CaptureView) }),
  ),
  /** One call's content, in base64, for a named reader, after recording that they looked. */
  'capture/read': method(
    'audit',
    {
      call: Id,
      /** An earlier ledger. Without it, the call is looked for in each. */
      ledger: LedgerName.optional(),
      reason: Prose.optional(),
    },
    z.object({
      seq: Count,
      ledger: z.string().optional(),
      case: z.string(),
      content: z.partialRecord(CapturedPart, z.string()),
      /** The whole size in bytes of each part of which `content` has only the start, or nothing. */
      cut: z.partialRecord(CapturedPart, Count).optional(),
    }),
  ),
};
