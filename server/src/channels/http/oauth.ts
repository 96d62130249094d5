import * as z from 'zod';
import type { Clock } from '../../platform/clock';
import { visible } from '../../words/text';
import type { CallProblem } from '../../core/output';
import { CallOutput } from '../../output/call-output';
import { Scrubber } from '../../output/scrub';
import type { Connections } from './connections';
import type { OAuthClient } from './credential';
import { Exchange, type WireRequest } from './exchange';
import { Failure, problemOf } from './failure';
import { compressionOf } from './response';
import { jsonIn } from '../../protocol/json-outline';
import { basicHeader } from './keys';
import { secretsOfLogin, withParts } from './secret-parts';

export interface IssuedToken {
  value: string;
  lifetimeMs?: number;
}

type Form = Record<string, string | undefined>;

const fetchLimitMs = 30_000;
const longestAnswerBytes = 256 * 1024;
const tokenType = 'urn:ietf:params:oauth:token-type';

const Issued = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
});
const Refusal = z.object({ error: z.string(), error_description: z.string().optional().catch(undefined) });

/** An OAuth 2.0 token endpoint, as one client sees it. */
export class TokenServer {
  constructor(
    private readonly client: OAuthClient,
    private readonly secret: string,
    private readonly connections: Connections,
    private readonly clock: Clock,
  ) {}

  /** RFC 6749, section 4.4. For token exchange this is the actor's token, and the scope belongs to the other. */
  ownToken(): Promise<IssuedToken> {
    const { kind, scope, audience } = this.client;
    return this.fetch({ grant_type: 'client_credentials', ...(kind === 'oauth2' && { scope, audience }) });
  }

  /** RFC 8693 delegation: a token that names the person as subject and this client as actor. */
  exchange(subjectToken: string, actor: IssuedToken): Promise<IssuedToken> {
    return this.fetch({
      grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
      subject_token: subjectToken,
      subject_token_type: typeOf(subjectToken),
      actor_token: actor.value,
      actor_token_type: `${tokenType}:access_token`,
      scope: this.client.scope,
      audience: this.client.audience,
    });
  }

  /** Servers must take the secret by basic authentication, but some take it only in the form. */
  private async fetch(form: Form): Promise<IssuedToken> {
    const { client_id } = this.client;
    const login = [client_id, this.secret].map(encodeURIComponent).join(':');
    let answer = await this.post(form, [['authorization', basicHeader(login)]]);
    if (answer.status === 401 || Refusal.safeParse(answer.json).data?.error === 'invalid_client') {
      answer = await this.post({ ...form, client_id, client_secret: this.secret }, []);
    }
    const issued = answer.status === 200 && Issued.safeParse(answer.json).data;
    if (issued)
      return { value: issued.access_token, lifetimeMs: issued.expires_in && issued.expires_in * 1000 };

    const { error = 'no token', error_description } = Refusal.safeParse(answer.json).data ?? {};
    const given = [this.secret, form.subject_token ?? '', form.actor_token ?? ''];
    const sent = [...given.flatMap((each) => withParts(each)), ...secretsOfLogin(login)];
    const said = new Scrubber(sent).text(error_description ? `${error}: ${error_description}` : error);
    throw new Failure(
      'auth',
      `The token server answered ${answer.status} (${visible(said.slice(0, 300))}).`,
      "An approver can check the target's token URL, client id, secret and scope.",
    );
  }

  private async post(
    form: Form,
    headers: WireRequest['headers'],
  ): Promise<{ status: number; json: unknown }> {
    const url = new URL(this.client.token_url);
    const fields = Object.entries(form).filter((field): field is [string, string] => field[1] !== undefined);
    const answer = new CallOutput();
    let status = 0;
    const exchange: Exchange = new Exchange({
      maySend: () => true,
      receive: (received, responseHeaders, source) => {
        status = received;
        const stop = (problem: CallProblem) => exchange.stop(Failure.of(problem));
        const compression = compressionOf(status, responseHeaders, () => false, stop);
        return answer.forSender().open('body', { scrubber: new Scrubber([]), source, compression });
      },
    });
    const late = new Failure('connect', `It gave no answer within ${fetchLimitMs / 1000}s.`);
    const cancelTimer = this.clock.after(fetchLimitMs, () => exchange.stop(late));
    exchange.start(this.connections.to(url.origin), {
      method: 'POST',
      path: url.pathname + url.search,
      headers: [
        ...headers,
        ['content-type', 'application/x-www-form-urlencoded'],
        ['accept', 'application/json'],
      ],
      body: Buffer.from(new URLSearchParams(fields).toString()),
    });
    const { sent, error } = await exchange.done;
    cancelTimer();
    const { body } = answer.finish({ outcome: 'ok', sent }).streams;
    if (!error) return { status, json: jsonIn(body?.bytes.toString('utf8', 0, longestAnswerBytes) ?? '') };
    const { class: kind, message, hint } = problemOf(error);
    throw new Failure(kind, `No token could be fetched from ${url.host}. ${message}`, hint);
  }
}

/** A person presents an access token or an ID token, both JWTs. Only the first has a scope. */
function typeOf(jwt: string): string {
  const claims = jsonIn(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
  const scoped = claims instanceof Object && ('scope' in claims || 'scp' in claims);
  return `${tokenType}:${scoped ? 'access_token' : 'id_token'}`;
}
