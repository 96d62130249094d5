import { isoTime } from '../../../platform/clock';
import { SerialQueue } from '../../../platform/queues';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import type { Problem } from '../../../protocol/problem';
import { recordWithSecrets, discardSecrets } from '../../destinations';
import { isDue, type ExportThread, exportThread } from '../background';
import type { ExportContext } from '../feature';
import type { Witness, WitnessView } from '../protocol/schema';
import { type WithSecrets, defineWitness } from './definition';
import type { CheckpointDelivery } from './deliver';
import {
  type SavedOutlets,
  type SavedWitness,
  expectRoom,
  troubleText,
  notAdded,
  requireOutlet,
  outletSecrets,
} from './saved';
import { canBeRead, WitnessCheck } from './witness-check';

const verifyHint =
  'Check the ledger with: curfew audit verify --checkpoint FOLDER. To keep it as evidence and start a new one: curfew audit succeed --force';
const conflictHint = `If a restored backup has used this witness too, stop that store, then remove the witness and add it again. If not: ${verifyHint}`;

/** Sends checkpoints to places that the store's keys cannot rewrite, and checks the ledger against them. */
export class Witnesses {
  private readonly thread: ExportThread;
  private readonly queue = new SerialQueue();
  /** The latest failure of each witness that is failing. The ledger has only the first. */
  private readonly failures = new WeakMap<SavedWitness, { at: string; error: string }>();
  private readonly comparedAt = new WeakMap<SavedWitness, string>();
  private readonly check: WitnessCheck;
  private closed = false;

  constructor(
    private readonly context: ExportContext,
    private readonly saved: SavedOutlets,
  ) {
    this.thread = exportThread(context);
    this.check = new WitnessCheck(context.ledger);
  }

  list(): WitnessView[] {
    return [...this.saved.witnesses.values()].map((witness) => this.view(witness));
  }

  problems(): Problem[] {
    return this.list().flatMap(({ name, trouble, conflict }): Problem[] => {
      if (!trouble) return [];
      if (conflict) {
        const message = `The witness ${name} holds a checkpoint that the ledger does not extend. The ledger may have been rolled back or rewritten.`;
        return [{ code: 'witness_conflict', message, hint: conflictHint, since: trouble.since }];
      }
      const message = `The witness ${name} is not getting checkpoints.`;
      const hint = 'See why with: curfew audit witness list';
      return [{ code: 'witness_failing', message, hint, since: trouble.since }];
    });
  }

  add(by: string, spec: Params<'witness/add'>): Promise<WitnessView> {
    const { home, recorder } = this.context;
    const { definition, secrets } = defineWitness(spec, home);
    const witness = definition.name;
    return this.queue.take(async () => {
      expectRoom('witness', this.saved.witnesses, witness);
      const outcome = await this.contact({ definition, secrets }, await this.newDelivery()).catch(
        (error: unknown) => Promise.reject(notAdded('witness', error)),
      );
      if (outcome?.kind === 'witness_conflict') {
        await recorder.record(outcome);
        throw invalid(`The witness was not added. ${outcome.error}`, verifyHint);
      }
      await recordWithSecrets(this.context, { kind: 'witness_saved', by, witness, definition }, secrets);
      // The witness has been added, whether or not its receipt can be written now.
      if (outcome) await recorder.recordEventually(outcome);
      return this.view(requireOutlet('witness', this.saved.witnesses, witness));
    });
  }

  remove(by: string, witness: string): Promise<void> {
    return this.queue.take(async () => {
      const { secret } = requireOutlet('witness', this.saved.witnesses, witness);
      await this.context.recorder.record({ kind: 'witness_removed', by, witness });
      await discardSecrets(this.context, secret);
    });
  }

  /** A witness that can be read is also compared after each start, and while the ledger is idle. */
  async sendIfDue(): Promise<void> {
    const { ledger, retention, clock } = this.context;
    if (ledger.fault) return;
    const cadenceMs = retention.policy.cadenceMs('checkpoint_export');
    const isDueAfter = (at: string | undefined, { trouble }: SavedWitness) =>
      isDue(at, { failed: trouble !== undefined, cadenceMs, now: clock.now() });
    await this.updateAll({
      send: (witness) => isDueAfter((this.failures.get(witness) ?? witness.last)?.at, witness),
      compare: (witness) => isDueAfter(this.comparedAt.get(witness), witness),
    });
  }

  /** Compares every witness with the ledger, and sends one checkpoint to each that is behind. */
  send(): Promise<void> {
    return this.updateAll({ send: () => true, compare: () => true });
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.thread.close();
    await this.queue.settled();
  }

  private async newDelivery(): Promise<CheckpointDelivery> {
    const { ledger } = this.context;
    return { note: await ledger.checkpoint(), verifierKey: ledger.verifierKey };
  }

  private updateAll(wanted: Record<'send' | 'compare', (witness: SavedWitness) => boolean>): Promise<void> {
    return this.queue.take(async () => {
      const { witnesses, sizeToWitness } = this.saved;
      let delivery: CheckpointDelivery | undefined;
      for (const witness of [...witnesses.values()].filter(({ conflict }) => !conflict)) {
        const isBehind = (witness.last?.size ?? 0) < sizeToWitness || witness.trouble !== undefined;
        if (isBehind && wanted.send(witness))
          await this.update(witness, (delivery ??= await this.newDelivery()));
        else if (wanted.compare(witness)) await this.update(witness);
      }
    });
  }

  /** Contacts a saved witness, and records what came of it. */
  private async update(saved: SavedWitness, delivery?: CheckpointDelivery): Promise<void> {
    const { recorder, clock, watchers } = this.context;
    const { definition, secret, otherLedgers } = saved;
    const witness = definition.name;
    if (!delivery && !canBeRead(definition)) return;
    this.comparedAt.set(saved, isoTime(clock.now()));
    let outcome;
    try {
      const secrets = outletSecrets(this.context, secret);
      outcome = await this.contact({ definition, secrets }, delivery, otherLedgers);
    } catch (thrown) {
      if (this.closed) return;
      const error = troubleText(thrown);
      this.failures.set(saved, { at: isoTime(clock.now()), error });
      if (!saved.trouble) await recorder.record({ kind: 'witness_failed', witness, error });
      watchers.changed();
      return;
    }
    if (!outcome) return;
    this.failures.delete(saved);
    await recorder.record(outcome);
  }

  /**
   * Compares what the witness holds with the ledger, and only if they agree hands it `delivery`.
   * Gives the event to record.
   */
  private async contact(
    outlet: WithSecrets<Witness>,
    delivery?: CheckpointDelivery,
    knownLedgers?: string[],
  ) {
    const witness = outlet.definition.name;
    const held = canBeRead(outlet.definition)
      ? await this.thread.run('readWitness', outlet, this.context.ledger.origin)
      : undefined;
    const conflict = held && (await this.check.conflictIn(held, knownLedgers));
    if (conflict) return { kind: 'witness_conflict', witness, ...conflict } as const;
    if (!delivery) return undefined;
    const timestamp = await this.thread.run('deliverCheckpoint', outlet, delivery);
    const other_ledgers = knownLedgers ? undefined : held?.otherLedgers;
    return { kind: 'checkpoint_witnessed', witness, note: delivery.note, timestamp, other_ledgers } as const;
  }

  private view(witness: SavedWitness): WitnessView {
    const { definition, last, trouble, conflict } = witness;
    const { name, kind, address } = definition;
    if (conflict) return { name, kind, address, last, trouble: conflict, conflict: true };
    const error = this.failures.get(witness)?.error;
    return { name, kind, address, last, trouble: trouble && { ...trouble, error: error ?? trouble.error } };
  }
}
