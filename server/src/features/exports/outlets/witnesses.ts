import { isoTime } from '../../../platform/clock';
import { SerialQueue } from '../../../platform/queues';
import { invalid } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import type { Witness, WitnessView } from '../protocol/schema';
import type { Problem } from '../../../protocol/problem';
import type { Context } from '../context';
import { isDue } from '../schedule';
import { Thread } from '../thread';
import type { OutletBook, SavedWitness } from './book';
import { type Defined, defineWitness, secretsOf } from './definition';
import type { Parcel } from './deliver';
import { expectRoom, named, save, troubleText, unreachable } from './saving';
import { canBeRead, WitnessCheck } from './witness-check';

const verifyHint =
  'Check the ledger with: curfew audit verify --checkpoint FOLDER. To keep it as evidence and start a new one: curfew audit succeed --force';
const conflictHint = `If a restored backup has used this witness too, stop that store, then remove the witness and add it again. If not: ${verifyHint}`;

/** Sends checkpoints to places that the store's keys cannot rewrite, and checks the ledger against them. */
export class Witnesses {
  private readonly thread: Thread;
  private readonly queue = new SerialQueue();
  /** The latest failure of each witness that is in trouble. The ledger has only the first. */
  private readonly failures = new WeakMap<SavedWitness, { at: string; error: string }>();
  private readonly comparedAt = new WeakMap<SavedWitness, string>();
  private readonly check: WitnessCheck;
  private closed = false;

  constructor(
    private readonly context: Context,
    private readonly book: OutletBook,
  ) {
    this.thread = new Thread(context);
    this.check = new WitnessCheck(context.ledger);
  }

  list(): WitnessView[] {
    return [...this.book.witnesses.values()].map((witness) => this.view(witness));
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
      expectRoom('witness', this.book.witnesses, witness);
      const outcome = await this.contact({ definition, secrets }, await this.parcel()).catch(
        (error: unknown) => Promise.reject(unreachable('witness', error)),
      );
      if (outcome?.kind === 'witness_conflict') {
        await recorder.record(outcome);
        throw invalid(`The witness was not added. ${outcome.error}`, verifyHint);
      }
      await save(this.context, secrets, (secret) => ({
        kind: 'witness_saved',
        by,
        witness,
        definition,
        secret,
      }));
      // The witness has been added, whether or not its receipt can be written now.
      if (outcome) await recorder.recordEventually(outcome);
      return this.view(named('witness', this.book.witnesses, witness));
    });
  }

  remove(by: string, witness: string): Promise<void> {
    return this.queue.take(async () => {
      const { secret } = named('witness', this.book.witnesses, witness);
      await this.context.recorder.record({ kind: 'witness_removed', by, witness });
      await this.context.vault.remove(secret).catch(this.context.report);
    });
  }

  /** A witness that can be read is also compared after each start, and while the ledger is idle. */
  async sendIfDue(): Promise<void> {
    const { ledger, books, clock } = this.context;
    if (ledger.fault) return;
    const cadenceMs = books.policy.cadenceMs('checkpoint_export');
    const isDueAfter = (at: string | undefined, { trouble }: SavedWitness) =>
      isDue(at === undefined ? undefined : { at, failed: trouble !== undefined }, cadenceMs, clock);
    await this.visit({
      send: (witness) => isDueAfter((this.failures.get(witness) ?? witness.last)?.at, witness),
      compare: (witness) => isDueAfter(this.comparedAt.get(witness), witness),
    });
  }

  /** Compares every witness with the ledger, and sends one checkpoint to each that is behind. */
  send(): Promise<void> {
    return this.visit({ send: () => true, compare: () => true });
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.thread.close();
    await this.queue.settled();
  }

  private async parcel(): Promise<Parcel> {
    const { ledger } = this.context;
    return { note: await ledger.checkpoint(), verifierKey: ledger.verifierKey };
  }

  private visit(wanted: Record<'send' | 'compare', (witness: SavedWitness) => boolean>): Promise<void> {
    return this.queue.take(async () => {
      const { witnesses, news } = this.book;
      let parcel: Parcel | undefined;
      for (const witness of [...witnesses.values()].filter(({ conflict }) => !conflict)) {
        const isBehind = (witness.last?.size ?? 0) < news || witness.trouble !== undefined;
        if (isBehind && wanted.send(witness)) await this.update(witness, (parcel ??= await this.parcel()));
        else if (wanted.compare(witness)) await this.update(witness);
      }
    });
  }

  /** Contacts a saved witness, and records what came of it. */
  private async update(saved: SavedWitness, parcel?: Parcel): Promise<void> {
    const { vault, recorder, clock, changed } = this.context;
    const { definition, secret, otherLedgers } = saved;
    const witness = definition.name;
    if (!parcel && !canBeRead(definition)) return;
    this.comparedAt.set(saved, isoTime(clock.now()));
    let outcome;
    try {
      outcome = await this.contact({ definition, secrets: secretsOf(vault, secret) }, parcel, otherLedgers);
    } catch (thrown) {
      if (this.closed) return;
      const error = troubleText(thrown);
      this.failures.set(saved, { at: isoTime(clock.now()), error });
      if (!saved.trouble) await recorder.record({ kind: 'witness_failed', witness, error });
      changed();
      return;
    }
    if (!outcome) return;
    this.failures.delete(saved);
    await recorder.record(outcome);
  }

  /**
   * Compares what the witness holds with the ledger, and only if they agree hands it `parcel`.
   * Gives the event to record.
   */
  private async contact(defined: Defined<Witness>, parcel?: Parcel, knownLedgers?: string[]) {
    const witness = defined.definition.name;
    const held = canBeRead(defined.definition)
      ? await this.thread.run('readWitness', defined, this.context.ledger.origin)
      : undefined;
    const conflict = held && (await this.check.conflictIn(held, knownLedgers));
    if (conflict) return { kind: 'witness_conflict', witness, ...conflict } as const;
    if (!parcel) return undefined;
    const timestamp = await this.thread.run('deliverCheckpoint', defined, parcel);
    const other_ledgers = knownLedgers ? undefined : held?.otherLedgers;
    return { kind: 'checkpoint_witnessed', witness, note: parcel.note, timestamp, other_ledgers } as const;
  }

  private view(witness: SavedWitness): WitnessView {
    const { definition, last, trouble, conflict } = witness;
    const { name, kind, address } = definition;
    if (conflict) return { name, kind, address, last, trouble: conflict, conflict: true };
    const error = this.failures.get(witness)?.error;
    return { name, kind, address, last, trouble: trouble && { ...trouble, error: error ?? trouble.error } };
  }
}
