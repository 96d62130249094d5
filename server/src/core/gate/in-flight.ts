/** The calls that are on their way or whose output is kept, and what a grant's end does to them. */
import { CallOutput } from '../../output/call-output';
import type { CallResult } from '../../protocol/call';
import { limits } from '../../protocol/limits';
import { formatDuration } from '../../words/time';
import type { Grant } from '../grants/grant';
import { endedRefusal } from '../grants/refusals';
import { policyOf, scopeOf } from '../grants/scope';
import { decideByPolicy } from '../rules';
import { bytesHeld, type KeptStreams } from '../output';
import type { Sent } from '../sender';
import type { Context } from '../state';
import type { Approved, Call } from './call';
import { decideOutside } from './outside';

export interface Finished {
  result: Omit<CallResult, 'call' | 'truncated'>;
  streams?: KeptStreams;
  /** The call whose result stands for this one's: it follows a redirect, or is identical and came first. */
  next?: InFlightCall;
}

type Stage =
  /** `queued`: it came before its grant's end, and had to wait for the ledger. `refused`: only its record is to come. */
  | { name: 'arrived' | 'queued' | 'held' | 'answered' | 'refused'; approved?: undefined }
  | { name: 'approved' | 'sent'; approved: Approved };

/** How far a call has got. The gate moves it on, and decides nothing from it. */
export class InFlightCall {
  stage: Stage = { name: 'arrived' };
  /** The grant whose end governs it: its own, or a successor that covers it. */
  under: Grant | undefined;
  /** The grant that it was made under. */
  readonly first: Grant | undefined;
  readonly output = new CallOutput();
  readonly cancel = new AbortController();
  /** Resolves when it is approved, is shown to a person, or has finished. */
  readonly takenUp: Promise<void>;
  readonly done: Promise<Finished>;
  readonly finish: (finished: Finished) => void;
  private resolveTakenUp: (() => void) | undefined;

  /** `onFinish` is told whether the call had been taken up before. */
  constructor(
    readonly call: Call,
    onFinish: (finished: Finished, wasTakenUp: boolean) => void,
  ) {
    let resolveDone: (finished: Finished) => void;
    this.under = this.first = call.grant;
    this.takenUp = new Promise((resolve) => (this.resolveTakenUp = resolve));
    this.done = new Promise((resolve) => (resolveDone = resolve));
    this.finish = (finished) => {
      onFinish(finished, !this.resolveTakenUp);
      resolveDone(finished);
      this.takeUp();
    };
  }

  moveTo(stage: Stage): void {
    this.stage = stage;
    if (stage.approved) this.takeUp();
  }

  takeUp(): void {
    this.resolveTakenUp?.();
    this.resolveTakenUp = undefined;
  }
}

export class InFlightCalls {
  private readonly running = new Map<string, InFlightCall>();
  /** Finished calls, oldest first, with the memory that each holds. */
  private readonly kept = new Map<string, { progress: InFlightCall; bytes: number }>();
  private keptBytes = 0;

  constructor(private readonly context: Context) {
    // First, so that a waiting call has moved to a wider grant before anything else sees its own as ended.
    context.state.grants.events.prependListener('ended', (grant) => this.onEnd(grant));
  }

  get(id: string): InFlightCall | undefined {
    return this.running.get(id) ?? this.kept.get(id)?.progress;
  }

  add(call: Call): InFlightCall {
    const progress = new InFlightCall(call, (finished, wasTakenUp) => {
      this.running.delete(call.id);
      if (wasTakenUp && !progress.under?.end) this.keep(progress, finished);
    });
    this.running.set(call.id, progress);
    return progress;
  }

  /** Resolves when the calls made under the grant so far have their outcomes on disk. */
  async settled(grant: Grant): Promise<void> {
    const calls = [...this.running.values()].filter(({ call }) => call.grant === grant);
    await Promise.all(calls.map(({ done }) => done));
  }

  /** Resolves when each call that is on its way now has finished, or waits for a person. */
  async idle(): Promise<void> {
    await Promise.all([...this.running.values()].map(finishedOrHeld));
  }

  /** Cancels the calls of one run, or of all, with no grace. Those that wait for a person are left. */
  async cancel(run?: string): Promise<void> {
    const calls = [...this.running.values()].filter(
      ({ call, stage }) => stage.name !== 'held' && (run === undefined || run === call.caller.run.run),
    );
    for (const { cancel } of calls) cancel.abort();
    await Promise.all(calls.map(finishedOrHeld));
  }

  private onEnd(grant: Grant): void {
    for (const progress of this.running.values()) {
      const { under, stage, cancel, done } = progress;
      if (under !== grant || this.handOver(progress, stage.name)) continue;
      if (stage.name !== 'sent' || stage.approved.onEnd !== 'finish') cancel.abort();
      else void done.then(this.context.clock.after(limits.finishGraceMs, () => cancel.abort()));
    }
    for (const [id, { progress }] of this.kept)
      if (progress.under === grant && !this.handOver(progress, 'finished')) this.drop(id);
  }

  /** Passes the call to the grant that superseded its own, if that one covers it. */
  private handOver(progress: InFlightCall, at: Stage['name'] | 'finished'): boolean {
    const { call, under } = progress;
    const successor = this.context.state.grants.get(under?.supersededBy ?? '');
    if (!successor || successor.end || successor.run !== call.caller.run.run) return false;
    const isWidened = successor.terms.widened_for !== undefined;
    // A call that waits for a person goes on waiting, and is then checked and recorded under the wider grant.
    if (isWidened && (at === 'held' || at === 'answered')) call.grant = successor;
    else if (at !== 'sent' && at !== 'finished') return false;
    else if (!isWidened && !this.covers(successor, progress)) return false;
    progress.under = successor;
    return true;
  }

  private covers(grant: Grant, { call: { parsed, outside }, stage }: InFlightCall): boolean {
    const { state } = this.context;
    if (!parsed) return false;
    const { verdict } = outside
      ? decideOutside(policyOf(grant, state), parsed, state.registry)
      : decideByPolicy(scopeOf(grant.terms, state.registry), parsed);
    return verdict === 'allow' || (verdict === 'ask' && stage.approved?.approver !== undefined);
  }

  private keep(progress: InFlightCall, { streams = {} }: Finished): void {
    const bytes = bytesHeld(streams) + (progress.call.parsed?.input?.start.length ?? 0);
    this.kept.set(progress.call.id, { progress, bytes });
    this.keptBytes += bytes;
    for (const id of this.kept.keys()) {
      if (this.keptBytes <= limits.outputBytesInAll && this.kept.size <= limits.outputsKept) break;
      this.drop(id);
    }
  }

  private drop(id: string): void {
    this.keptBytes -= this.kept.get(id)?.bytes ?? 0;
    this.kept.delete(id);
  }
}

async function finishedOrHeld(progress: InFlightCall): Promise<void> {
  await progress.takenUp;
  if (progress.stage.name !== 'held') await progress.done;
}

/** What the caller is told of a call that was sent. If its grant's end cut it short, that is said too. */
export function resultOf(progress: InFlightCall, sent: Sent): Finished['result'] {
  const { cancel, under, stage } = progress;
  const { outcome, status, headers, exitCode, signal, remote, error } = sent;
  const interrupted = cancel.signal.aborted && outcome !== 'ok' && outcome !== 'remote_error';
  return {
    outcome,
    status,
    headers,
    exit_code: exitCode,
    signal,
    remote,
    error: error?.message,
    error_class: error?.class,
    hint: error?.hint ?? (error?.class === 'timeout' ? timeoutHint(stage.approved) : widenedHint(progress)),
    ...(interrupted && under && endedRefusal(under)),
  };
}

function widenedHint({ first, under }: InFlightCall): string | undefined {
  if (!first || under === first || !under?.terms.widened_for || under.end) return undefined;
  return `A person added rules to your grant. ${under.id} has replaced ${first.id}, with the same end. Use it from now on.`;
}

function timeoutHint(approved: Approved | undefined): string | undefined {
  if (!approved) return undefined;
  const had = `The limit was ${formatDuration(approved.timeoutMs)}. Ask for less`;
  return approved.timeoutMs < limits.longestCallMs
    ? `${had}, or for a longer timeout, up to ${formatDuration(limits.longestCallMs)}. On the command line, that is --timeout.`
    : `${had}.`;
}
