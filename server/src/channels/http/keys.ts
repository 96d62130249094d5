import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { invalid } from '../../protocol/errors';
import { type AwsKeys, parseAwsKeys } from './aws';
import type { OAuthClient, PinnedAuth } from './credential';
import { secretsOfCookieHeader, secretsOfHeader, secretsOfLogin, withParts } from './secret-parts';

/** A credential in the form that a request uses. */
export interface Keys {
  headers?: [name: string, value: string][];
  /** Encoded `name=value` pairs. */
  query?: string[];
  aws?: AwsKeys;
  identity?: ClientCertificate;
  /** What must not come back. */
  secrets: string[];
}

/** A client certificate chain and its unencrypted key, in PEM. */
export interface ClientCertificate {
  cert: string;
  key: string;
}

/** Throws, quoting nothing, if the secret does not suit its kind. */
export function keysFrom(auth: Exclude<PinnedAuth, OAuthClient>, secret: string): Keys {
  switch (auth.kind) {
    case 'bearer':
      return bearerKeys(secret.replace(/^Bearer +/i, ''));
    case 'basic':
      return { headers: [['authorization', basicHeader(oneLine(secret))]], secrets: secretsOfLogin(secret) };
    case 'header': {
      const secretsOf = /^cookie$/i.test(auth.name) ? secretsOfCookieHeader : secretsOfHeader;
      return { headers: [[auth.name, headerValue(secret)]], secrets: secretsOf(secret) };
    }
    case 'query':
      return {
        query: [`${encodeURIComponent(auth.name)}=${encodeURIComponent(oneLine(secret))}`],
        secrets: withParts(secret),
      };
    case 'aws-sigv4': {
      const aws = parseAwsKeys(secret, auth);
      return { aws, secrets: [aws.secretAccessKey, aws.sessionToken ?? ''] };
    }
    case 'client-cert':
      return certificateKeys(secret, auth.passphrase);
  }
}

export function bearerKeys(token: string): Keys {
  return { headers: [['authorization', `Bearer ${headerValue(token)}`]], secrets: secretsOfHeader(token) };
}

export function basicHeader(login: string): string {
  return `Basic ${Buffer.from(login).toString('base64')}`;
}

function oneLine(secret: string): string {
  if (!/\p{Cc}/u.test(secret)) return secret;
  throw invalid('The secret has a line break or control character inside it.', 'Copy it again, as one line.');
}

function headerValue(secret: string): string {
  if (/^[ -~]+$/.test(oneLine(secret))) return secret;
  throw invalid(
    'The secret has a character that a header cannot carry.',
    'Copy it again: look for a curly quote, an ellipsis or an invisible character.',
  );
}

function certificateKeys(pem: string, passphrase: string | undefined): Keys {
  const chain = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  const given = /-----BEGIN ([A-Z ]*PRIVATE KEY)-----[^]+?-----END \1-----/.exec(pem)?.[0];
  if (!chain || !given) {
    throw invalid(
      'A client certificate needs both the certificate and its private key, in PEM.',
      'Put both in the file that --cert-file names.',
    );
  }
  const privateKey = unlock(given, passphrase);
  if (!certifies(chain[0], privateKey)) {
    throw invalid(
      'The first certificate is damaged, or is not for this private key.',
      "Put the client's own certificate before any intermediates.",
    );
  }
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  return { identity: { cert: chain.join('\n'), key }, secrets: [given, key, passphrase ?? ''] };
}

function unlock(key: string, passphrase = ''): KeyObject {
  try {
    return createPrivateKey({ key, passphrase });
  } catch {
    throw invalid(
      "The client certificate's key cannot be read.",
      'If it is encrypted, check its passphrase.',
    );
  }
}

function certifies(certificate: string, key: KeyObject): boolean {
  try {
    return new X509Certificate(certificate).checkPrivateKey(key);
  } catch {
    return false;
  }
}
