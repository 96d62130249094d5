import type { Chain } from './chain';
import { parseCheckpoint, type Checkpoint, checkSignature } from './checkpoint';
import { Damage } from './damage';

interface Claim extends Checkpoint {
  /** What messages call it. */
  label: string;
  outside: boolean;
}

interface OutsideCheckpoint {
  note: string;
  label: string;
}

/** Checks each checkpoint when the chain reaches its size. A bad one does not stop the others. */
export class CheckpointCheck {
  lastGood: (Checkpoint & { keys: string[] }) | undefined;
  damage: Damage | undefined;
  /** The largest size that any checkpoint claims. */
  readonly claimed: number;
  /** The size of the largest outside checkpoint that has held. */
  private agreedOutside = 0;
  /** Largest first. */
  private readonly waiting: Claim[] = [];

  /** Stored checkpoints of fewer than `from` records are passed over. */
  constructor(stored: string[], outside: OutsideCheckpoint | OutsideCheckpoint[] = [], from = 0) {
    if (stored.length === 0) this.damage = new Damage('checkpoint_missing', 'The ledger has no checkpoint.');
    for (const note of stored) this.expect(note, 'A stored checkpoint', false, from);
    for (const { note, label } of [outside].flat()) this.expect(note, label, true, 0);
    this.waiting.sort((a, b) => b.size - a.size);
    this.claimed = this.waiting[0]?.size ?? 0;
  }

  /** Whether the chain has reached every checkpoint. */
  get finished(): boolean {
    return this.waiting.length === 0;
  }

  /** Call at each size. */
  reached(chain: Chain): void {
    while (this.waiting[this.waiting.length - 1]?.size === chain.size) {
      const claim = this.waiting.pop() as Claim;
      const damage = this.judge(claim, chain);
      this.damage ??= damage;
      if (!damage && claim.outside) this.agreedOutside = claim.size;
      if (!damage) this.lastGood = { ...claim, keys: [...chain.keys] };
    }
  }

  /** Call after the last record. */
  ended(chain: Chain): void {
    const [claim] = this.waiting;
    if (claim) this.damage ??= this.judge(claim, chain);
  }

  private expect(note: string, label: string, outside: boolean, from: number): void {
    const checkpoint = parseCheckpoint(note);
    if (!checkpoint?.size) this.damage ??= new Damage('checkpoint_malformed', `${label} is malformed.`);
    else if (checkpoint.size >= from) this.waiting.push({ ...checkpoint, label, outside });
  }

  private judge(claim: Claim, chain: Chain): Damage | undefined {
    const { key } = chain;
    const signature = key ? checkSignature(claim, key) : 'absent';
    const unsigned = new Damage('bad_signature', `${claim.label} is not signed by the ledger's key.`);
    if (signature === 'bad') return unsigned;
    if (key && claim.origin !== chain.origin) {
      return new Damage('wrong_origin', `${claim.label} is of another ledger.`);
    }
    if (claim.size > chain.size) {
      return chain.damage('truncated', `is missing. ${claim.label} covers ${claim.size} records`);
    }
    // Whoever rewrites a ledger can give it a new key, which the outside checkpoint then lacks.
    if (claim.root !== chain.tree.root() && (signature === 'good' || claim.outside)) {
      const seq = Math.min(this.agreedBelow(claim), claim.size - 1);
      const message = `${claim.label} shows that records ${seq} to ${claim.size - 1} are not as they were.`;
      return new Damage('rewritten', message, { seq });
    }
    return signature === 'good' ? undefined : unsigned;
  }

  /** Against an outside checkpoint, the ledger's own prove nothing. */
  private agreedBelow(claim: Claim): number {
    return claim.outside ? this.agreedOutside : (this.lastGood?.size ?? 0);
  }
}
