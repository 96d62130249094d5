// OpenSSH user certificates, as its PROTOCOL.certkeys lays them out.
import { type KeyObject, randomBytes } from 'node:crypto';
import { generateKey } from '../../protocol/signing';
import { publicBlob, signature, type KeySigner, typeOf } from './keys';
import { strings, uint32, uint64, WireReader } from './wire';

const suffix = '-cert-v01@openssh.com';
const userCertificate = 1;
/** A server whose clock is behind by up to this much still accepts a new certificate. */
const skewMs = 5 * 60_000;

interface CertificateTerms {
  /** Eight bytes. */
  serial: Buffer;
  keyId: string;
  /** Never empty: that would mean anyone. */
  principals: string[];
  forceCommand?: string;
  now: number;
  endsAt: number;
}

export function isCertificate(blob: Buffer): boolean {
  return typeOf(blob).endsWith(suffix);
}

/** The type of a key, or of the key within a certificate. */
export function plainType(blob: Buffer): string {
  const type = typeOf(blob);
  return type.replace(suffix, type.startsWith('sk-') ? '@openssh.com' : '');
}

export function certificateAlgorithm(algorithm: string): string {
  return algorithm.replace('@openssh.com', '') + suffix;
}

export function certifies(certificate: Buffer, key: Buffer): boolean {
  return plainType(certificate) === typeOf(key) && certificate.includes(keyFields(key));
}

/** Certifies a new key that exists only in memory. With no extensions, it permits no forwarding or terminal. */
export function mint(authority: KeyObject, terms: CertificateTerms): KeySigner {
  const privateKey = generateKey();
  const { forceCommand } = terms;
  const criticalOptions = forceCommand === undefined ? '' : strings('force-command', strings(forceCommand));
  const authorityBlob = publicBlob(authority);
  const body = Buffer.concat([
    strings(certificateAlgorithm('ssh-ed25519'), randomBytes(32)),
    keyFields(publicBlob(privateKey)),
    terms.serial,
    uint32(userCertificate),
    strings(terms.keyId, strings(...terms.principals)),
    uint64((wholeSecond(terms.now) - skewMs) / 1000),
    uint64(wholeSecond(terms.endsAt) / 1000),
    strings(criticalOptions, '', '', authorityBlob),
  ]);
  const algorithm = authority.asymmetricKeyType === 'rsa' ? 'rsa-sha2-512' : typeOf(authorityBlob);
  return {
    blob: Buffer.concat([body, strings(signature(authority, body, algorithm))]),
    sign: (data) => signature(privateKey, data, 'ssh-ed25519'),
  };
}

/** Certificates count in seconds. Rounding down keeps one from outliving its grant. */
export function wholeSecond(ms: number): number {
  return Math.floor(ms / 1000) * 1000;
}

function keyFields(key: Buffer): Buffer {
  return key.subarray(4 + new WireReader(key).string().length);
}
