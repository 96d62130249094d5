import type { Clock } from '../../platform/clock';
import type { Released } from '../../core/sender';
import { Scrubber } from '../../output/scrub';
import { readSecret } from '../secret-source';
import type { Connections } from './connections';
import type { Credential, OAuthClient, PinnedAuth } from './credential';
import { bearerKeys, type Keys, keysFrom } from './keys';
import { type IssuedToken, TokenServer } from './oauth';
import { secretsOfLogin, withParts } from './secret-parts';
import { checkUnexpired, requireSubjectToken } from './sendable';

/** Keys, and the uptime at which to get fresh ones. */
type Kept = Keys & { until: number };

/** For a command's secret, or a token, that does not say when it lapses. */
const defaultKeepMs = 5 * 60_000;
const renewEarlyMs = 60_000;
/** Replaced secrets may still work, so they are still scrubbed. */
const renewalsRemembered = 32;

/** One grant's use of a credential: runs its commands, fetches its tokens, and knows every secret involved. */
export class CredentialKeys {
  private readonly kept = new Map<PinnedAuth, Kept>();
  private readonly lapses = new Map<string, number>();
  private former: string[][] = [];
  private subjectToken: string | undefined;
  private renewal: Promise<void> | undefined;
  private built: Scrubber | undefined;

  constructor(
    private readonly credential: Credential,
    private readonly connections: Connections,
    private readonly clock: Clock,
  ) {}

  get scrubber(): Scrubber {
    if (this.built) return this.built;
    const { proxy_login } = this.credential;
    const current = [...this.kept.values()].flatMap(({ secrets }) => secrets);
    const secrets = [...current, ...this.former.flat(), ...(proxy_login ? secretsOfLogin(proxy_login) : [])];
    return (this.built = new Scrubber([...new Set(secrets)]));
  }

  get derived(): Released['derived'] {
    return [...this.lapses].map(([kind, at]) => (Number.isFinite(at) ? { kind, lapsesAt: at } : { kind }));
  }

  /** Calls that arrive together share one command run and one token fetch. */
  async current(subjectToken: string | undefined): Promise<Keys[]> {
    while (this.renewal) await this.renewal;
    const due = this.credential.auth.filter((auth) => this.isDue(auth, subjectToken));
    if (due.length > 0) {
      await (this.renewal = this.renew(due, subjectToken).finally(() => (this.renewal = undefined)));
    }
    return [...this.kept.values()];
  }

  /** The target turned the keys down. That call is not repeated, but the next one gets fresh keys. */
  expire(): void {
    for (const keys of this.kept.values()) if (Number.isFinite(keys.until)) keys.until = -1;
  }

  private isDue(auth: PinnedAuth, subjectToken: string | undefined): boolean {
    if (auth.kind === 'token-exchange' && subjectToken !== this.subjectToken) return true;
    return (this.kept.get(auth)?.until ?? -1) <= this.clock.uptime();
  }

  /** Tokens come last, as their server may want the client certificate. */
  private async renew(due: PinnedAuth[], subjectToken: string | undefined): Promise<void> {
    for (const auth of due) if (!('token_url' in auth)) this.keep(auth, await this.read(auth));
    for (const auth of due) if ('token_url' in auth) this.keep(auth, await this.fetch(auth, subjectToken));
    this.subjectToken = subjectToken;
  }

  private keep(auth: PinnedAuth, keys: Kept): void {
    const replaced = this.kept.get(auth)?.secrets.filter((secret) => !keys.secrets.includes(secret)) ?? [];
    if (replaced.length > 0) this.former = [...this.former, replaced].slice(-renewalsRemembered);
    this.kept.set(auth, keys);
    this.built = undefined;
    if (keys.identity) this.connections.present(keys.identity);
  }

  private async read(auth: Exclude<PinnedAuth, OAuthClient>): Promise<Kept> {
    const keys = keysFrom(auth, await readSecret(auth.secret));
    const expiresAt = keys.aws?.expiresAt;
    if (expiresAt === undefined)
      return { ...keys, until: 'value' in auth.secret ? Infinity : this.renewAt() };
    checkUnexpired({ expiresAt }, this.clock.now());
    if ('command' in auth.secret) this.noteLapse('aws-session', expiresAt);
    return { ...keys, until: this.renewAt(expiresAt - this.clock.now()) };
  }

  private async fetch(client: OAuthClient, subjectToken: string | undefined): Promise<Kept> {
    const person = client.kind === 'token-exchange' ? requireSubjectToken(subjectToken) : undefined;
    const secret = await readSecret(client.secret);
    const server = new TokenServer(client, secret, this.connections, this.clock);
    const own = this.noted('oauth2', await server.ownToken());
    const token = person ? this.noted('token-exchange', await server.exchange(person, own)) : own;
    const sent = [secret, encodeURIComponent(secret), own.value, token.value, person ?? ''];
    const secrets = sent.flatMap((each) => withParts(each));
    return { ...bearerKeys(token.value), secrets, until: this.renewAt(token.lifetimeMs) };
  }

  private renewAt(lifetimeMs?: number): number {
    const keepMs =
      lifetimeMs === undefined ? defaultKeepMs : Math.max(lifetimeMs / 2, lifetimeMs - renewEarlyMs);
    return this.clock.uptime() + keepMs;
  }

  private noted(kind: string, token: IssuedToken): IssuedToken {
    this.noteLapse(kind, this.clock.now() + (token.lifetimeMs ?? Infinity));
    return token;
  }

  private noteLapse(kind: string, at: number): void {
    this.lapses.set(kind, Math.max(at, this.lapses.get(kind) ?? at));
  }
}
