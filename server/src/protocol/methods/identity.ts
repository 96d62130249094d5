import * as z from 'zod';
import { Id, Label, method, Nothing } from '../declare';
import { Issuer, Role, Subject, Token } from '../subject';
import { Name } from '../target';
import { ApproverView, Enrolment } from '../approver';

const names = z.array(Name).max(100);
const rules = z.array(z.string()).optional();

/** The secret is given here once, and only its hash is kept. */
const Issued = Token.extend({ secret: z.string() });

export const identityMethods = {
  'identity/list': method(
    'configure',
    {},
    z.object({
      roles: z.array(Role),
      subjects: z.array(Subject),
      /** `shared`: several runs have used it at once. */
      tokens: z.array(Token.extend({ shared: z.boolean() })),
      issuer: Issuer.optional(),
      ws_url: z.string().optional(),
    }),
  ),
  /** Adds or replaces a role. It bites on live grants at once. */
  'role/set': method(
    'configure',
    {
      name: Name,
      allow: rules,
      ask: rules,
      unattended: z
        .strictObject({ max_duration: z.string(), max_calls: z.number().int().positive() })
        .optional(),
    },
    Role,
  ),
  'role/remove': method('configure', { name: Name }, Nothing),
  /** Changes what is given; null roles go back to the default. Disabling a subject ends its grants. */
  'subject/set': method(
    'configure',
    { name: Label, roles: names.nullable().optional(), disabled: z.boolean().optional() },
    Subject,
  ),

  /** Makes the identity `system:NAME`, with these roles, and its token. */
  'token/create': method(
    'configure',
    { name: Name, owner: Label.optional(), duration: z.string(), roles: names.min(1) },
    Issued,
  ),
  /** A token of a day at most, with which a contained agent acts for the approver who issues it. */
  'token/delegate': method('approve', { duration: z.string() }, Issued),
  /** Replaces a system token, given by its name or id. The default duration is what the old one had left. */
  'token/rotate': method('configure', { token: Label, duration: z.string().optional() }, Issued),
  /** Takes an id, or a subject's name for all its tokens. Ends the runs that use them, and needs no key. */
  'token/revoke': method('local', { token: Label }, Nothing),

  /** The default claim is `sub`. */
  'issuer/set': method(
    'configure',
    { ...Issuer.shape, claim: Issuer.shape.claim.optional(), roles: names.min(1) },
    Issuer,
  ),
  'issuer/remove': method('configure', {}, Nothing),

  /** Listens for agents over WebSocket, on 127.0.0.1 by default. Beyond loopback it takes `tls`, in PEM. */
  'ws/on': method(
    'configure',
    {
      host: Label.optional(),
      port: z.number().int().min(0).max(65_535).optional(),
      tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
    },
    z.object({ url: z.string() }),
  ),
  'ws/off': method('configure', {}, Nothing),
};

export const approverMethods = {
  'approver/list': method('approver', {}, z.object({ approvers: z.array(ApproverView) })),
  /**
   * Signed by the key that logged in, which can pass on only duties that it has. Enrolling another
   * person takes `configure`.
   */
  'approver/enrol': method('approver', Enrolment.shape, ApproverView),
  /** Takes `configure`, unless the key is the caller's own person's. No duty may be left without a key. */
  'approver/remove': method('approver', { key: Id }, Nothing),
  'vault/rotate': method('configure', {}, Nothing),
};
