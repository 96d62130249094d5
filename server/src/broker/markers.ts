import type { InFlightCalls } from '../core/gate/in-flight';
import type { TargetSetup } from '../core/targets/setup';
import type { Endings } from '../core/grants/endings';
import type { Context } from '../core/state';
import type { FullLedger } from '../store/ledger';
import { unavailable } from '../store/unavailable';
import { SerialQueue } from '../platform/queues';
import { CurfewError, isCurfewError } from '../protocol/errors';
import type { Event } from '../protocol/events';
import type { Problem } from '../protocol/problem';
import { isSetupChange, Marker, type Removal, type SetupChange } from '../protocol/removal';
import { redact } from '../core/rules';
import { type MarkerFolder, newName } from '../sdk/markers';
import { unknownPerson } from '../fronts/rpc/client-session';
import type { WebSocketSwitch } from '../fronts/rpc/web-socket';

/** Anyone who can write to the store can write a marker, so it proves no author. */
const author = { by: unknownPerson, via: 'marker' };
const longestReason = 200;
const notRecorded = 'Access was taken away, and the ledger has not recorded that yet.';

interface MarkerParts {
  endings: Endings;
  inFlight: InFlightCalls;
  targets: TargetSetup;
  ws: WebSocketSwitch;
  changes: SerialQueue;
  folder: MarkerFolder;
}

/** Obeys the markers that others leave, and keeps one for the removals that the ledger could not record. */
export class Markers {
  private readonly unrecorded = new Set<Removal>();
  /** The changes among them that are not in force yet, and whether each is being tried now. */
  private readonly unmade = new Map<SetupChange, { isTrying: boolean }>();
  /** Those that this broker's marker holds. */
  private saved = new Set<Removal>();
  /** The markers that were read or written here, and those of them that the next save replaces. */
  private readonly known = new Set<string>();
  private readonly outdated = new Set<string>();
  private readonly queue = new SerialQueue();
  private nextSave: Promise<void> | undefined;
  private saveFailed = false;
  private unreadable: CurfewError | undefined;
  private obeying: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: Context & { ledger: FullLedger },
    private readonly parts: MarkerParts,
  ) {
    context.ledger.subscribe(() => void (this.saveFailed && this.save()));
  }

  /** For the recorder: if `event` takes access away, a marker stands for it until it is `written`. */
  keepUnwritten(event: Event, written: Promise<void>): Promise<void> {
    return this.keep(removalOf(event), written);
  }

  /** Puts each new marker in force before it returns. After an error one may not be, so no call may leave. */
  obeyNew(): CurfewError | undefined {
    const { folder } = this.parts;
    for (const [change, { isTrying }] of this.unmade) if (!isTrying) void this.tryChange(change);
    try {
      for (const name of folder.list().filter((name) => !this.known.has(name))) {
        const removals = removalsIn(folder.read(name));
        this.known.add(name);
        const obeyed = Promise.all(removals.map((removal) => this.obey(removal).catch(this.context.report)));
        const replaced = obeyed.then(() => (this.outdated.add(name), this.save()));
        this.obeying = Promise.all([this.obeying, replaced]);
      }
      this.unreadable = undefined;
    } catch (error) {
      return (this.unreadable = unavailable(error));
    }
    if (this.unmade.size === 0) return undefined;
    return new CurfewError('ledger_unavailable', notRecorded, 'Try again, or see: curfew broker status');
  }

  /** Resolves once the folder is as up to date as the disk allows. */
  async flush(): Promise<void> {
    await this.obeying;
    await this.save();
  }

  problems(): Problem[] {
    if (this.unreadable) {
      const message = `The store’s markers folder cannot be read, so no call can leave. ${this.unreadable.message}`;
      const hint = 'Let the broker’s account read that folder and its files. Delete none of them.';
      return [{ code: 'removal_unrecorded', message, hint }, ...this.unrecordedProblems()];
    }
    return this.unrecordedProblems();
  }

  private unrecordedProblems(): Problem[] {
    if (this.unrecorded.size === 0) return [];
    const hint = this.context.ledger.fault
      ? 'It is recorded once the ledger takes records again.'
      : 'Check that the store’s disk has space and can be written to.';
    if ([...this.unrecorded].every((removal) => this.saved.has(removal)))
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

  /** Resolves once the removal is in the ledger, or among the unrecorded. */
  private async obey(removal: Removal): Promise<unknown> {
    if (isSetupChange(removal)) return this.tryChange(removal);
    const { state, ledger } = this.context;
    const { endings, inFlight } = this.parts;
    // A ledger with a fault may not know all that the removal reaches, so the next broker gets it too.
    if (ledger.fault) this.unrecorded.add(removal);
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
    this.unrecorded.add(change);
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
    this.unrecorded.delete(change);
    await this.save();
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

  private async keep(removal: Removal | undefined, written: Promise<void>): Promise<void> {
    if (!removal) return;
    this.unrecorded.add(removal);
    void written.then(() => (this.unrecorded.delete(removal), this.save()));
    await this.save();
  }

  /** Never rejects. Calls that come during one save share the next. */
  private save(): Promise<void> {
    return (this.nextSave ??= this.queue.take(async () => {
      this.nextSave = undefined;
      this.saveFailed = false;
      await this.replaceMarkers().catch((error: unknown) => {
        this.saveFailed = true;
        this.context.report(error);
      });
    }));
  }

  private async replaceMarkers(): Promise<void> {
    const { folder } = this.parts;
    const [removals, outdated] = [[...this.unrecorded], [...this.outdated]];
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

function removalsIn(json: string): Removal[] {
  try {
    return Marker.parse(JSON.parse(json)).removals;
  } catch {
    // It may have been meant to take anything away.
    return [{ kind: 'stop', reason: 'A marker in the store was empty, or could not be read.' }];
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
