import { join } from 'node:path';
import { isoTime } from '../../platform/clock';
import { replaceFile } from '../../platform/files';
import type { Anchor } from '../../platform/secrets';
import { SerialQueue } from '../../platform/queues';
import { messageOf } from '../../protocol/errors';
import { checkpointText, parseCheckpoint } from '../../verify/checkpoint';
import { checkpointsName } from '../../verify/folder';
import type { FileCheck } from './file-check';
import type { CheckpointFailures } from '../ledger';
import { ledgerDir, type LedgerState, type StoreContext } from './state';
import { faulted, unavailable } from '../unavailable';

/** Leaves part of the promised second for the write. */
const delayMs = 700;
const retryMs = 5000;
const anchorRetryMs = 60_000;

interface StoredCheckpoint {
  size: number;
  note: string;
}

/**
 * Keeps the first, the last, and enough between that damage n records from the end has a
 * checkpoint within about n/2 before it. That is some sixty for a million records.
 */
export function thinOut<T extends { size: number }>(checkpoints: T[]): T[] {
  const end = checkpoints.at(-1)?.size ?? 0;
  const kept: T[] = [];
  for (const [index, checkpoint] of checkpoints.entries()) {
    const [older, newer] = [kept.at(-1), checkpoints[index + 1]];
    if (!older || !newer || end - older.size > 1.5 * (end - newer.size)) kept.push(checkpoint);
  }
  return kept;
}

/** Signs and stores checkpoints, then copies the latest to the anchor. */
export class Checkpointer {
  readonly failures: CheckpointFailures = {};
  private stored: StoredCheckpoint[];
  /** Unset at first, so that each start writes the anchor: that shows that it can, and tells it of a move. */
  private anchored: string | undefined;
  private readonly storing = new SerialQueue();
  private readonly anchoring = new SerialQueue();
  private cancelTimer: (() => void) | undefined;
  private cancelAnchorRetry: (() => void) | undefined;
  private stopped = false;

  constructor(
    private readonly store: StoreContext,
    private readonly state: LedgerState,
    private readonly fileCheck: FileCheck,
    private readonly anchor: Anchor,
    notes: string[],
  ) {
    this.stored = notes
      .flatMap((note) => parseCheckpoint(note) ?? [])
      .map(({ size, note }) => ({ size, note }));
  }

  get notes(): string[] {
    return this.stored.map(({ note }) => note);
  }

  soon(ms = delayMs): void {
    if (this.stopped) return;
    this.cancelTimer ??= this.store.clock.after(ms, () => {
      this.cancelTimer = undefined;
      this.now().catch(this.store.report);
    });
  }

  now(): Promise<string> {
    return this.storing.take(async () => {
      if (this.state.fault) throw faulted(this.state);
      this.clearTimer();
      try {
        const note = await this.storeLatest();
        this.failures.checkpoint = undefined;
        void this.anchorLatest();
        return note;
      } catch (error) {
        if (!this.state.fault) this.noteFailure('checkpoint', error);
        this.soon(retryMs);
        throw unavailable(error);
      }
    });
  }

  /**
   * For a ledger whose files were replaced: anchors every record that was acknowledged, so that the next
   * start notices if one is missing. It leaves alone an anchor that another broker has moved further.
   */
  anchorAcknowledged(): void {
    const { chain } = this.state;
    const anchor = async () => {
      const held = parseCheckpoint((await this.anchor.read()) ?? '');
      if (held && (held.origin !== chain.origin || held.size >= chain.size)) return;
      await this.anchor.write(this.sign());
    };
    this.stopped = true;
    this.clearTimer();
    this.cancelAnchorRetry?.();
    void this.storing.take(() => this.anchoring.take(anchor)).catch(this.store.report);
  }

  /** Resolves once nothing more will be written. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.clearTimer();
    this.cancelAnchorRetry?.();
    await this.storing.settled();
    await this.anchoring.settled();
  }

  private clearTimer(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }

  private async storeLatest(): Promise<string> {
    await this.fileCheck.expectInPlace();
    const { size } = this.state.chain;
    const latest = this.stored.at(-1);
    if (latest?.size === size) return latest.note;
    const note = this.sign();
    const kept = thinOut([...this.stored, { size, note }]);
    const path = join(ledgerDir(this.store.home), checkpointsName);
    await replaceFile(this.store.files, path, kept.map((checkpoint) => checkpoint.note).join(''));
    this.stored = kept;
    return note;
  }

  private sign(): string {
    const { chain, verifierKey } = this.state;
    const head = { size: chain.size, root: chain.tree.root() };
    return this.store.keys.sign(verifierKey, checkpointText(chain.origin, head));
  }

  /** Never rejects. A failure is tried again, also while the ledger is idle. */
  private anchorLatest(): Promise<void> {
    return this.anchoring.take(async () => {
      const note = this.stored.at(-1)?.note;
      if (note === undefined || note === this.anchored) return;
      this.cancelAnchorRetry?.();
      try {
        await this.anchor.write(note);
        this.anchored = note;
        this.failures.anchor = undefined;
      } catch (error) {
        if (messageOf(error) !== this.failures.anchor?.error) this.store.report(error);
        this.noteFailure('anchor', error);
        if (this.stopped) return;
        this.cancelAnchorRetry = this.store.clock.after(anchorRetryMs, () => void this.anchorLatest());
      }
    });
  }

  private noteFailure(what: keyof CheckpointFailures, error: unknown): void {
    const since = this.failures[what]?.since ?? isoTime(this.store.clock.now());
    this.failures[what] = { since, error: messageOf(error) };
  }
}
