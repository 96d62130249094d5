import * as z from 'zod';
import type { Action } from '../../protocol/action';
import type { ChannelSchema } from '../../protocol/channel';
import { SecretSource } from '../../protocol/credential';

/** What an approver may say about an HTTP target beyond its URL. */
export const HttpOptions = z.object({
  /** PEM certificates to trust. */
  ca: z.string().optional(),
  /** A `user:password@` in it goes to the vault. */
  proxy: z.string().optional(),
  redirect_hosts: z.array(z.string()).optional(),
  cookies: z.boolean().optional(),
  /** Permits `http:` beyond loopback. */
  allow_plain_http: z.boolean().optional(),
});
export type HttpOptions = z.infer<typeof HttpOptions>;

/** Where an HTTP target points. It is kept in the ledger, so it holds no secret. */
export const HttpEndpoint = z.object({
  channel: z.literal('http'),
  /** As `URL.origin` spells it. */
  origin: z.string(),
  /** Empty, or a path with no slash at its end. */
  base_path: z.string(),
  ca: z.string().optional(),
  proxy: z.string().optional(),
  redirect_hosts: z.array(z.string()),
  cookies: z.boolean(),
});
export type HttpEndpoint = z.infer<typeof HttpEndpoint>;

const oauthClient = {
  token_url: z.string(),
  client_id: z.string(),
  /** The client secret. */
  secret: SecretSource,
  scope: z.string().optional(),
  audience: z.string().optional(),
};

/** One way of authenticating to an HTTP target. A credential may combine several. */
export const HttpAuth = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('none') }),
  z.object({ kind: z.literal('bearer'), secret: SecretSource }),
  /** The secret is `user:password`. */
  z.object({ kind: z.literal('basic'), secret: SecretSource }),
  z.object({ kind: z.literal('header'), name: z.string(), secret: SecretSource }),
  z.object({ kind: z.literal('query'), name: z.string(), secret: SecretSource }),
  z.object({ kind: z.literal('oauth2'), ...oauthClient }),
  /** RFC 8693: the person's own token is exchanged, with the agent as actor. */
  z.object({ kind: z.literal('token-exchange'), ...oauthClient }),
  /** The secret is `KEY_ID:SECRET[:SESSION_TOKEN]`, or the JSON that `credential_process` prints. */
  z.object({ kind: z.literal('aws-sigv4'), region: z.string(), service: z.string(), secret: SecretSource }),
  /** The secret is PEM: the certificate chain and its private key. */
  z.object({ kind: z.literal('client-cert'), secret: SecretSource, passphrase: z.string().optional() }),
]);
export type HttpAuth = z.infer<typeof HttpAuth>;

export const HttpParams = z.object({
  method: z.string(),
  url: z.string(),
  /** Each as `name=value`, with nothing encoded. They are encoded, and added to the URL's own. */
  query: z.array(z.string()).max(1000).optional(),
  /** Each as `Name: value`. */
  headers: z.array(z.string()).max(100).optional(),
  body: z.string().optional(),
  body_base64: z.base64().optional(),
});
export type HttpParams = z.infer<typeof HttpParams>;

export interface HttpAction extends Action {
  channel: 'http';
  /** Upper case. */
  method: string;
  /** The request target as it goes on the wire: base path, path and query. */
  path: string;
  /** The target's origin followed by `path`. */
  url: string;
  headers: [name: string, value: string][];
}

export const schema = {
  name: 'http' as const,
  endpoint: HttpEndpoint,
  auth: HttpAuth.options,
  options: HttpOptions.shape,
  params: HttpParams.shape,
} satisfies ChannelSchema;
