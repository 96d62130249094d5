import type { State } from '../../core/state';
import type { FullLedger } from '../../store/ledger';
import type { Clock } from '../../platform/clock';
import type { ApproverView } from '../../protocol/approver';
import type { Notifications } from '../../protocol/methods';

interface WatchingClient {
  /** Undefined once its key has been removed. */
  readonly key: ApproverView | undefined;
  notify(name: string, params: unknown): void;
}

const gatherMs = 100;

/** The connections that asked to hear of changes. */
export class Watchers {
  readonly all = new Set<WatchingClient>();
  private due = false;
  private recordsTold = 0;

  constructor(private readonly context: { state: State; ledger: FullLedger; clock: Clock }) {
    context.ledger.subscribe(() => this.changed());
    context.state.grants.events.on('changed', () => this.changed());
  }

  /** Every record and every end counts as a change already. Call this for the others. */
  changed(): void {
    if (this.due || this.all.size === 0) return;
    this.due = true;
    this.context.clock.after(gatherMs, () => {
      this.due = false;
      this.tell('overview/changed', {});
      const records = this.context.ledger.size;
      if (records !== this.recordsTold) this.tell('log/grew', { records });
      this.recordsTold = records;
    });
  }

  tell<N extends keyof Notifications>(name: N, params: Notifications[N]): void {
    for (const watcher of this.all) {
      const { key } = watcher;
      if (key && (name !== 'log/grew' || key.duties.includes('audit'))) watcher.notify(name, params);
    }
  }
}
