import type { Context } from '../../core/state';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { unavailable } from '../../store/unavailable';
import { CurfewError, isCurfewError } from '../../protocol/errors';
import type { Problem } from '../../protocol/problem';
import { isSetupChange, Marker, type Removal, type SetupChange } from '../../protocol/removal';
import { redact } from '../../core/rules';
import type { MarkerFolder } from '../../sdk/markers';
import { unknownPerson } from '../../fronts/rpc/client-session';
import { notRecorded, type UnrecordedRemovals } from './unrecorded-removals';

/** Anyone who can write to the store can write a marker, so it proves no author. */
const author = { by: unknownPerson, via: 'marker' };

interface MarkerParts extends Pick<BrokerParts, 'endings' | 'inFlight' | 'targets' | 'ws' | 'changes'> {
  folder: MarkerFolder;
  unrecorded: UnrecordedRemovals;
}

/** Obeys the markers in the store: those of other processes, and of earlier brokers. */
export class Markers {
  /** The changes to the set-up that are not in force yet, and whether each is being tried now. */
  private readonly unmade = new Map<SetupChange, { isTrying: boolean }>();
  private unreadable: CurfewError | undefined;
  private obeying: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: Context,
    private readonly parts: MarkerParts,
  ) {}

  /** Puts each new marker in force before it returns, unless `failure` then says otherwise. */
  obeyNew(): void {
    const { folder, unrecorded } = this.parts;
    for (const [change, { isTrying }] of this.unmade) if (!isTrying) void this.tryChange(change);
    try {
      for (const name of folder.list()) {
        if (unrecorded.knows(name)) continue;
        const removals = removalsIn(folder.read(name));
        const obeyed = Promise.all(removals.map((removal) => this.obey(removal).catch(this.context.report)));
        this.obeying = Promise.all([this.obeying, unrecorded.replace(name, obeyed)]);
      }
      this.unreadable = undefined;
    } catch (error) {
      this.unreadable = unavailable(error);
    }
  }

  /** Why a marker may not be in force after the last `obeyNew`. No call may leave then. */
  failure(): CurfewError | undefined {
    if (this.unreadable || this.unmade.size === 0) return this.unreadable;
    return new CurfewError('ledger_unavailable', notRecorded, 'Try again, or see: curfew broker status');
  }

  /** Resolves once the folder is as up to date as the disk allows. */
  async flush(): Promise<void> {
    await this.obeying;
    await this.parts.unrecorded.save();
  }

  problems(): Problem[] {
    const problems = this.parts.unrecorded.problems();
    if (!this.unreadable) return problems;
    const message = `The store’s markers folder cannot be read, so no call can leave. ${this.unreadable.message}`;
    const hint = 'Let the broker’s account read that folder and its files. Delete none of them.';
    return [{ code: 'removal_unrecorded', message, hint }, ...problems];
  }

  /** Resolves once the removal is in the ledger, or among the unrecorded. */
  private async obey(removal: Removal): Promise<unknown> {
    if (isSetupChange(removal)) return this.tryChange(removal);
    const { state, ledger } = this.context;
    const { endings, inFlight, unrecorded } = this.parts;
    // A ledger with a fault may not know all that the removal reaches, so the next broker gets it too.
    if (ledger.fault) unrecorded.add(removal);
    const reason = removal.reason && redact(removal.reason);
    const end = { source: 'revoked', ...author, reason } as const;
    switch (removal.kind) {
      case 'grant':
        // One that has left memory has ended, and that is recorded.
        if (!state.grants.get(removal.grant) && state.grantIndex.get(removal.grant)) return;
        return endings.end([state.grants.require(removal.grant)], end);
      case 'run':
        return endings.end(
          state.grants.open().filter(({ run }) => run === removal.run),
          end,
        );
      case 'task':
        return endings.endBy({ kind: 'task_closed', task: removal.task, ...author, reason });
      case 'token':
        return Promise.all(
          state.tokens.named(removal.token).map(({ token }) => endings.revokeToken(token, author)),
        );
      case 'stop': {
        const { run } = removal;
        if (state.stops.isRecorded(run)) return;
        if (run !== undefined) state.runs.requireSummary(run);
        const ending = endings.endBy({ kind: 'stop_engaged', run, ...author, reason: reason ?? '' });
        void inFlight.cancel(run);
        return ending;
      }
    }
  }

  /** Never rejects. A change that the ledger cannot take now is kept, and one that names nothing is dropped. */
  private async tryChange(change: SetupChange): Promise<void> {
    this.parts.unrecorded.add(change);
    this.unmade.set(change, { isTrying: true });
    try {
      await this.makeChange(change);
    } catch (error) {
      if (this.context.ledger.fault || !isCurfewError(error) || error.reason === 'ledger_unavailable') {
        this.unmade.set(change, { isTrying: false });
        return;
      }
      this.context.report(error);
    }
    this.unmade.delete(change);
    await this.parts.unrecorded.delete(change);
  }

  private makeChange(change: SetupChange): Promise<unknown> {
    const { targets, ws, changes } = this.parts;
    switch (change.kind) {
      case 'target':
        return targets.remove(author.by, change.target);
      case 'credential':
        return targets.removeCredential(author.by, { name: change.target, subject: change.subject });
      case 'never':
        return targets.mark(author.by, { name: change.target, as: 'never', action: change.action });
      case 'ws':
        return changes.take(() => ws.turnOff(author.by));
    }
  }
}

function removalsIn(json: string): Removal[] {
  try {
    return Marker.parse(JSON.parse(json)).removals;
  } catch {
    // It may have been meant to take anything away.
    return [{ kind: 'stop', reason: 'A marker in the store was empty, or could not be read.' }];
  }
}
