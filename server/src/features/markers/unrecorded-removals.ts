import { SerialQueue } from '../../platform/queues';
import type { Event } from '../../protocol/events';
import type { Problem } from '../../protocol/problem';
import type { Removal } from '../../protocol/removal';
import { type MarkerFolder, newName } from '../../sdk/markers';
import type { FullLedger } from '../../store/ledger';

const longestReason = 200;
export const notRecorded = 'Access was taken away, and the ledger has not recorded that yet.';

/** The removals of access that the ledger has not recorded. One marker holds them all, so that they survive a restart. */
export class UnrecordedRemovals {
  private readonly removals = new Set<Removal>();
  /** Those that this broker's marker holds. */
  private saved = new Set<Removal>();
  /** The markers that were read or written here, and those of them that the next save replaces. */
  private readonly known = new Set<string>();
  private readonly outdated = new Set<string>();
  private readonly queue = new SerialQueue();
  private nextSave: Promise<void> | undefined;
  private saveFailed = false;

  constructor(
    private readonly folder: MarkerFolder,
    private readonly ledger: FullLedger,
    private readonly report: (error: unknown) => void,
  ) {
    // A new record shows that the disk takes writes again.
    ledger.subscribe(() => void (this.saveFailed && this.save()));
  }

  /** If `event` takes access away, the marker holds it until it is `written`. Never rejects. */
  async keepUntil(event: Event, written: Promise<void>): Promise<void> {
    const removal = removalOf(event);
    if (!removal) return;
    this.add(removal);
    void written.then(() => this.delete(removal));
    await this.save();
  }

  /** The next save includes it. */
  add(removal: Removal): void {
    this.removals.add(removal);
  }

  delete(removal: Removal): Promise<void> {
    this.removals.delete(removal);
    return this.save();
  }

  knows(marker: string): boolean {
    return this.known.has(marker);
  }

  /** Removes another's marker once it is `obeyed`: each of its removals is then in the ledger, or added here. */
  async replace(marker: string, obeyed: Promise<unknown>): Promise<void> {
    this.known.add(marker);
    await obeyed;
    this.outdated.add(marker);
    await this.save();
  }

  /** Never rejects. Calls that come during one save share the next. */
  save(): Promise<void> {
    return (this.nextSave ??= this.queue.take(async () => {
      this.nextSave = undefined;
      this.saveFailed = false;
      await this.rewriteFolder().catch((error: unknown) => {
        this.saveFailed = true;
        this.report(error);
      });
    }));
  }

  problems(): Problem[] {
    if (this.removals.size === 0) return [];
    const hint = this.ledger.fault
      ? 'It is recorded once the ledger takes records again.'
      : 'Check that the store’s disk has space and can be written to.';
    if ([...this.removals].every((removal) => this.saved.has(removal)))
      return [
        { code: 'removal_unrecorded', message: `${notRecorded} A marker keeps it across a restart.`, hint },
      ];
    return [
      {
        code: 'removal_in_memory',
        message: `${notRecorded} No marker holds it either, so it is lost if the broker exits.`,
        hint: `Keep the broker running. ${hint}`,
      },
    ];
  }

  private async rewriteFolder(): Promise<void> {
    const { folder } = this;
    const [removals, outdated] = [[...this.removals], [...this.outdated]];
    if (removals.length > 0) {
      const name = newName('.marker');
      this.known.add(name);
      this.outdated.add(name);
      await folder.write([...new Map(removals.map((each) => [JSON.stringify(each), each])).values()], name);
    }
    this.saved = new Set(removals);
    for (const name of outdated) {
      await folder.recycle(name);
      this.outdated.delete(name);
      this.known.delete(name);
    }
    if (removals.length === 0) await folder.makeSpares();
  }
}

/** Undefined unless the event takes access away in a way that the next start could not work out for itself. */
function removalOf(event: Event): Removal | undefined {
  const brief = (reason: string | undefined) => reason?.trim().slice(0, longestReason) || undefined;
  switch (event.kind) {
    case 'stop_engaged':
      return { kind: 'stop', run: event.run, reason: brief(event.reason) ?? 'No reason was given.' };
    case 'task_closed':
      return { kind: 'task', task: event.task, reason: brief(event.reason) };
    case 'token_ended':
      return event.source === 'revoked' ? { kind: 'token', token: event.token } : undefined;
    case 'grant_ended':
      return ['revoked', 'finished', 'task_closed'].includes(event.source)
        ? { kind: 'grant', grant: event.grant, reason: brief(event.reason) }
        : undefined;
    default:
      return undefined;
  }
}
