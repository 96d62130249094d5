import * as z from 'zod';
import { isoTime } from '../../platform/clock';
import { messageOf } from '../../protocol/errors';
import type { Problem } from '../../protocol/problem';
import { isDue, progressFile } from './background';
import type { ExportContext } from './feature';
import { VerificationResult } from './protocol/schema';

const Saved = z.object({
  origin: z.string(),
  verdict: VerificationResult,
  failures: z.array(VerificationResult),
});
const failuresKept = 50;

/** Verifies the store's own ledger. It keeps what it finds beside the ledger, and never writes to it. */
export class ScheduledVerifier {
  verdict: VerificationResult | undefined;
  /** Oldest first, those of earlier ledgers too. */
  failures: VerificationResult[] = [];
  /** Resolves once the last broker's findings have been read. */
  readonly ready: Promise<void>;
  private pass: Promise<VerificationResult> | undefined;
  private readonly progress;
  private readonly closed = new AbortController();

  constructor(private readonly context: ExportContext) {
    this.progress = progressFile(context, 'verification', Saved);
    this.ready = this.progress.read().then((saved) => {
      this.failures = saved?.failures ?? [];
      if (saved?.origin === context.ledger.origin) this.verdict = saved.verdict;
    }, context.report);
  }

  get verifying(): boolean {
    return this.pass !== undefined;
  }

  /** Damage that has become the ledger's fault is listed as that. */
  problems(): Problem[] {
    const { verdict, context } = this;
    if (!verdict || verdict.state === 'valid' || context.ledger.fault) return [];
    const message = `The last verification of the ledger failed: ${verdict.message ?? verdict.state}`;
    return [{ code: 'verification_failed', message, hint: 'Check it yourself with: curfew audit verify' }];
  }

  async verifyIfDue(): Promise<void> {
    const { ledger, retention, clock } = this.context;
    await this.ready;
    const { at, state } = this.verdict ?? {};
    const cadenceMs = retention.policy.cadenceMs('verification');
    if (!ledger.fault && isDue(at, { failed: state !== 'valid', cadenceMs, now: clock.now() }))
      await this.verify();
  }

  verify(): Promise<VerificationResult> {
    this.context.watchers.changed();
    return (this.pass ??= this.run().finally(() => {
      this.pass = undefined;
      this.context.watchers.changed();
    }));
  }

  async close(): Promise<void> {
    this.closed.abort(new Error('The broker is stopping.'));
    await this.pass;
  }

  private async run(): Promise<VerificationResult> {
    const { ledger, report } = this.context;
    await this.ready;
    let verdict = await this.verifyOnce();
    // Damage stops every call, so it has to be seen twice.
    if (verdict.state === 'damaged') verdict = await this.verifyOnce();
    if (this.closed.signal.aborted) return verdict;

    const isNew = verdict.state !== this.verdict?.state || verdict.message !== this.verdict.message;
    this.verdict = verdict;
    if (verdict.state === 'damaged') ledger.markDamaged(verdict.message ?? '');
    if (verdict.state !== 'valid' && isNew) {
      this.failures = [...this.failures, verdict].slice(-failuresKept);
      report(new Error(`Verification failed: ${verdict.message ?? ''}`));
    }
    await this.progress.write({ origin: ledger.origin, verdict, failures: this.failures }).catch(report);
    return verdict;
  }

  private async verifyOnce(): Promise<VerificationResult> {
    const { ledger, clock } = this.context;
    const known = { at: isoTime(clock.now()), key_source: 'ledger' } as const;
    try {
      const { size } = ledger;
      const found = await ledger.verify(this.closed.signal);
      // To the verifier, a damaged last record looks like a write that a crash cut short. The broker knows better.
      if (found.ok && found.records_checked < size) {
        const seq = found.records_checked;
        const message = `Record ${seq} is missing, or was changed.`;
        Object.assign(found, { ok: false, first_error: 'truncated', first_bad_seq: seq, message });
      }
      const good = found.last_good_checkpoint;
      return {
        ...known,
        state: found.ok ? 'valid' : 'damaged',
        records_checked: found.records_checked,
        first_error: found.first_error ?? undefined,
        message: found.message?.replace('The outside checkpoint', 'The broker’s latest checkpoint'),
        first_bad_seq: found.first_bad_seq ?? undefined,
        last_good_checkpoint: good ? { size: good.size, root: good.root } : undefined,
        uncovered: found.uncovered ?? undefined,
      };
    } catch (error) {
      return { ...known, state: 'error', records_checked: 0, message: messageOf(error) };
    }
  }
}
