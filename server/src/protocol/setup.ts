import * as z from 'zod';
import { Enrolment } from './approver';
import { Label } from './method';

/** What `broker.js init` reads. The store's person is the one that the first key names. */
export const SetUpRequest = z.object({
  /** Random, and chosen by the client because the enrolment's signature covers it. */
  store: z.string().regex(/^[A-Za-z0-9-]{16,64}$/),
  org: Label,
  /** An absolute path. Without it the master key goes in the OS keychain. */
  key_file: z.string().optional(),
  enrolment: Enrolment,
});
export type SetUpRequest = z.infer<typeof SetUpRequest>;

export interface SetUpResult {
  store: string;
  verifier_key: string;
}

/** What `broker.js restore` reads. Both paths are absolute. */
export const RestoreRequest = z.object({
  file: z.string(),
  passphrase: z.string(),
  key_file: z.string().optional(),
});
export type RestoreRequest = z.infer<typeof RestoreRequest>;

/** What `broker.js init` reads. It writes the key file itself, because it holds the store's lock. */
export type InitInput = SetUpRequest & { approver_file: string };
