import type { End, Grant } from '../../core/grants/grant';
import { requireRun } from '../../core/grants/lookup';
import { scopeOf } from '../../core/grants/scope';
import type { Policy } from '../../core/rules';
import { eventOf } from '../../core/recorder';
import { decideByPolicy, requestFor, sampleCall } from '../../core/rules';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import type { ProbeClient } from '../../fronts/rpc/probe-client';
import { isoTime } from '../../platform/clock';
import type { ChannelName } from '../../protocol/channel';
import type { Closure, Proof, Transport } from '../../protocol/closure';
import { isCurfewError } from '../../protocol/errors';
import type { Protected } from '../../protocol/events/calls';
import type { Ledger } from '../../store/ledger';
import { MerkleTree } from '../../verify/merkle';

/** Probes each of the grant's channels, and sums up its records. `derived` are the credentials that were made for it. */
export async function buildClosure(
  parts: BrokerParts,
  grant: Grant,
  end: End,
  derived: { kind: string; lapsesAt?: number; serial?: string }[],
): Promise<Closure> {
  const { ledger, state } = parts;
  const scope = scopeOf(grant.terms, state.registry);
  const { successes } = await historyOf(grant, ledger);
  const channels = new Set(
    scope.rules.flatMap((rule) => scope.catalog.target(rule.target)?.endpoint.channel ?? []),
  );
  const { transport } = await requireRun(parts, grant.run);
  const proofs: Proof[] = [];
  for (const channel of channels as Set<ChannelName>)
    proofs.push(await prove(parts.prober, grant, transport, channel, scope, successes));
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

async function prove(
  prober: ProbeClient,
  grant: Grant,
  transport: Transport,
  channel: ChannelName,
  scope: Policy,
  successes: Map<string, Success>,
): Promise<Proof> {
  const chosen = chooseProbe(grant, channel, scope, successes);
  if (!chosen) return { channel, reason: 'no_covered_action', earlier_success: null };
  const { params, action, facts } = chosen;
  const answer = await prober.probe(grant.id, { channel, params, transport }).catch((error: unknown) => {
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

/** The first action that the rules cover. It tries verification actions, reads that succeeded, other successes, then a sample of each rule. */
function chooseProbe({ terms }: Grant, channel: ChannelName, scope: Policy, successes: Map<string, Success>) {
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

/** A call that succeeded, as `TARGET ACTION`. */
interface Success {
  call: string;
  read: boolean;
}

const successesKept = 1000;

/** What a grant's records say, for its closure. */
async function historyOf({ id, seq }: Grant, ledger: Ledger) {
  const before = ledger.size;
  const tree = new MerkleTree();
  const open = new Map<string, { action?: string; read: boolean }>();
  const successes = new Map<string, Success>();
  const inFlight: Closure['in_flight'] = [];
  const counts = { calls_succeeded: 0, denied_after_end: 0 };
  let ended = false;

  for await (const entry of ledger.read({ grant: id, after: seq - 1, before })) {
    tree.add(entry.hash);
    const event = eventOf(entry);
    if (event.kind === 'grant_ended') {
      ended = true;
    } else if (event.kind === 'call_refused') {
      if (event.reason === 'grant_ended' && !event.probe) counts.denied_after_end++;
    } else if (event.kind === 'token_refused') {
      counts.denied_after_end += event.attempts;
    } else if (event.kind === 'call_intent') {
      const submitted = (entry.protected as Protected | undefined)?.submitted;
      open.set(event.call, {
        action: submitted && `${event.target ?? ''} ${submitted}`,
        read: event.effect === 'read',
      });
    } else if (event.kind === 'call_result') {
      const { call, outcome, remote } = event;
      const { action, read = false } = open.get(call) ?? {};
      open.delete(call);
      if (ended || remote === 'may_still_run') inFlight.push({ call, outcome, remote });
      if (outcome !== 'ok') continue;
      counts.calls_succeeded++;
      if (action && successes.size < successesKept) successes.set(action, { call, read });
    }
  }
  const records = { before, count: tree.size, root: Buffer.from(tree.root(), 'hex').toString('base64') };
  return { successes, counts, inFlight, records };
}
