import type { JWTVerifyGetKey } from 'jose';
import * as z from 'zod';
import type { Clock } from '../../platform/clock';
import { CurfewError, invalid, messageOf } from '../../protocol/errors';
import type { Issuer } from '../../protocol/subject';
import { oidcPrefix } from '../../core/identity/subjects';
import { type PersonProof, tokenRefused } from '../../core/identity/caller';

const Discovery = z.object({ issuer: z.string(), jwks_uri: z.url() });

/** Says which person an OIDC token names. */
export class PersonTokens {
  private readonly keySets = new WeakMap<Issuer, Promise<JWTVerifyGetKey>>();

  constructor(private readonly clock: Clock) {}

  /** Checks signature, issuer, audience and expiry. */
  async verify(issuer: Issuer | undefined, token: string): Promise<PersonProof> {
    if (!issuer)
      throw tokenRefused('no issuer is trusted', 'An approver can add one with: curfew issuer set');
    const { jwtVerify } = await import('jose');
    const { payload } = await jwtVerify(token, await this.keysOf(issuer), {
      issuer: issuer.issuer,
      audience: issuer.audience,
      requiredClaims: ['exp'],
      currentDate: new Date(this.clock.now()),
    }).catch((error: unknown) => {
      throw tokenRefused(messageOf(error));
    });
    const person = payload[issuer.claim];
    if (typeof person !== 'string' || !person) throw tokenRefused(`it has no ${issuer.claim} claim`);
    if (issuer.claim === 'email' && payload.email_verified !== true)
      throw tokenRefused('its email is not verified');
    return { subject: oidcPrefix + person, token, issuer: issuer.issuer, expires: (payload.exp ?? 0) * 1000 };
  }

  /** Finds the issuer's keys, or throws why it cannot. */
  keysOf(issuer: Issuer): Promise<JWTVerifyGetKey> {
    let keys = this.keySets.get(issuer);
    if (!keys) {
      keys = discover(issuer);
      this.keySets.set(issuer, keys);
      keys.catch(() => this.keySets.delete(issuer));
    }
    return keys;
  }
}

async function discover({ issuer, ca }: Issuer): Promise<JWTVerifyGetKey> {
  const [{ createRemoteJWKSet, customFetch }, undici] = await Promise.all([import('jose'), import('undici')]);
  const dispatcher = new undici.Agent({
    connect: { ca, rejectUnauthorized: true },
    maxResponseSize: 1 << 20,
  });
  const get = (url: string) =>
    undici.fetch(secure(url), { dispatcher, redirect: 'error', signal: AbortSignal.timeout(10_000) });

  const address = secure(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`).href;
  const found = await get(address)
    .then(async (response) => Discovery.parse(await response.json()))
    .catch(() => {
      throw new CurfewError(
        'target_unreachable',
        `Could not read ${address}.`,
        "Check the issuer's URL and --ca-file.",
      );
    });
  if (found.issuer !== issuer)
    throw invalid(`The issuer calls itself ${found.issuer}.`, 'Give exactly that URL.');
  return createRemoteJWKSet(secure(found.jwks_uri), {
    [customFetch]: (url: string) => get(url) as Promise<unknown> as Promise<Response>,
  });
}

function secure(address: string): URL {
  const url = new URL(address);
  if (url.protocol !== 'https:' && !['127.0.0.1', '[::1]', 'localhost'].includes(url.hostname)) {
    throw invalid('An issuer beyond loopback must use https.', 'Give its https URL.');
  }
  return url;
}
