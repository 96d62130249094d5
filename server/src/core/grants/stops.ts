import { erasedBy, type Entry, type Projection } from '../../store/ledger';
import { eventOf } from '../recorder';
import { CurfewError } from '../../protocol/errors';
import type { Event } from '../../protocol/events';
import type { StopView } from '../../protocol/methods/broker';

/** The emergency stops in force, and the tasks that have been closed. */
export class Stops implements Projection {
  readonly name = 'stops/3';
  readonly takes = ['stop_engaged', 'stop_lifted', 'task_closed'] as const;
  readonly forgetsErased = true;
  private stops: StopView[] = [];
  /** Those that are in force in memory alone. */
  private readonly unrecorded = new WeakSet<StopView>();
  /** In lower case, each with the record of its latest closing. */
  private closedTasks = new Map<string, number>();

  list(): StopView[] {
    return this.stops;
  }

  /** The stop that applies to a run: its own, or one for everything. */
  over(run: string): StopView | undefined {
    return this.stops.find((stop) => (stop.run ?? run) === run);
  }

  /** Whether the ledger has a stop in force for just this run, or with none named, for everything. */
  isRecorded(run: string | undefined): boolean {
    return this.stops.some((stop) => stop.run === run && !this.unrecorded.has(stop));
  }

  /** The refusal for a run that is stopped. */
  refusal(run: string): CurfewError | undefined {
    const stop = this.over(run);
    return (
      stop &&
      new CurfewError(
        'stopped',
        `An emergency stop is in force: ${stop.reason}`,
        'Stop work, and tell the person. Only an approver can lift it, with: curfew resume',
      )
    );
  }

  wasClosed(task: string): boolean {
    return this.closedTasks.has(task.toLowerCase());
  }

  /** Takes effect at once; the caller records it. */
  engage({ run, by, reason }: Event<'stop_engaged'>, at: string): StopView {
    let stop = this.stops.find((other) => other.run === run);
    if (!stop) {
      stop = { run, by, reason, at };
      this.stops.push(stop);
      this.unrecorded.add(stop);
    }
    return stop;
  }

  apply(entry: Entry): void {
    const gone = erasedBy(entry, 'grant');
    if (gone) for (const [task, seq] of this.closedTasks) if (gone(seq)) this.closedTasks.delete(task);
    const event = eventOf(entry, this.takes);
    if (event.kind === 'stop_engaged') this.unrecorded.delete(this.engage(event, entry.time));
    else if (event.kind === 'stop_lifted')
      // A stop that is not yet recorded came after this lifting.
      this.stops = this.stops.filter(
        (stop) => (event.run ?? stop.run) !== stop.run || this.unrecorded.has(stop),
      );
    else if (event.kind === 'task_closed') this.closedTasks.set(event.task.toLowerCase(), entry.seq);
  }

  save() {
    return { stops: this.stops, closedTasks: [...this.closedTasks] };
  }

  load(saved: ReturnType<Stops['save']>): void {
    this.stops = saved.stops;
    this.closedTasks = new Map(saved.closedTasks);
  }
}
