import { createHash, createPrivateKey, createPublicKey, type KeyObject, sign } from 'node:crypto';
import { invalid, messageOf } from '../../protocol/errors';
import type * as ssh2 from 'ssh2';
import { positive, strings, WireReader } from './wire';

/** ssh2 is loaded at first use: a broker with no SSH target starts sooner and smaller without it. */
export async function loadSsh2(): Promise<typeof ssh2> {
  return (await import('ssh2')).default;
}

/** Something that proves an identity to a server. */
export interface KeySigner {
  /** The public key or certificate, as it goes on the wire. */
  blob: Buffer;
  /** Returns an SSH signature. `algorithm` never names a certificate. */
  sign(data: Buffer, algorithm: string): Buffer | Promise<Buffer>;
}

const curves: Record<string, string> = { 'P-256': 'nistp256', 'P-384': 'nistp384', 'P-521': 'nistp521' };
const hashes: Record<string, string> = {
  'ssh-rsa': 'sha1',
  'rsa-sha2-256': 'sha256',
  'rsa-sha2-512': 'sha512',
  'ecdsa-sha2-nistp256': 'sha256',
  'ecdsa-sha2-nistp384': 'sha384',
  'ecdsa-sha2-nistp521': 'sha512',
};

export function typeOf(blob: Buffer): string {
  return new WireReader(blob).string().toString();
}

export function fingerprint(blob: Buffer): string {
  return `SHA256:${createHash('sha256').update(blob).digest('base64').replace(/=+$/, '')}`;
}

/** The key or certificate in a line of the form `TYPE BASE64 [COMMENT]`. */
export function parsePublicLine(line: string): Buffer | undefined {
  const [type = '', base64 = ''] = line.trim().split(/\s+/);
  const blob = Buffer.from(base64, 'base64');
  const start = strings(type);
  return blob.subarray(0, start.length).equals(start) ? blob : undefined;
}

/** The public key, which OpenSSH's own format keeps readable even when the rest is encrypted. */
export function publicHalf(text: string): Buffer | undefined {
  const body = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]+)/.exec(text)?.[1];
  if (body === undefined) return parsePublicLine(text);
  const reader = new WireReader(Buffer.from(body, 'base64'));
  try {
    reader.bytes('openssh-key-v1\0'.length);
    for (let field = 0; field < 3; field++) reader.string(); // Cipher, KDF and its options.
    reader.uint32();
    return reader.string();
  } catch {
    return undefined;
  }
}

/** Undefined if the key is encrypted and no passphrase opens it. Blocks while it tries each. */
export async function unlock(text: string, passphrases: string[]): Promise<KeyObject | undefined> {
  if (parsePublicLine(text))
    throw invalid('That is a public key.', 'Give the private key: the file without .pub.');
  if (publicHalf(text)?.subarray(4, 7).toString() === 'sk-') {
    throw invalid(
      'That key lives on a hardware token, which Curfew cannot drive.',
      'Load it with ssh-add, and use --auth ssh-agent.',
    );
  }
  const { utils } = await loadSsh2();
  const open = (passphrase: string) => {
    if (!/BEGIN OPENSSH|^PuTTY/.test(text)) return createPrivateKey({ key: text, passphrase });
    const parsed = utils.parseKey(text, passphrase || undefined);
    if (parsed instanceof Error) throw parsed;
    return createPrivateKey(parsed.getPrivatePEM());
  };
  for (const passphrase of ['', ...passphrases]) {
    try {
      const key = open(passphrase);
      if (['ed25519', 'rsa', 'ec'].includes(key.asymmetricKeyType ?? '')) return key;
    } catch (error) {
      if (text.includes('ENCRYPTED') || /passphrase/i.test(messageOf(error))) continue;
    }
    throw invalid(
      'That is not a private key that Curfew can read.',
      'Give a whole Ed25519, ECDSA or RSA key in OpenSSH or PEM format, or load it into ssh-agent.',
    );
  }
  return undefined;
}

export function keySigner(key: KeyObject): KeySigner {
  return { blob: publicBlob(key), sign: (data, algorithm) => signature(key, data, algorithm) };
}

export function publicBlob(key: KeyObject): Buffer {
  const { kty, crv = '', ...numbers } = createPublicKey(key).export({ format: 'jwk' });
  const number = (name: 'e' | 'n' | 'x' | 'y') => Buffer.from(numbers[name] ?? '', 'base64url');
  if (kty === 'OKP') return strings('ssh-ed25519', number('x'));
  if (kty === 'RSA') return strings('ssh-rsa', positive(number('e')), positive(number('n')));
  const curve = curves[crv] ?? crv;
  return strings(`ecdsa-sha2-${curve}`, curve, Buffer.concat([Buffer.of(4), number('x'), number('y')]));
}

export function signature(key: KeyObject, data: Buffer, algorithm: string): Buffer {
  const raw = sign(hashes[algorithm], data, { key, dsaEncoding: 'ieee-p1363' });
  if (key.asymmetricKeyType !== 'ec') return strings(algorithm, raw);
  const half = raw.length / 2;
  return strings(algorithm, strings(positive(raw.subarray(0, half)), positive(raw.subarray(half))));
}
