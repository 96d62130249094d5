import * as z from 'zod';
import { Count, Label, method, Prose } from '../../../protocol/declare';
import { aboutGrant } from '../../../protocol/methods/grants';

export const TaskReport = z.object({
  /** As its first grant spells it. */
  task: z.string(),
  markdown: z.string(),
  /** Whether it has commands and URLs to reveal, or has revealed them. */
  commands: z.enum(['hidden', 'revealed', 'none']),
  /** Set if records of the task may be missing for a reason other than retention. The page says so too. */
  incomplete: z.string().optional(),
  /** Of the records that are left, whether or not the page lists each. */
  totals: z.object({
    grants: Count,
    live_grants: Count,
    /** Calls that were let through, and are not known to be reads. */
    changes: Count,
    reads: Count,
    /** Changes and reads that did not succeed, and those whose outcome is not known. */
    failed: Count,
    unknown: Count,
    /** Calls, other than the attempts after the end. */
    refused: Count,
    attempts_after_end: Count,
    erased_records: Count,
  }),
});
export type TaskReport = z.infer<typeof TaskReport>;

export const reportMethods = {
  /** One page for a postmortem. With `reveal`, the ledger first records who saw which records' commands and URLs. */
  'task/report': method(
    'audit',
    { task: Label, reveal: z.boolean().optional(), reason: Prose.optional() },
    TaskReport,
  ),
  /** A grant's closure, with what has happened since. */
  'grant/report': method('agent', aboutGrant, z.object({ markdown: z.string() })),
};
