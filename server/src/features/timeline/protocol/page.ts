/** What the extension and its timeline say to each other. The page asks, and the extension answers. */
import * as z from 'zod';
import { Count } from '../../../protocol/declare';
import type { Reason } from '../../../protocol/errors';
import type { Params, Result } from '../../../protocol/methods';
import { Selection } from '../../exports/protocol/schema';

/** The broker's methods that the page may call. None changes access, and each look at a protected value is recorded. */
const PageMethod = z.enum([
  ...(['log/read', 'log/count', 'log/ledgers', 'hold/list'] as const),
  ...(['timeline/read', 'timeline/reveal', 'capture/read'] as const),
]);
export type PageMethod = z.infer<typeof PageMethod>;

export interface BrokerReader {
  request<M extends PageMethod>(method: M, params: Params<M>): Promise<Result<M>>;
}

/** The rows on show, for a hold or an export. */
export const ShownRows = z.object({
  /** Finds their records and no others. Absent if no filter can, as for a word. */
  selection: Selection.optional(),
  calls: z.array(z.string()),
  /** How many of them are not calls. */
  others: Count,
  tasks: z.array(z.string()),
  /** Older records were not read, and may match too. */
  isCut: z.boolean(),
});
export type ShownRows = z.infer<typeof ShownRows>;

const TimelineAction = z.enum([
  ...(['export', 'hold', 'correct', 'openClosure', 'openReport'] as const),
  ...(['stop', 'resume', 'verify', 'succeed', 'reconnect'] as const),
]);
export type TimelineAction = z.infer<typeof TimelineAction>;

const TimelineQuestion = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('broker'), method: PageMethod, params: z.record(z.string(), z.unknown()) }),
  /** It is about one record, the rows on show, or neither. */
  z.object({
    ask: z.literal('act'),
    action: TimelineAction,
    ledger: z.string().optional(),
    seq: Count.optional(),
    rows: ShownRows.optional(),
  }),
]);
export type TimelineQuestion = z.infer<typeof TimelineQuestion>;
export type ActionRequest = Omit<Extract<TimelineQuestion, { ask: 'act' }>, 'ask'>;

export interface Banner {
  tone: 'good' | 'plain' | 'warning' | 'error';
  text: string;
  button?: { label: string; action: TimelineAction };
}

export const FromTimeline = z.object({ id: Count, question: TimelineQuestion });
export type FromTimeline = z.infer<typeof FromTimeline>;

export type ToTimeline =
  | { is: 'answer'; id: number; answer: unknown }
  | { is: 'failure'; id: number; reason: Reason; message: string }
  /** The ledger has grown. */
  | { is: 'change' }
  /** The broker is another one, and so may the ledger be: keep nothing that was read. */
  | { is: 'reconnected' }
  | { is: 'banner'; banner: Banner }
  /** With no `field`, the value is searched for as a word. */
  | { is: 'search'; field?: string; value: string };
