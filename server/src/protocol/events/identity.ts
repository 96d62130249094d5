import * as z from 'zod';
import { Count, event, Personal } from '../declare';
import { Issuer, Role, Subject, Token, TokenEnd } from '../subject';
import { Author } from './grants';

const by = Personal;

export const identityEvents = {
  role_saved: event('governance', { by, role: Role }),
  role_removed: event('governance', { by, name: z.string() }),
  subject_saved: event('governance', { by, subject: Personal, ...Subject.omit({ name: true }).shape }),
  token_issued: event('governance', {
    by,
    ...Token.shape,
    subject: Personal,
    owner: Personal,
    /** Hex SHA-256 of the store's id, its organization and the secret. */
    verifier: z.string(),
    replaces: z.string().optional(),
  }),
  token_ended: event('governance', {
    ...Author.shape,
    token: z.string(),
    source: z.enum(['revoked', 'expired']),
  }),
  /** Attempts that were made with a token after its end. With `grant`, they are later attempts of that grant. */
  token_refused: event('denial', {
    token: z.string(),
    subject: Personal,
    outcome: z.literal('denied'),
    reason: z.literal('unauthenticated'),
    token_end: TokenEnd,
    /** A connection is refused before it can say what it wants. */
    attempted: z.enum(['connection', 'call', 'request']),
    attempts: Count,
    /** The process or address of the latest. */
    via: z.string().optional(),
    grant: z.string().optional(),
    task: z.string().optional(),
    /** The same attempts as in the record before, for another of the token's grants. */
    repeated: z.literal(true).optional(),
  }),
  /** Without `issuer`, none is trusted. */
  issuer_changed: event('governance', { by, issuer: Issuer.optional() }),
  /** Without `listener`, WebSocket is off. `tls` names the vault's entry. */
  ws_changed: event('governance', {
    by,
    listener: z.object({ host: z.string(), port: z.number(), tls: z.string().optional() }).optional(),
  }),
};
