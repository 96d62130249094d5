import type { Released } from '../core/sender';
import { BoundedMap } from '../platform/bounded-map';

/** Listed for users in docs/limits.md. */
const mostKeptOpen = 100;

/** What a sender holds for one grant, target and credential. */
export interface TargetAccess {
  /** Leaves running calls alone. The next call connects again. */
  closeIdle(): void;
  close(): Released['derived'];
}

/**
 * Each grant has connections of its own to each target, and keeps them between calls. Only the most recently used
 * may keep them, so that many grants do not use up the broker's memory and file descriptors.
 */
export class AccessByGrant<A extends TargetAccess> {
  private readonly held = new Map<string, A[]>();
  private readonly recent = new BoundedMap<A, A>(mostKeptOpen, (access) => access.closeIdle());

  /** Oldest first. One whose credential was replaced stays, so that its tokens and certificates are still reported. */
  of(grant: string): A[] {
    return this.held.get(grant) ?? [];
  }

  add(grant: string, access: A): A {
    this.held.set(grant, [...this.of(grant), access]);
    return access;
  }

  /** Call when a call ends. */
  used(access: A): void {
    this.recent.set(access, access);
  }

  readonly release = (grant: string): Released => {
    const accesses = this.of(grant);
    this.held.delete(grant);
    for (const access of accesses) this.recent.delete(access);
    return { derived: accesses.flatMap((access) => access.close()) };
  };

  readonly close = (): Promise<void> => {
    for (const grant of this.held.keys()) this.release(grant);
    return Promise.resolve();
  };
}
