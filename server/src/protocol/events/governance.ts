import * as z from 'zod';
import { Enrolment } from '../approver';
import { Count, event, Personal } from '../declare';
import { Preset } from '../preset';
import { Target } from '../target';
import { Author } from './grants';

const by = Personal;

export const governanceEvents = {
  store_set_up: event('governance', { store: z.string(), org: z.string(), person: Personal }),
  settings_changed: event('governance', { by, max_grant_ms: Count, lapse_ms: Count.optional() }),
  master_key_rotated: event('governance', { by }),
  backup_started: event('governance', { by, file: Personal }),

  approver_enrolled: event('governance', {
    by,
    key: z.string(),
    enrolment: Enrolment.meta({ personal: true }),
  }),
  approver_removed: event('governance', { by, key: z.string() }),

  target_saved: event('governance', { by, target: z.string(), definition: Target }),
  target_removed: event('governance', { by, target: z.string() }),
  /** `secret` names the vault's entry. */
  credential_saved: event('governance', {
    by,
    target: z.string(),
    subject: Personal,
    kinds: z.array(z.string()),
    secret: z.string(),
  }),
  credential_removed: event('governance', { by, target: z.string(), subject: Personal }),
  /** On disk before an approver's test uses a credential, whether or not it then works. */
  target_tested: event('governance', {
    by,
    target: z.string(),
    /** Whose credential it uses. */
    subject: Personal,
    destination: z.string(),
    /** The read that it sends, if the approver named a path. It has no query. */
    request: Personal.optional(),
  }),
  preset_saved: event('governance', { by, preset: z.string(), definition: Preset }),
  preset_removed: event('governance', { by, preset: z.string() }),

  /** Without `run`, everything. */
  stop_engaged: event('governance', { ...Author.shape, reason: z.string(), run: z.string().optional() }),
  stop_lifted: event('governance', { by, run: z.string().optional() }),

  /** The wall clock moved by this much more than the time that passed. */
  clock_jumped: event('governance', {
    by_ms: z.number(),
    boot: z.string(),
    /** The wall clock less the uptime, afterwards. */
    offset_ms: z.number(),
  }),
  /** A closure could not prove that its grant had ended. */
  proof_failed: event('governance', { closure_of: z.string() }),
  /** `ledger` is set if the records are those of an earlier ledger. */
  protected_revealed: event('governance', {
    by,
    seqs: z.array(Count),
    ledger: z.string().optional(),
    reason: z.string().optional(),
  }),
};
