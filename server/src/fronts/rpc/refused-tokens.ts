import type { EndedToken } from '../../core/identity/tokens';
import { isCurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { GrantSummary } from '../../core/grants/grant-index';
import type { Context } from '../../core/state';

/** A token's first attempts are recorded one by one. Later ones are counted, and recorded once a period. */
const recordedSingly = 10;
const periodMs = 60_000;
/** The most grants that one token's attempts are recorded against at a time. */
const mostGrants = 20;

/** `grant` is the one that a call names. It is the client's own text. */
interface TokenAttempt extends Pick<Event<'token_refused'>, 'attempted' | 'via'> {
  grant?: string;
}

interface Counted extends TokenAttempt {
  attempts: number;
}

/** A token that has been tried lately. It is forgotten after a period with no attempt. */
interface Tally {
  token: EndedToken;
  attempts: number;
  /** By what was attempted, and under which grant. */
  unwritten: Map<string, Counted>;
  cancelTimer?: () => void;
}

/** Records the attempts that are made with a revoked, replaced or expired token, at a bounded rate. */
export class RefusedTokens {
  private readonly tallies = new Map<string, Tally>();
  private readonly writes = new Set<Promise<void>>();

  constructor(private readonly context: Context) {}

  /** A secret that this store never issued names nobody, and is not recorded. */
  note(secret: string, attempt: TokenAttempt): void {
    const { tokens, grantIndex, runs } = this.context.state;
    const token = tokens.endedWithSecret(secret);
    if (!token) return;
    const tally = this.tallies.get(token.token) ?? this.startTally(token);
    const named = grantIndex.get(attempt.grant ?? '');
    const isOwn = named?.approvedBy !== undefined && runs.requireSummary(named.run).token === token.token;
    count(tally, { ...attempt, grant: isOwn ? named.id : undefined, attempts: 1 });
    if (++tally.attempts <= recordedSingly) this.write(tally);
  }

  /** Resolves when every attempt so far is on disk, or has failed to be written. */
  async flush(): Promise<void> {
    for (const tally of this.tallies.values()) this.write(tally);
    await Promise.all(this.writes);
  }

  async close(): Promise<void> {
    for (const tally of this.tallies.values()) tally.cancelTimer?.();
    await this.flush();
  }

  private startTally(token: EndedToken): Tally {
    const tally: Tally = { token, attempts: 0, unwritten: new Map() };
    const endPeriod = (attemptsBefore: number) => {
      tally.cancelTimer = this.context.clock.after(periodMs, () => {
        if (tally.attempts === attemptsBefore && tally.unwritten.size === 0) {
          this.tallies.delete(token.token);
          return;
        }
        this.write(tally);
        endPeriod(tally.attempts);
      });
    };
    endPeriod(0);
    this.tallies.set(token.token, tally);
    return tally;
  }

  /** A count that cannot be written is kept for the next period. */
  private write(tally: Tally): void {
    const { recorder, report } = this.context;
    const due = [...tally.unwritten.values()];
    tally.unwritten.clear();
    for (const counted of due) {
      const written: Promise<void> = recorder
        .recordAll(this.eventsOf(tally.token, counted))
        .catch((error: unknown) => (isCurfewError(error) ? count(tally, counted) : report(error)))
        .then(() => void this.writes.delete(written));
      this.writes.add(written);
    }
  }

  private eventsOf(
    token: EndedToken,
    { attempted, attempts, via, grant }: Counted,
  ): Event<'token_refused'>[] {
    const { state, clock } = this.context;
    const hasExpired = Date.parse(token.expires_at) <= clock.now();
    const event = {
      kind: 'token_refused',
      outcome: 'denied',
      reason: 'unauthenticated',
      token: token.token,
      subject: token.subject,
      token_end: token.end?.source ?? (hasExpired ? 'expired' : 'revoked'),
      ...{ attempted, attempts, via },
    } as const;
    const named = state.grantIndex.get(grant ?? '');
    const grants = named ? [named] : attempted === 'connection' ? this.lastGrantsOf(token) : [];
    if (grants.length === 0) return [event];
    return grants.map(({ id, task }, index) => ({
      ...event,
      grant: id,
      task,
      repeated: index > 0 || undefined,
    }));
  }

  /**
   * A refused connection names no grant, so it counts against those that it may have been for: of each run
   * that outlived the token, the grants that the token's end cut short, or else the last that it had.
   */
  private lastGrantsOf({ token, end }: EndedToken): GrantSummary[] {
    const { runs, grantIndex } = this.context.state;
    return runs
      .newestFirst()
      .filter((run) => run.token === token && (!run.ended_at || (end && run.ended_at >= end.at)))
      .flatMap((run) => {
        const held = run.grants
          .flatMap((id) => grantIndex.get(id) ?? [])
          .filter(({ approvedBy }) => approvedBy);
        const cutShort = held.filter((grant) => grant.endedWithToken);
        return cutShort.length > 0 ? cutShort : held.slice(-1);
      })
      .slice(0, mostGrants);
  }
}

function count({ unwritten }: Tally, more: Counted): void {
  const keyOf = (grant = '') => `${more.attempted} ${grant}`;
  const grant = unwritten.has(keyOf(more.grant)) || unwritten.size < mostGrants ? more.grant : undefined;
  const before = unwritten.get(keyOf(grant))?.attempts ?? 0;
  unwritten.set(keyOf(grant), { ...more, grant, attempts: before + more.attempts });
}
