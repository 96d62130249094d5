import { hash, randomBytes } from 'node:crypto';
import type { Entry, Projection } from '../../store/ledger';
import { MapProjection } from '../map-projection';
import { eventOf } from '../recorder';
import { isoTime } from '../../platform/clock';
import { newId } from '../../platform/ids';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Token, TokenEnd } from '../../protocol/subject';
import type { Settings } from './settings';
import { systemPrefix } from './subjects';

/** `end` is absent until the end has been recorded. */
export interface EndedToken extends Token {
  end?: { source: TokenEnd; at: string };
}

/** The `reason` of the ends that a token's end brings to the grants of its runs. */
export const tokenEndReasons = {
  revoked: 'Its token was revoked.',
  replaced: 'Its token was replaced.',
  expired: 'Its token expired.',
};

/** The tokens that are valid, and those that were, so that a use of one after its end can be recorded. */
export class Tokens extends MapProjection implements Projection {
  readonly name = 'tokens/3';
  readonly takes = ['token_issued', 'token_ended', 'succession'] as const;
  readonly forgetsErased = true;
  private readonly byVerifier = this.savedMap<Token>();
  private readonly ended = this.savedMap<EndedToken>();

  constructor(private readonly settings: Settings) {
    super();
  }

  /** Makes a token. It is valid once its `token_issued` record has been written. */
  mint(subject: string, owner: string, expires: number) {
    const secret = `curfew_${randomBytes(32).toString('base64url')}`;
    const token: Token = { token: newId('t'), subject, owner, expires_at: isoTime(expires) };
    return { token, secret, verifier: this.verifierOf(secret) };
  }

  withSecret(secret: string): Token | undefined {
    return this.byVerifier.get(this.verifierOf(secret));
  }

  endedWithSecret(secret: string): EndedToken | undefined {
    return this.ended.get(this.verifierOf(secret));
  }

  get(id: string): Token | undefined {
    for (const token of this.byVerifier.values()) if (token.token === id) return token;
    return undefined;
  }

  /** The valid token with this id, or those of the subject with this name. `system:` may be left out. */
  named(name: string): [Token, ...Token[]] {
    const byId = this.get(name);
    if (byId) return [byId];
    const [first, ...more] = this.list().filter(
      ({ subject }) => subject === name || subject === systemPrefix + name,
    );
    if (!first)
      throw new CurfewError('not_found', 'No valid token has that name or id.', 'See: curfew token list');
    if (more.some(({ subject }) => subject !== first.subject)) {
      const hint = `Write ${systemPrefix}${name}, or give an id from: curfew token list`;
      throw invalid(`Both a person and a system identity are named ${name}.`, hint);
    }
    return [first, ...more];
  }

  list(): Token[] {
    return [...this.byVerifier.values()];
  }

  /** Takes effect at once; the caller records it. */
  drop(id: string): void {
    for (const [verifier, token] of this.byVerifier) {
      if (token.token !== id) continue;
      this.byVerifier.delete(verifier);
      this.ended.set(verifier, { ...token });
    }
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'token_issued') {
      const { token, subject, owner, expires_at } = event;
      if (event.replaces !== undefined) this.end(event.replaces, 'replaced', entry.time);
      this.byVerifier.set(event.verifier, { token, subject, owner, expires_at });
    } else if (event.kind === 'token_ended') {
      this.end(event.token, event.source, entry.time);
    } else if (event.kind === 'succession') {
      for (const { token } of this.list()) this.end(token, 'succession', entry.time);
    }
  }

  private end(id: string, source: TokenEnd, at: string): void {
    this.drop(id);
    for (const token of this.ended.values()) if (token.token === id) token.end ??= { source, at };
  }

  private verifierOf(secret: string): string {
    const { store, org } = this.settings;
    return hash('sha256', JSON.stringify([store, org, secret]));
  }
}
