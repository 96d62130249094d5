import type { Clock } from '../../platform/clock';
import type { Released } from '../../core/sender';
import { Scrubber } from '../../output/scrub';
import { Connections } from './connections';
import { Cookies, IssuedCookies } from './cookies';
import { type Credential, parseCredential } from './credential';
import { CredentialKeys } from './credential-keys';
import type { HttpAction, HttpEndpoint } from './schema';

/** One grant's connections, keys and cookies for one target and credential. */
export class HttpAccess {
  readonly credential: Credential;
  readonly connections: Connections;
  /** For redirect hosts: these never present the client certificate. */
  readonly anonymous: Connections;
  readonly keys: CredentialKeys;
  readonly issuedCookies = new IssuedCookies();
  cookies: Cookies | undefined;
  private last: { base: Scrubber; key: string; scrubber: Scrubber } | undefined;

  constructor(
    endpoint: HttpEndpoint,
    readonly stored: string,
    clock: Clock,
    readonly target?: string,
  ) {
    this.credential = parseCredential(stored);
    this.connections = new Connections(endpoint, this.credential.proxy_login);
    this.anonymous = new Connections(endpoint, this.credential.proxy_login);
    this.keys = new CredentialKeys(this.credential, this.connections, clock);
  }

  async cookieFor({ url }: HttpAction): Promise<string> {
    if (!this.cookies) {
      const { CookieJar } = await import('tough-cookie');
      this.cookies ??= new Cookies(new CookieJar());
    }
    return this.cookies.headerFor(url);
  }

  /** The credential's scrubber, widened by the cookies and one call's own secrets. Those seldom change between calls. */
  scrubberWith(secrets: string[]): Scrubber {
    const base = this.keys.scrubber;
    if (secrets.length === 0 && this.issuedCookies.isEmpty) return base;
    const distinct = [...new Set([...secrets, ...this.issuedCookies.secrets])].sort();
    const key = distinct.join('\n');
    if (this.last?.base !== base || this.last.key !== key) {
      this.last = { base, key, scrubber: new Scrubber(distinct, base) };
    }
    return this.last.scrubber;
  }

  closeIdle(): void {
    this.connections.closeIdle();
    this.anonymous.closeIdle();
  }

  close(): Released['derived'] {
    this.connections.close();
    this.anonymous.close();
    return [...this.keys.derived, ...(this.cookies?.size ? [{ kind: 'cookies' }] : [])];
  }
}
