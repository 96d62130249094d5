import * as z from 'zod';
import { Count, Id, method, Prose } from '../../../protocol/declare';

export const recoveryMethods = {
  /**
   * The one step out of a `ledger_fault`: keeps the ledger's files as they are and starts another, which
   * ends every grant and token. The broker answers and then exits, so connect again. Without a fault it
   * takes `force`, and the `retain` duty.
   */
  'audit/succeed': method(
    'approver',
    { reason: Prose.optional(), force: z.boolean().optional() },
    z.object({
      /** The folder that now holds the old ledger. */
      kept_at: z.string(),
      /** How many governance records the new ledger took over. */
      carried: Count,
      grants_ended: z.array(Id),
      tokens_ended: Count,
    }),
  ),
  /** Replaces the key that signs checkpoints. The old one endorses the new, and is destroyed. */
  'audit/rotate-key': method(
    'configure',
    { reason: Prose.optional() },
    z.object({ verifier_key: z.string(), previous_verifier_key: z.string() }),
  ),
  /** Writes a new file at an absolute path. It holds every credential, so this takes all four duties. */
  'store/backup': method(
    'configure',
    { file: z.string().min(1).max(4096), passphrase: z.string().min(1).max(4096) },
    z.object({ file: z.string(), bytes: Count, records: Count, checkpoint: z.string() }),
  ),
};
