import * as z from 'zod';
import { Count, event, Personal, Time } from '../../../protocol/declare';
import { DeletionPass, ErasableClass, RetentionPolicy, Selector } from './schema';

const by = Personal;
const inCase = { by, case: z.string() };

export const retentionEvents = {
  policy_set: event('governance', {
    by,
    version: Count,
    policy: RetentionPolicy,
    reason: z.string().optional(),
  }),
  /** As `erasure`, for the parts of an earlier ledger, which takes no records of its own. */
  earlier_erasure: event('governance', {
    ledger: z.string(),
    class: ErasableClass,
    ranges: z.array(z.tuple([Count, Count])),
    policy_version: Count,
    executor: Personal,
    erased_count: Count,
    held_count: Count,
  }),
  retention_ran: event('governance', DeletionPass.shape),
  /** After a succession: the holds in force and the enrolled keys, as the approver found them right. */
  erasure_resumed: event('governance', { by, holds: z.array(z.string()), keys: z.array(z.string()) }),
  /** Uptime accounts for this much of the long gap between records that ended at `gap_end`. */
  clock_checked: event('governance', { gap_end: Time, accounted_ms: Count }),
  /** The wall clock is right, however it has jumped. */
  clock_confirmed: event('governance', { by }),

  /** Adds a selector, if the case has a hold in force. */
  hold_placed: event('governance', { ...inCase, selector: Selector, authority: z.string(), review_at: Time }),
  hold_reviewed: event('governance', { ...inCase, review_at: Time, note: z.string().optional() }),
  hold_released: event('governance', { ...inCase, reason: z.string() }),

  record_corrected: event('governance', {
    by,
    original: Count,
    /** A successor numbers its records afresh, so this is what names the original. */
    original_hash: z.string(),
    field: z.string(),
    /** The reading of a protected field is protected too. */
    reading: Personal.optional(),
    reason: z.string(),
    protected: z.object({ reading: Personal }).optional(),
  }),

  capture_approved: event('governance', {
    ...inCase,
    selector: Selector,
    readers: z.array(z.string()).meta({ personal: true }),
    reason: z.string(),
    expires_at: Time,
    review_at: Time,
  }),
  capture_reviewed: event('governance', { ...inCase, review_at: Time, note: z.string().optional() }),
  capture_ended: event('governance', { ...inCase, reason: z.string() }),
  capture_read: event('governance', {
    ...inCase,
    seqs: z.array(Count),
    ledger: z.string().optional(),
    reason: z.string().optional(),
  }),
};
