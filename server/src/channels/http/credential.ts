import { type Surroundings } from '../../protocol/credential';
import { CurfewError, invalid } from '../../protocol/errors';
import { pinAndRead, type PinnedSecret } from '../secret-source';
import { mayReach, webUrl } from './endpoint';
import { jsonIn } from '../../protocol/json-outline';
import { keysFrom } from './keys';
import type { Auth, CredentialSpec } from '../../protocol/channel';
import { HttpAuth, type HttpEndpoint } from './schema';

type Pinned<A> = A extends { secret: unknown } ? Omit<A, 'secret'> & { secret: PinnedSecret } : never;
export type PinnedAuth = Pinned<HttpAuth>;
export type OAuthClient = Extract<PinnedAuth, { token_url: string }>;

/** What the vault keeps for an HTTP target, as JSON. The format is permanent. */
export interface Credential {
  version: 1;
  /** Empty for `none`. */
  auth: PinnedAuth[];
  /** `user:password`. */
  proxy_login?: string;
}

const headerName = /^[\w!#$%&'*+.^`|~-]+$/;
const framingHeader = /^(?:host|connection|content-length|transfer-encoding|keep-alive|upgrade|expect|te)$/i;

export async function prepareCredential(
  endpoint: HttpEndpoint,
  spec: CredentialSpec,
  proxyLogin: string | undefined,
): Promise<string> {
  const given = spec.auth.map(httpAuth).filter((auth) => auth.kind !== 'none');
  for (const auth of given) checkOptions(auth, endpoint);
  checkCombination(given);
  const auth: PinnedAuth[] = [];
  for (const each of given) auth.push(await pin(each, spec.surroundings));
  return JSON.stringify({ version: 1, auth, proxy_login: proxyLogin } satisfies Credential);
}

export function parseCredential(stored: string): Credential {
  const credential = jsonIn(stored) as { version?: unknown } | undefined;
  if (credential?.version === 1) return credential as Credential;
  throw new CurfewError(
    'no_credential',
    "This version of Curfew cannot read the target's credential.",
    'Upgrade Curfew, or replace the credential with `curfew target rotate`.',
  );
}

/** Whether requests carry anything that a response could give away. */
export function hasSecrets({ cookies }: HttpEndpoint, { auth }: Credential): boolean {
  return cookies || auth.length > 0;
}

/** The headers, in lower case, that `auth` sets. */
export function headersSetBy(auth: HttpAuth | PinnedAuth): string[] {
  if (auth.kind === 'none' || auth.kind === 'query' || auth.kind === 'client-cert') return [];
  if (auth.kind === 'header') return [auth.name.toLowerCase()];
  if (auth.kind !== 'aws-sigv4') return ['authorization'];
  return ['authorization', 'x-amz-date', 'x-amz-security-token', 'x-amz-content-sha256'];
}

function httpAuth(auth: Auth): HttpAuth {
  const parsed = HttpAuth.safeParse(auth);
  if (parsed.success) return parsed.data;
  throw invalid(
    `An HTTP target cannot use ${auth.kind}.`,
    'Use none, bearer, basic, header:NAME, query:NAME, oauth2, token-exchange, aws-sigv4:REGION:SERVICE or client-cert.',
  );
}

function checkOptions(auth: HttpAuth, endpoint: HttpEndpoint): void {
  if (auth.kind === 'header' && (!headerName.test(auth.name) || framingHeader.test(auth.name))) {
    throw invalid(
      'That name cannot be used for a secret header.',
      'Give the name alone, as in header:X-Api-Key.',
    );
  }
  if (auth.kind === 'query' && !/^[\w.~[\]-]+$/.test(auth.name)) {
    throw invalid('That name cannot be used for a query key.', 'Give the name alone, as in query:api_key.');
  }
  if (auth.kind === 'aws-sigv4' && ![auth.region, auth.service].every((word) => /^[a-z\d-]+$/.test(word))) {
    throw invalid(
      'SigV4 needs a region and a service.',
      'Give both in lower case, as in aws-sigv4:eu-west-1:logs.',
    );
  }
  if (!('token_url' in auth)) return;
  if (!auth.client_id) throw invalid('The client id is empty.', 'Give it with --client-id.');
  if (!mayReach(webUrl(auth.token_url, 'The token URL'), endpoint)) {
    throw invalid('A plain http token URL would show the client secret to the network.', 'Use https.');
  }
}

function checkCombination(given: HttpAuth[]): void {
  const places = given.flatMap((auth) => {
    if (auth.kind === 'query') return [`the query key ${auth.name}`];
    if (auth.kind === 'client-cert') return ['the client certificate'];
    return headersSetBy(auth).map((name) => `the ${name} header`);
  });
  const twice = places.find((place, index) => places.indexOf(place) !== index);
  if (twice) throw invalid(`Two kinds of --auth both set ${twice}.`, 'Keep one of them.');
}

async function pin(
  auth: Exclude<HttpAuth, { kind: 'none' }>,
  surroundings: Surroundings,
): Promise<PinnedAuth> {
  const { pinned, secret } = await pinAndRead(auth.secret, surroundings);
  const pinnedAuth = { ...auth, secret: pinned };
  if (!('token_url' in pinnedAuth)) keysFrom(pinnedAuth, secret);
  return pinnedAuth;
}
