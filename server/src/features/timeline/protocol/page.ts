/** What the extension and its timeline say to each other. The page asks, and the extension answers. */
import * as z from 'zod';
import type { GrantView } from '../../../protocol/grant';
import { Count } from '../../../protocol/declare';
import type { Result } from '../../../protocol/methods';
import type { LogRecord } from '../../../protocol/methods/log';
import type { Lane } from './methods';

/** In milliseconds. With no `until`, it runs on as time passes. */
const Period = z.object({ since: z.number(), until: z.number().optional() });
export type Period = z.infer<typeof Period>;

export const TimelineQuery = z.object({
  search: z.string(),
  kinds: z.array(z.string()).optional(),
  period: Period.optional(),
});
export type TimelineQuery = z.infer<typeof TimelineQuery>;

const TimelineAction = z.enum(['export', 'hold', 'correct', 'openClosure', 'verify', 'succeed', 'reconnect']);
export type TimelineAction = z.infer<typeof TimelineAction>;

/** A record's place is its position among the matches, oldest first, so a new record moves no other. */
export const TimelineQuestion = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('summary'), query: TimelineQuery, lanes: Count.optional() }),
  z.object({ ask: z.literal('records'), query: TimelineQuery, place: Count, limit: Count }),
  z.object({ ask: z.literal('place'), query: TimelineQuery, seq: Count }),
  z.object({ ask: z.literal('detail'), seq: Count }),
  z.object({ ask: z.literal('reveal'), seqs: z.array(Count) }),
  z.object({ ask: z.literal('act'), action: TimelineAction, query: TimelineQuery, seq: Count.optional() }),
]);
export type TimelineQuestion = z.infer<typeof TimelineQuestion>;

export interface Summary {
  count: number;
  lanes: Lane[];
  /** The grants that match, drawn or not. */
  grants: number;
  /** Set if a search for words stopped after this many records. */
  searched?: number;
}

export interface Detail {
  record: LogRecord;
  grant?: GrantView;
  /** The records of the same call, oldest first. */
  call: LogRecord[];
  /** The record of the run's start. */
  run?: LogRecord;
}

export type Revealed = Result<'log/reveal'>['records'];

export interface Answers {
  summary: Summary;
  records: LogRecord[];
  /** Null for a record that does not match. */
  place: number | null;
  detail: Detail;
  reveal: Revealed;
  act: undefined;
}

export interface Banner {
  tone: 'good' | 'plain' | 'warning' | 'error';
  text: string;
  button?: { label: string; action: TimelineAction };
}

export const FromTimeline = z.object({ id: Count, question: TimelineQuestion });
export type FromTimeline = z.infer<typeof FromTimeline>;

export type ToTimeline =
  | { is: 'answer'; id: number; answer: unknown }
  | { is: 'failure'; id: number; message: string }
  /** The ledger has changed: ask again. */
  | { is: 'change' }
  | { is: 'banner'; banner: Banner }
  | { is: 'search'; search: string };
