import { hash } from 'node:crypto';
import aws4 from 'aws4';
import * as z from 'zod';
import { invalid } from '../../protocol/errors';
import { jsonIn } from '../../protocol/json-outline';
import type { WireRequest } from './exchange';

export interface AwsKeys {
  region: string;
  service: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiresAt?: number;
}

const digestHeader = 'x-amz-content-sha256';
const word = z.string().regex(/^[!-~]+$/);

/** What a `credential_process` prints. */
const ProcessOutput = z.object({
  AccessKeyId: word,
  SecretAccessKey: word,
  SessionToken: word.or(z.literal('')).nullish(),
  Expiration: z.string().transform(Date.parse).pipe(z.number()).nullish(),
});

export function parseAwsKeys(
  secret: string,
  { region, service }: { region: string; service: string },
): AwsKeys {
  const [AccessKeyId, SecretAccessKey, SessionToken] = secret.split(':');
  const given = secret.startsWith('{') ? jsonIn(secret) : { AccessKeyId, SecretAccessKey, SessionToken };
  const keys = ProcessOutput.safeParse(given).data;
  if (!keys) {
    throw invalid(
      'The secret is not an AWS credential.',
      'Give KEY_ID:SECRET[:SESSION_TOKEN], or the JSON that a credential_process prints.',
    );
  }
  return {
    region,
    service,
    accessKeyId: keys.AccessKeyId,
    secretAccessKey: keys.SecretAccessKey,
    sessionToken: keys.SessionToken ?? undefined,
    expiresAt: keys.Expiration ?? undefined,
  };
}

/** The signer decodes a path, and fails on escapes that are not UTF-8. */
export function canSignForAws(
  path: string,
  { region, service }: Pick<AwsKeys, 'region' | 'service'>,
): boolean {
  try {
    new aws4.RequestSigner(
      { path, region, service },
      { accessKeyId: '', secretAccessKey: '' },
    ).canonicalString();
    return true;
  } catch {
    return false;
  }
}

/** The headers to add, and their signature, with which anyone could repeat the request for some minutes. */
export function signForAws(
  request: WireRequest,
  bodySha256: string | undefined,
  host: string,
  keys: AwsKeys,
  now: number,
): { headers: WireRequest['headers']; signature: string } {
  const added: WireRequest['headers'] = [
    ['x-amz-date', new Date(now).toISOString().replace(/[:-]|\.\d+/g, '')],
  ];
  if (keys.sessionToken) added.push(['x-amz-security-token', keys.sessionToken]);
  const digest = bodySha256 ?? hash('sha256', '');
  const sendsDigest = ['s3', 'aoss'].includes(keys.service);
  if (sendsDigest) added.push([digestHeader, digest]);
  const { method, path } = request;
  const { region, service } = keys;
  // The signer takes the body's digest from this header, whether or not the header is itself signed.
  const headers: Record<string, string> = {
    ...joined([...request.headers, ...added]),
    [digestHeader]: digest,
  };
  const extraHeadersToIgnore = Object.assign(Object.create(null) as object, { [digestHeader]: !sendsDigest });
  // The signer gets a copy, and only its header is used: it would re-encode the path.
  const copy = {
    host,
    method,
    path,
    headers,
    extraHeadersToIgnore,
    region,
    service,
    doNotModifyHeaders: true,
  };
  const signer = new aws4.RequestSigner(copy, keys);
  signer.datetime = headers['x-amz-date'] ?? '';
  const authorization = signer.authHeader();
  return { headers: [...added, ['authorization', authorization]], signature: authorization.slice(-64) };
}

function joined(headers: WireRequest['headers']): Record<string, string> {
  const values = new Map<string, string[]>();
  for (const [name, value] of headers) {
    values.set(name.toLowerCase(), [...(values.get(name.toLowerCase()) ?? []), value.trim()]);
  }
  return Object.fromEntries([...values].map(([name, each]) => [name, each.join(',')]));
}
