import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createRemoteJWKSet, jwtVerify } from 'jose';

const exchangeGrant = 'urn:ietf:params:oauth:grant-type:token-exchange';
const tokenType = 'urn:ietf:params:oauth:token-type';
const exchangeParams = 'subject_token subject_token_type actor_token actor_token_type scope audience'.split(
  ' ',
);
const lifetimeSeconds = 600;

/**
 * oidc-provider on loopback. People sign in to the client `curfew`, which is their tokens' audience, and the
 * client `agent` may use client credentials and token exchange. The package leaves RFC 8693 to a handler,
 * so that one grant's checks are written here.
 */
export async function startOidcIssuer() {
  // The name is not a literal because the package has no types.
  const name = 'oidc-provider';
  const { Provider, errors } = await import(name);
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = { id: 'agent', secret: 'cl1ent s3cret+/%:=Qm7xT2vB9kLp' };
  // Read back from its bytes, for the reason that `generateKey` gives.
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = createPrivateKey(privateKey.export({ type: 'pkcs8', format: 'pem' })).export({ format: 'jwk' });
  const provider = new Provider(url, {
    jwks: { keys: [key] },
    scopes: ['openid', 'read', 'write'],
    ttl: { ClientCredentials: lifetimeSeconds, AccessToken: lifetimeSeconds, IdToken: lifetimeSeconds },
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    extraTokenClaims: (context: { state: { act?: object } }) =>
      context.state.act && { act: context.state.act },
    clients: [
      { client_id: 'curfew', client_secret: 'unused', redirect_uris: ['https://127.0.0.1/signed-in'] },
      {
        client_id: client.id,
        client_secret: client.secret,
        grant_types: ['client_credentials', exchangeGrant],
        response_types: [],
        redirect_uris: [],
      },
    ],
  });
  const keys = createRemoteJWKSet(new URL(`${url}/jwks`));

  async function exchange(context: {
    oidc: { params: Record<string, string>; client: object };
    state: object;
    body: object;
  }) {
    const { params, client } = context.oidc;
    const subject = await jwtVerify(params.subject_token, keys, { issuer: url }).catch(() => undefined);
    if (!subject || params.subject_token_type !== `${tokenType}:id_token`)
      throw new errors.InvalidRequest('bad subject token');
    const actor = await provider.ClientCredentials.find(params.actor_token);
    if (!actor || params.actor_token_type !== `${tokenType}:access_token`)
      throw new errors.InvalidRequest('bad actor token');
    Object.assign(context.state, { act: { sub: actor.clientId } });
    const token = new provider.AccessToken({
      accountId: subject.payload.sub,
      client,
      scope: params.scope,
      aud: params.audience,
    });
    context.body = {
      access_token: await token.save(),
      issued_token_type: `${tokenType}:access_token`,
      token_type: 'Bearer',
      expires_in: token.expiration,
    };
  }
  provider.registerGrantType(exchangeGrant, exchange, exchangeParams);

  const granted: string[] = [];
  provider.on('grant.success', (context: { oidc: { params: { grant_type: string } } }) =>
    granted.push(context.oidc.params.grant_type),
  );
  server.on('request', provider.callback());

  return {
    url,
    tokenUrl: `${url}/token`,
    audience: 'curfew',
    client,
    lifetimeMs: lifetimeSeconds * 1000,
    /** The grant type of each token issued at the token endpoint. */
    granted,
    /** An ID token, as `person` would have after signing in. */
    async tokenFor(person: string): Promise<string> {
      const token = new provider.IdToken({ sub: person }, { client: await provider.Client.find('curfew') });
      token.scope = 'openid';
      return await token.issue({ use: 'idtoken' });
    },
    /** What a service learns from the Authorization header that it was sent. */
    async inspect(authorization = '') {
      const value = authorization.replace('Bearer ', '');
      const token =
        (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
      if (!token) return undefined;
      return {
        subject: token.accountId ?? token.clientId,
        actor: token.extra?.act?.sub,
        scope: token.scope,
        audience: token.aud,
      };
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export type OidcIssuer = Awaited<ReturnType<typeof startOidcIssuer>>;
