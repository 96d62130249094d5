import { isoTime } from '../../platform/clock';
import { ConcurrencyLimit } from '../../platform/queues';
import { pause } from '../../platform/wait';
import type { Closure, Proof, Transport } from '../../protocol/closure';
import { isCurfewError } from '../../protocol/errors';
import { decideByPolicy, requestFor, sampleCall } from '../rules';
import { about, type End, type Grant } from './grant';
import { historyOf, type Success } from './history';
import { type Scope, scopeOf } from './scope';
import type { Context } from '../state';
import { requireRun } from './lookup';
import type { ChannelName } from '../../protocol/channel';

export interface Probe {
  channel: ChannelName;
  /** For `call/CHANNEL`. */
  params: object;
  /** If the WebSocket listener is off, the local socket is used in its place. */
  transport: Transport;
}

/** What a closure needs of the gate and the listener. */
export interface Boundary {
  /** Resolves when the grant's calls have settled and all that was kept for it has gone. */
  drain(grant: Grant): Promise<{ kind: string; lapsesAt?: number; serial?: string }[]>;
  /** Sends the action as an agent would, with the channel disarmed. Rejects if the gate never answered. */
  probe(grant: Grant, probe: Probe): Promise<Pick<Proof, 'call' | 'reason' | 'transport'>>;
}

const retryMs = 2000;
/** A closure is for good, so a probe that gets no answer is sent this many times before it counts as failed. */
const probeTries = 3;
/** A stop ends every grant at once, and each closure reads a history and opens a connection. */
const drawnAtOnce = 8;

/** Writes one closure for each grant that was active and has ended, with the proof that it has. */
export class Closures {
  private readonly writing = new Set<Grant>();
  private readonly drawing = new ConcurrencyLimit(drawnAtOnce);
  private stopped = false;

  constructor(
    private readonly context: Context,
    private readonly boundary: Boundary,
  ) {
    context.state.grants.events.on('changed', (grant) => this.begin(grant));
  }

  /** Makes up the closures that were missed while no broker ran. */
  recover(): void {
    for (const grant of this.context.state.grants.unsettled()) this.begin(grant);
  }

  /** What is unfinished is made up at the next start. */
  close(): void {
    this.stopped = true;
  }

  private begin(grant: Grant): void {
    const { end, endSeq, approval, closure } = grant;
    if (!end || endSeq === undefined || !approval || closure || this.writing.has(grant)) return;
    this.writing.add(grant);
    this.write(grant, end)
      .catch((error: unknown) => {
        if (!this.stopped) this.context.report(error);
      })
      .finally(() => this.writing.delete(grant));
  }

  private async write(grant: Grant, end: End): Promise<void> {
    const { ledger, recorder, clock } = this.context;
    const derived = await this.boundary.drain(grant);
    let tries = 0;
    while (!grant.closure && !this.stopped && !ledger.fault) {
      try {
        const closure = await this.drawing.take(async () =>
          this.isStopped() ? undefined : this.draw(grant, end, derived),
        );
        if (!closure || this.isStopped()) return;
        if (closure.proofs.some(({ reason }) => reason === 'broker_unreachable') && ++tries < probeTries) {
          await pause(clock, retryMs);
          continue;
        }
        const written = recorder.record({ kind: 'grant_closed', ...about(grant), closure });
        if (!closure.verified)
          void recorder.recordEventually({ kind: 'proof_failed', closure_of: grant.id }, { reserved: true });
        await written;
        await ledger.checkpoint();
      } catch (error) {
        if (!isCurfewError(error) || error.reason !== 'ledger_unavailable') throw error;
        await pause(clock, retryMs);
      }
    }
  }

  private isStopped(): boolean {
    return this.stopped;
  }

  private async draw(
    grant: Grant,
    end: End,
    derived: Awaited<ReturnType<Boundary['drain']>>,
  ): Promise<Closure> {
    const { ledger, state } = this.context;
    const scope = scopeOf(grant.terms, state.registry);
    const { successes } = await historyOf(grant, ledger);
    const channels = new Set(
      scope.rules.flatMap((rule) => scope.catalog.target(rule.target)?.endpoint.channel ?? []),
    );
    const { transport } = await requireRun(this.context, grant.run);
    const proofs: Proof[] = [];
    for (const channel of channels as Set<ChannelName>)
      proofs.push(await this.prove(grant, transport, channel, scope, successes));
    // Read again, so that the closure commits to the probes' records too.
    const { counts, inFlight, records } = await historyOf(grant, ledger);
    return {
      ended_at: end.at,
      source: end.source,
      tracker_closed_at: end.tracker_closed_at,
      agent_transport: transport,
      ...counts,
      proofs,
      verified: proofs.length > 0 && proofs.every(({ reason }) => reason === 'grant_ended'),
      in_flight: inFlight,
      derived: derived.map(({ lapsesAt, ...credential }) => ({
        ...credential,
        lapses_at: lapsesAt === undefined ? undefined : isoTime(lapsesAt),
      })),
      records,
      not_proved: notProved(
        inFlight,
        derived.length > 0,
        proofs.some((proof) => proof.call && proof.transport !== transport),
      ),
    };
  }

  private async prove(
    grant: Grant,
    transport: Transport,
    channel: ChannelName,
    scope: Scope,
    successes: Map<string, Success>,
  ): Promise<Proof> {
    const chosen = chooseProbe(grant, channel, scope, successes);
    if (!chosen) return { channel, reason: 'no_covered_action', earlier_success: null };
    const { params, action, facts } = chosen;
    const answer = await this.boundary
      .probe(grant, { channel, params, transport })
      .catch((error: unknown) => {
        if (isCurfewError(error) && error.reason === 'ledger_unavailable') throw error;
        return { reason: 'broker_unreachable', transport };
      });
    const earlier = successes.get(`${action.target} ${facts.submitted}`);
    return {
      channel,
      ...answer,
      target: action.target,
      operation: facts.operation,
      earlier_success: earlier?.call ?? null,
    };
  }
}

/** The first that the rules cover of: the verification actions, reads that succeeded, other successes, and each rule's sample. */
function chooseProbe({ terms }: Grant, channel: ChannelName, scope: Scope, successes: Map<string, Success>) {
  const succeeded = [...successes]
    .sort(([, a], [, b]) => Number(b.read) - Number(a.read))
    .map(([action]) => action);
  const samples = scope.rules.flatMap((rule) => sampleCall(rule, scope.catalog) ?? []);
  for (const text of [...terms.verify, ...succeeded, ...samples]) {
    try {
      const request = requestFor(text, scope.catalog.targets(), scope.catalog.channels);
      if (request.channel.name !== channel) continue;
      const decision = decideByPolicy(scope, request.channel.parseCall(request.params, [request.target]));
      if (decision.verdict !== 'refuse') return { ...decision, params: request.params };
    } catch (error) {
      // Redaction may have left a command that no longer parses.
      if (!isCurfewError(error)) throw error;
    }
  }
  return undefined;
}

function notProved(inFlight: Closure['in_flight'], derived: boolean, wsWasOff: boolean): string[] {
  const mayRun = inFlight.some(({ remote, outcome }) => remote === 'may_still_run' || outcome === 'unknown');
  return [
    'That the agent has no other way to these targets: only what goes through Curfew is governed.',
    "That the targets' own credentials were revoked: they stay in the vault.",
    'That what earlier calls did or started has been undone.',
    ...(wsWasOff
      ? [
          'That a call over WebSocket, which the agent used, is refused: that listener was off, so the proof used the local socket.',
        ]
      : []),
    ...(mayRun ? ['That every interrupted call has stopped at its target.'] : []),
    ...(derived
      ? ['That a target refuses a derived credential before it lapses. Curfew has discarded its copy.']
      : []),
  ];
}
