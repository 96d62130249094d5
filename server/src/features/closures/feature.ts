import { about, type End, type Grant } from '../../core/grants/grant';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { ConcurrencyLimit } from '../../platform/queues';
import { pause } from '../../platform/wait';
import { isCurfewError } from '../../protocol/errors';
import type { Feature } from '../feature';
import { buildClosure } from './build';

const retryMs = 2000;
/** A closure is never rewritten, so a probe that gets no answer is sent this many times before it counts as failed. */
const probeTries = 3;
/** A stop ends every grant at once, and each closure reads a history and opens a connection. */
const builtAtOnce = 8;

export const closuresFeature: Feature = { start: (parts) => new Closures(parts) };

/** Writes one closure for each grant that was active and has ended, with the proof that it has. */
class Closures {
  private readonly writing = new Set<Grant>();
  private readonly building = new ConcurrencyLimit(builtAtOnce);
  private stopped = false;

  /** It begins with the closures that the last broker left unwritten. */
  constructor(private readonly parts: BrokerParts) {
    const { grants } = parts.state;
    grants.events.on('changed', (grant) => this.begin(grant));
    if (!parts.ledger.fault) for (const grant of grants.unsettled()) this.begin(grant);
  }

  /** What is unfinished is written at the next start. */
  close(): void {
    this.stopped = true;
  }

  private begin(grant: Grant): void {
    const { end, endSeq, approval, closure } = grant;
    if (!end || endSeq === undefined || !approval || closure || this.writing.has(grant)) return;
    this.writing.add(grant);
    this.write(grant, end)
      .catch((error: unknown) => {
        if (!this.stopped) this.parts.report(error);
      })
      .finally(() => this.writing.delete(grant));
  }

  private async write(grant: Grant, end: End): Promise<void> {
    const { ledger, recorder, clock, inFlight, senders } = this.parts;
    await inFlight.settled(grant);
    const derived = await senders.release(grant.id);
    let tries = 0;
    while (!grant.closure && !this.stopped && !ledger.fault) {
      try {
        const closure = await this.building.take(async () =>
          this.isStopped() ? undefined : buildClosure(this.parts, grant, end, derived),
        );
        if (!closure || this.isStopped()) return;
        if (closure.proofs.some(({ reason }) => reason === 'broker_unreachable') && ++tries < probeTries) {
          await pause(clock, retryMs);
          continue;
        }
        const written = recorder.record({ kind: 'grant_closed', ...about(grant), closure });
        if (!closure.verified)
          void recorder.recordEventually({ kind: 'proof_failed', closure_of: grant.id }, { reserved: true });
        await written;
        await ledger.checkpoint();
      } catch (error) {
        if (!isCurfewError(error) || error.reason !== 'ledger_unavailable') throw error;
        await pause(clock, retryMs);
      }
    }
  }

  private isStopped(): boolean {
    return this.stopped;
  }
}
