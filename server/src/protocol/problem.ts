import * as z from 'zod';
import { Time } from './declare';

/** The set only grows: monitoring may switch on these. */
const ProblemCode = z.enum([
  'ledger_fault',
  'checkpoint_not_written',
  'anchor_not_written',
  'verification_failed',
  'witness_failing',
  'witness_conflict',
  'stream_failing',
  'stream_records_rejected',
  'deletion_failed',
  'removal_unrecorded',
  'removal_in_memory',
]);

/**
 * Something that is wrong with a running broker, and that a person should act on. Any client of the
 * local socket may read it, so it quotes no record, address or remote answer.
 */
export const Problem = z.object({
  code: ProblemCode,
  message: z.string(),
  /** The next step. */
  hint: z.string(),
  since: Time.optional(),
});
export type Problem = z.infer<typeof Problem>;
