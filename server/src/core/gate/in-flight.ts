import type { Grant } from '../grants/grant';
import { scopeOf } from '../grants/scope';
import type { Context } from '../state';
import { limits } from '../../protocol/limits';
import { decideByPolicy } from '../rules';
import type { Call, Finished } from './call';
import { bytesHeld } from '../../output/kept';

/** The calls that are under way or whose output is kept, and what a grant's end does to them. */
export class InFlightCalls {
  private readonly running = new Map<string, Call>();
  /** Oldest first. */
  private readonly kept = new Map<string, { call: Call; bytes: number }>();
  private keptBytes = 0;

  constructor(private readonly context: Context) {
    context.state.grants.events.on('ended', (grant) => this.onEnd(grant));
  }

  get(id: string): Call | undefined {
    return this.running.get(id) ?? this.kept.get(id)?.call;
  }

  add(call: Call): void {
    if (this.running.has(call.id)) return;
    this.running.set(call.id, call);
    void call.done.then((finished) => {
      this.running.delete(call.id);
      if (call.begun && !call.under?.end) this.keep(call, finished);
    });
  }

  /** Resolves when the calls made under the grant so far have their outcomes on disk. */
  async settled(grant: Grant): Promise<void> {
    await Promise.all(
      [...this.running.values()].filter((call) => call.grant === grant).map((call) => call.done),
    );
  }

  /** Resolves when the calls that are running now have settled. */
  async idle(): Promise<void> {
    await Promise.all(this.underWay().map((call) => call.done));
  }

  /** Cancels the running calls of one run, or of all, with no grace. Resolves when they have settled. */
  async cancel(run?: string): Promise<void> {
    const calls = this.underWay().filter(({ caller }) => (run ?? caller.run.run) === caller.run.run);
    for (const call of calls) call.cancel.abort();
    await Promise.all(calls.map((call) => call.done));
  }

  private underWay(): Call[] {
    return [...this.running.values()].filter(({ held }) => !held);
  }

  private onEnd(grant: Grant): void {
    for (const call of this.running.values()) {
      if (call.under !== grant || (call.sent && this.handOver(call))) continue;
      if (call.sent !== 'finish') call.cancel.abort();
      else void call.done.then(this.context.clock.after(limits.finishGraceMs, () => call.cancel.abort()));
    }
    for (const [id, { call }] of this.kept) if (call.under === grant && !this.handOver(call)) this.drop(id);
  }

  /** Passes the call to the grant that superseded its own, if that one covers it. */
  private handOver(call: Call): boolean {
    const { grants, registry } = this.context.state;
    const successor = grants.get(call.under?.supersededBy ?? '');
    const parsed = call.attempt.call;
    if (!successor || successor.end || successor.run !== call.caller.run.run || !parsed) return false;
    const { verdict } = decideByPolicy(scopeOf(successor.terms, registry), parsed);
    if (verdict === 'refuse' || (verdict === 'ask' && call.approver === undefined)) return false;
    call.under = successor;
    return true;
  }

  private keep(call: Call, { streams = {} }: Finished): void {
    const bytes = bytesHeld(streams) + call.inputBytes;
    this.kept.set(call.id, { call, bytes });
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
