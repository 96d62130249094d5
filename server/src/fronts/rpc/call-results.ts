import { timeLeft } from '../../core/grants/deadline';
import type { Endings } from '../../core/grants/endings';
import { isOwn } from '../../core/grants/grant';
import { endedRefusal, type Refusal } from '../../core/grants/refusals';
import { RepeatLimit } from '../../platform/rate-limit';
import type { Context } from '../../core/state';
import type { Caller } from '../../core/identity/caller';
import { eventOf } from '../../core/recorder';
import { within } from '../../platform/wait';
import type { CallResult, OutputOptions } from '../../protocol/call';
import { CurfewError, invalid } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Params, Result } from '../../protocol/methods';
import type { InFlightCall, InFlightCalls } from '../../core/gate/in-flight';
import { present } from '../../output/present';
import { readOutput } from '../../output/read';
import { CallStreams } from './call-streams';
import type { ClientSession } from './client-session';
import { findGrant } from '../../core/grants/lookup';

export interface Waiting extends OutputOptions {
  wait_ms?: number;
  wait_for_approval?: boolean;
}

/** The request that waits. */
interface Waiter {
  session: ClientSession;
  signal: AbortSignal;
}

/** Hands results and output to the run that made the call, and to no other. */
export class Results {
  readonly streams = new CallStreams();
  private readonly repeats: RepeatLimit;

  constructor(
    private readonly context: Context,
    private readonly inFlight: InFlightCalls,
    private readonly endings: Endings,
  ) {
    this.repeats = new RepeatLimit(context.clock);
  }

  async wait(first: InFlightCall, waiting: Waiting, { session, signal }: Waiter): Promise<CallResult> {
    const { clock } = this.context;
    const until = waiting.wait_ms === undefined ? undefined : clock.uptime() + waiting.wait_ms;
    const streams = waiting.stream && waiting.max_bytes === undefined;
    for (let progress = first; ;) {
      const { call, stage, done } = progress;
      const ms =
        until === undefined || stage.name === 'refused' ? undefined : Math.max(0, until - clock.uptime());
      if (stage.name === 'held' && waiting.wait_for_approval === false)
        return { ...pending(progress), grant: chosenGrant(first, progress) };
      const wait = <T>(work: Promise<T>) => within(clock, work, { ms, signal });
      const finished = await (streams
        ? this.streams.startOrFinish(progress, waiting, session, wait)
        : wait(done));
      const grant = chosenGrant(first, progress);
      if (!finished) return { ...pending(progress), grant };
      if ('outcome' in finished) return { ...finished, grant };
      if (finished.next) {
        progress = finished.next;
        continue;
      }
      // A refusal is on disk already; only its answer waits.
      const { run } = call.caller;
      if (finished.result.outcome === 'denied' && !call.probe)
        await this.repeats.wait(run, this.context.state.runs.refusalsOf(run));
      return {
        call: call.id,
        grant,
        ...present(finished.result, finished.streams ?? {}, waiting),
        ends_at: this.endIfNear(progress),
      };
    }
  }

  /** Once a call's output has gone, with its grant or a restart, the ledger still has its outcome. */
  async find(caller: Caller, id: string, waiting: Waiting, waiter: Waiter): Promise<CallResult> {
    const progress = this.own(caller, id);
    if (progress) return this.wait(progress, waiting, waiter);
    for await (const entry of this.context.ledger.read({ call: id, newestFirst: true })) {
      const event = eventOf(entry);
      if (event.kind !== 'call_result' && event.kind !== 'call_refused') continue;
      checkOwner(caller, event.run, event.subject);
      const result = { call: id, outcome: event.outcome, truncated: false };
      if (event.kind === 'call_result') {
        const { status, exit_code, error_class, remote } = event;
        const truncated = Boolean(event.body ?? event.stdout ?? event.stderr);
        const hint = 'Its output is no longer kept.';
        const end = event.outcome === 'cancelled' ? await this.endOf(event.grant, caller) : undefined;
        const wasCutByEnd = end?.ended_at !== undefined && end.ended_at <= entry.time;
        return {
          ...result,
          status,
          exit_code,
          error_class,
          remote,
          truncated,
          hint,
          ...(wasCutByEnd && end),
        };
      }
      return {
        ...result,
        reason: event.reason,
        hint: entry.diagnostic?.error as string | undefined,
        ...(event.reason === 'grant_ended' && (await this.endOf(event.grant, caller))),
      };
    }
    throw new CurfewError(
      'not_found',
      'There is no such grant or call.',
      'Give the id that a request or a call returned.',
    );
  }

  async read(caller: Caller, request: Params<'output/read'>): Promise<Result<'output/read'>> {
    const progress = this.own(caller, request.call);
    const finished = progress && (await Promise.race([progress.done, Promise.resolve(undefined)]));
    // After its grant's end a call is being stopped or is finishing, and only its result says which.
    const soFar = progress && !finished && !progress.under?.end && progress.output.soFar();
    if (soFar && Object.keys(soFar).length > 0) return readOutput(soFar, request, true);
    if (progress && !finished) {
      const why = progress.under?.end ? "The call's grant has ended." : 'The call has no output to read yet.';
      throw invalid(why, `Wait for ${request.call}.`);
    }
    if (!finished?.streams) {
      throw new CurfewError(
        'not_found',
        'No output is kept for that call.',
        'Output goes when its grant ends, or to make room for newer.',
      );
    }
    return readOutput(finished.streams, request);
  }

  /** Waits for more of a streaming call's output. */
  async next(
    caller: Caller,
    { call, offset, raw }: Params<'output/next'>,
    { session, signal }: Waiter,
  ): Promise<Result<'output/next'>> {
    for (let hasWaited = false; ; hasWaited = true) {
      const stream = this.streams.get(call, session);
      const { progress, reader } = stream;
      checkOwner(caller, progress.call.caller.run.run, progress.call.caller.subject);
      if (offset !== reader.offset)
        throw invalid(
          `The output has been read up to byte ${reader.offset}.`,
          'Ask once at a time, from there.',
        );
      if (progress.under) this.endings.endIfDue(progress.under);
      const answer = hasWaited ? stream.take(raw) : undefined;
      if (answer?.result) {
        this.streams.close(call, session);
        return {
          ...answer,
          result: { ...answer.result, grant: chosenGrant(progress), ends_at: this.endIfNear(progress) },
        };
      }
      if (answer && answer.parts.length > 0) return answer;
      await within(this.context.clock, stream.due(), { signal });
      signal.throwIfAborted();
    }
  }

  private async endOf(id: string, caller: Caller): Promise<Refusal | undefined> {
    const grant = await findGrant(this.context, id);
    return grant && isOwn(grant, caller) ? endedRefusal(grant) : undefined;
  }

  private own(caller: Caller, id: string): InFlightCall | undefined {
    const under = this.inFlight.get(id)?.under;
    if (under) this.endings.endIfDue(under);
    const progress = this.inFlight.get(id);
    if (progress) checkOwner(caller, progress.call.caller.run.run, progress.call.caller.subject);
    return progress;
  }

  private endIfNear({ under, call: { caller } }: InFlightCall): string | undefined {
    const ends = under && !under.end && isOwn(under, caller) ? under.approval?.ends : undefined;
    return ends && timeLeft(ends, this.context.clock) <= limits.endWarningMs ? ends.at : undefined;
  }
}

/** The caller is told the grant only if the gate chose it, or if the call has moved to a wider one. */
function chosenGrant(first: InFlightCall, { call: { grant } } = first): string | undefined {
  return grant?.id === first.call.given.grant ? undefined : grant?.id;
}

function checkOwner(caller: Caller, run: string, subject: string): void {
  if (caller.run.run !== run || caller.subject !== subject) {
    throw new CurfewError(
      'wrong_run',
      'That call was made by another run.',
      'Only the process that made a call can read its result.',
    );
  }
}

function pending({ call: { id }, stage }: InFlightCall): CallResult {
  const held = stage.name === 'held';
  const hint = held
    ? `A person has to approve this call. Wait for ${id}; do not send it again.`
    : `It is still running. Wait for ${id}, or read its output so far.`;
  return { call: id, outcome: 'pending', waiting_for: held ? 'approval' : 'result', hint, truncated: false };
}
