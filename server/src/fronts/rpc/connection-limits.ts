import { listenLimits } from './limits';

const shortestRestMs = 2;

export interface Member {
  /** The process or token behind the connection. */
  readonly client: unknown;
  drop(): void;
}

/**
 * The connections of one listener, which share its limits. At a limit it is the greediest that goes, never
 * the newcomer, so that no client can keep out someone who has come to revoke.
 */
export class ConnectionLimits<M extends Member = Member> {
  private readonly held = new Map<M, number>();
  private total = 0;
  private restUntil = 0;

  constructor(private readonly most: number) {}

  get members(): M[] {
    return [...this.held.keys()];
  }

  join(member: M): void {
    if (this.held.size >= this.most) this.drop(this.ofBusiestClient());
    this.held.set(member, 0);
  }

  leave(member: M): void {
    this.total -= this.held.get(member) ?? 0;
    this.held.delete(member);
  }

  /** Notes how much memory a connection now ties up. */
  weigh(member: M, bytes: number): void {
    const before = this.held.get(member);
    if (before === undefined) return;
    this.held.set(member, bytes);
    this.total += bytes - before;
    while (this.total > listenLimits.bytesInAll) this.drop(lastWithMost(this.held));
  }

  /**
   * Keeps work on large messages, all members' together, to about half of the broker's time. Returns how
   * long to wait: what `work` returns, or if it was not run, the time until it may be.
   */
  sparingly(work: () => number): number {
    const started = performance.now();
    if (this.restUntil - started > shortestRestMs) return this.restUntil - started;
    const waitMs = work();
    this.restUntil = Math.max(this.restUntil, started) + 2 * (performance.now() - started);
    return waitMs;
  }

  /** The latest connection of the client that has the most, so long-standing ones such as editors stay. */
  private ofBusiestClient(): M | undefined {
    const counts = new Map<unknown, number>();
    const places = this.members.map((member) => {
      const count = (counts.get(member.client) ?? 0) + 1;
      counts.set(member.client, count);
      return [member, count] as const;
    });
    return lastWithMost(places);
  }

  private drop(member: M | undefined): void {
    if (!member) return;
    this.leave(member);
    member.drop();
  }
}

function lastWithMost<M>(scores: Iterable<readonly [M, number]>): M | undefined {
  let best: readonly [M, number] | undefined;
  for (const entry of scores) if (!best || entry[1] >= best[1]) best = entry;
  return best?.[0];
}
