import type { CookieJar } from 'tough-cookie';
import { fieldOf, secretsOfIssuedCookie } from './secret-parts';

const mostCookies = 200;
/** A cookie that was replaced may still work. */
const valuesRemembered = 4;
/** The scrubber is built again whenever a cookie changes, at a cost that grows with this. */
const bytesRemembered = 32 * 1024;

/** One grant's cookies for one target. */
export class Cookies {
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
export class IssuedCookies {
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
