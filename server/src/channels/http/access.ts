import type { Clock } from '../../platform/clock';
import type { Released } from '../../core/sender';
import { Scrubber } from '../../output/scrub';
import { Connections } from './connections';
import { type Credential, parseCredential } from './credential';
import { CredentialKeys } from './credential-keys';
import type { HttpAction, HttpEndpoint } from './schema';
import type { CookieJar } from 'tough-cookie';
import { fieldOf, secretsOfIssuedCookie } from './secret-parts';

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
    readonly endpoint: HttpEndpoint,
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

const mostCookies = 200;
/** A cookie that was replaced may still work. */
const valuesRemembered = 4;
/** The scrubber is built again whenever a cookie changes, at a cost that grows with this. */
const bytesRemembered = 32 * 1024;

/** One grant's cookies for one target. */
class Cookies {
  constructor(private readonly jar: CookieJar) {}

  get size(): number {
    return this.jar.serializeSync().cookies.length;
  }

  get secrets(): string[] {
    return this.jar
      .serializeSync()
      .cookies.flatMap(({ key = '', value = '', httpOnly }) =>
        secretsOfIssuedCookie(`${key}=${value}`, httpOnly === true),
      );
  }

  headerFor(url: string): string {
    return this.jar.getCookieStringSync(url);
  }

  accept(setCookies: string[], url: string): void {
    if (setCookies.length === 0) return;
    if (this.size > mostCookies) this.jar.removeAllCookiesSync();
    for (const setCookie of setCookies) this.jar.setCookieSync(setCookie, url, { ignoreError: true });
  }
}

/** The secret cookies that a target has set for one grant. With or without a jar, a later response may show one. */
class IssuedCookies {
  /** By name, least recently set first. Each has the secrets of its latest values. */
  private readonly byName = new Map<string, string[][]>();

  get isEmpty(): boolean {
    return this.byName.size === 0;
  }

  get secrets(): string[] {
    return [...this.byName.values()].flat(2);
  }

  /** Returns the secrets in these lines, all of them, however few it goes on to remember. */
  note(setCookies: string[]): string[] {
    return setCookies.flatMap((line) => {
      const [pair = ''] = line.split(';');
      const secrets = secretsOfIssuedCookie(pair, /;\s*httponly/i.test(line));
      if (secrets.length > 0) this.remember(fieldOf(pair).name, secrets);
      return secrets;
    });
  }

  private remember(name: string, secrets: string[]): void {
    const values = this.byName.get(name) ?? [];
    if (!values.some(([whole]) => whole === secrets[0])) values.push(secrets);
    this.byName.delete(name);
    this.byName.set(name, values.slice(-valuesRemembered));
    for (const oldest of this.byName.keys()) {
      if (this.secrets.join('').length <= bytesRemembered) break;
      this.byName.delete(oldest);
    }
  }
}
