/** What approver keys sign. Clients sign with this file, and the broker and the verifier check with it. */
import canonicalize from 'canonicalize';
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  sign,
  verify,
} from 'node:crypto';
import type { Enrolee, Enrolment } from './approver';
import { invalid } from './errors';
import type { Params } from './methods';
import { narrow } from './narrow';
import type { PendingRequest, SignedStatement, Statement } from './request';
import type { Narrowing } from './terms';

const canonical = (value: unknown) => Buffer.from(canonicalize(value) ?? '');

/** Hex SHA-256 of a base64 salt's bytes followed by the value in RFC 8785 form. */
export function digestOf(value: unknown, salt = ''): string {
  return createHash('sha256').update(salt, 'base64').update(canonical(value)).digest('hex');
}

/**
 * A new Ed25519 key. It is read back from its bytes because Node 20 can deadlock on the object that it generates:
 * exporting that as a JWK holds a lock which a garbage collection at the same moment also takes.
 */
export function generateKey(): KeyObject {
  const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'der' });
  return createPrivateKey({ key, type: 'pkcs8', format: 'der' });
}

export function publicKeyOf(privateKey: KeyObject): string {
  const { x = '' } = createPublicKey(privateKey).export({ format: 'jwk' });
  return Buffer.from(x, 'base64url').toString('base64');
}

/** A short name for a public key. */
export function keyId(publicKey: string): string {
  return `k_${createHash('sha256').update(publicKey, 'base64').digest('hex').slice(0, 16)}`;
}

export function isSigned(message: Buffer, publicKey: string, signature: string): boolean {
  const x = Buffer.from(publicKey, 'base64').toString('base64url');
  try {
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
    return verify(null, message, key, Buffer.from(signature, 'base64'));
  } catch {
    return false; // Not a key at all.
  }
}

export function loginMessage(store: string, challenge: string): Buffer {
  return canonical({ context: 'curfew login v1', store, challenge });
}

function enrolmentMessage(store: string, { public_key, person, duties, label }: Enrolee): Buffer {
  return canonical({ context: 'curfew enrolment v1', store, public_key, person, duties, label });
}

export function signEnrolment(privateKey: KeyObject, store: string, enrolee: Enrolee): Enrolment {
  const signature = sign(null, enrolmentMessage(store, enrolee), privateKey).toString('base64');
  return { ...enrolee, enrolled_by: publicKeyOf(privateKey), signature };
}

export function isEnrolmentSigned(store: string, enrolment: Enrolment): boolean {
  return isSigned(enrolmentMessage(store, enrolment), enrolment.enrolled_by, enrolment.signature);
}

/** The statement that decides `request`, whose content is `content` once narrowed. */
export function statementFor(
  request: PendingRequest,
  decision: Statement['decision'],
  content: unknown,
  salt: string,
): Statement {
  return {
    context: 'curfew decision v1',
    store: request.store,
    request: request.id,
    run: request.run.run,
    decision,
    expires: request.lapses_at,
    digest: digestOf(content, salt),
  };
}

/** The content of `request` that a decision with this narrowing is about. */
export function decidedContent(request: PendingRequest, narrowing?: Narrowing) {
  return request.kind === 'grant' ? narrow(request.content, narrowing) : request.content;
}

/** The statement that approves the wider grant that comes with a call. It reads as that of any other grant. */
export function widerStatementFor(request: PendingRequest, salt: string): Statement {
  if (request.kind !== 'call' || !request.wider)
    throw invalid('This request offers no rules to add.', 'Approve it as it is, or deny it.');
  const { id, content } = request.wider;
  return statementFor({ ...request, id }, 'approve', content, salt);
}

/** Signs the request as the person saw it. The result is the parameters of `request/decide`. */
export function signDecision(
  privateKey: KeyObject,
  request: PendingRequest,
  {
    addRules,
    ...choice
  }: { decision: Statement['decision']; narrowing?: Narrowing; note?: string; addRules?: boolean },
): Params<'request/decide'> {
  const salt = randomBytes(16).toString('base64');
  const signed = (statement: Statement) => sign(null, canonical(statement), privateKey).toString('base64');
  const signature = signed(
    statementFor(request, choice.decision, decidedContent(request, choice.narrowing), salt),
  );
  const wider = addRules && { wider_signature: signed(widerStatementFor(request, salt)) };
  return { id: request.id, ...choice, salt, signature, ...wider };
}

export function isStatementSigned({ statement, public_key, signature }: SignedStatement): boolean {
  return isSigned(canonical(statement), public_key, signature);
}
