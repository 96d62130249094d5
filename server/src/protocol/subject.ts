import * as z from 'zod';
import { Count, Time } from './declare';
import { RuleText } from './rule';
import { Name } from './target';

/** The most that a subject's grants can let it do. */
export const Role = z.object({
  name: Name,
  rules: z.array(RuleText),
  /** The `matcherVersion` that it was saved under. Absent in version 1. */
  matcher: Count.optional(),
  /** Approvers' presets that its rules name, and that have a built-in one's name. They never come to mean that one. */
  own_presets: z.array(z.string()).optional(),
  /** Lets a system identity take grants within these bounds with nobody present. */
  unattended: z.object({ max_duration_ms: Count, max_calls: Count }).optional(),
});
export type Role = z.infer<typeof Role>;

/** A person by name, a person of an issuer as `oidc:NAME`, or a system identity as `system:NAME`. */
export const Subject = z.object({
  name: z.string(),
  /** Absent: no limit for the store's person, the issuer's roles for its people, and nothing for others. */
  roles: z.array(z.string()).optional(),
  disabled: z.boolean(),
});
export type Subject = z.infer<typeof Subject>;

export const Token = z.object({
  token: z.string(),
  subject: z.string(),
  owner: z.string(),
  expires_at: Time,
});
export type Token = z.infer<typeof Token>;

export const TokenEnd = z.enum(['revoked', 'replaced', 'expired', 'succession']);
export type TokenEnd = z.infer<typeof TokenEnd>;

/** Whose OIDC tokens name the people that an agent serves. */
export const Issuer = z.object({
  issuer: z.url(),
  audience: z.string().min(1),
  /** The claim that names the person. */
  claim: z.string().min(1),
  roles: z.array(z.string()),
  /** PEM certificates to trust when fetching its keys. */
  ca: z.string().optional(),
});
export type Issuer = z.infer<typeof Issuer>;
