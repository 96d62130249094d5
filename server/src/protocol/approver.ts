/** Approvers' keys, and the set-up or restore that gives a store its first. */
import * as z from 'zod';
import { Label, Time } from './declare';

export const Duty = z.enum(['approve', 'configure', 'audit', 'retain']);
export type Duty = z.infer<typeof Duty>;

/** The raw 32 bytes of an Ed25519 public key, in base64. */
export const PublicKey = z.base64().length(44);
export const Signature = z.base64().length(88);

/** What an enrolment says of a new key. */
export const Enrolee = z.object({
  public_key: PublicKey,
  person: Label,
  duties: z.array(Duty).min(1),
  /** Where the key lives, such as `terminal` or an editor's name. */
  label: Label,
});
export type Enrolee = z.infer<typeof Enrolee>;

/** Signed by the key that vouches for the new one. The first key vouches for itself. */
export const Enrolment = Enrolee.extend({ enrolled_by: PublicKey, signature: Signature });
export type Enrolment = z.infer<typeof Enrolment>;

/** `key` is the public key's short id. */
export const ApproverView = Enrolee.extend({ key: z.string(), enrolled_at: Time });
export type ApproverView = z.infer<typeof ApproverView>;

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
