import { prepareRuleViews } from '../../../core/approvals/rule-views';
import { findGrants, findRuns, summarizeGrants } from '../../../core/grants/lookup';
import { leaseMs } from '../../../core/identity/run-lifecycle';
import { runView } from '../../../core/identity/runs';
import type { Handlers, RunningFeature } from '../../../features/feature';
import { isoTime } from '../../../platform/clock';
import type { brokerMethods, Overview } from '../../../protocol/methods/broker';
import type { Problem } from '../../../protocol/problem';
import { version } from '../../../protocol/version';
import { faultHint } from '../../../store/unavailable';
import type { BrokerParts } from '../broker-parts';
import { grantView } from '../grant-views';

const endedGrantsShown = 50;

export function brokerHandlers(
  parts: BrokerParts,
  started: RunningFeature[],
): Handlers<typeof brokerMethods> {
  const { state, ledger, clock, approvals } = parts;
  const { settings, registry } = state;
  const identity = () => ({ version, pid: process.pid, store: settings.store, org: settings.org });
  const status = (actors: Map<string | undefined, string>) => ({
    ...identity(),
    person: settings.person,
    records: ledger.size,
    ledger_fault: ledger.fault,
    copy_of: ledger.copyOf,
    stops: state.stops.list().map((stop) => ({ ...stop, actor: actors.get(stop.run) })),
    problems: listProblems(parts, started),
  });

  /** The agent of each stopped run. A ledger that cannot be read must not hide the stops themselves. */
  async function stoppedActors() {
    const stopped = state.stops.list().flatMap(({ run }) => (run ? { run } : []));
    const runs = await findRuns(parts, stopped).catch(() => []);
    return new Map(runs.map(({ run, actor }) => [run, actor]));
  }

  /** The active grants, and the latest that have ended. */
  function shownSummaries() {
    let ended = 0;
    return summarizeGrants(state).filter(
      ({ approvedBy, end }) => approvedBy !== undefined && (!end || ended++ < endedGrantsShown),
    );
  }

  return {
    async hello({ client, token, probe, run_secret, conversation }, session) {
      session.claimedName = client?.name ?? session.claimedName;
      session.isProbe = probe !== undefined && parts.prober.isOwn(probe);
      if (token !== undefined) session.useToken(token);
      if (conversation !== undefined) await session.useConversation(conversation);
      if (!session.needsLease) return identity();
      return { ...identity(), run_secret: await session.lease(run_secret), lease_ms: leaseMs };
    },
    async 'broker/status'() {
      await ledger.checkStorage();
      return status(await stoppedActors());
    },
    'broker/stop': () => parts.host.stop(),

    'approver/challenge': (_, session) => ({ store: settings.store, challenge: session.newChallenge() }),
    'approver/login': ({ public_key, signature }, session) => session.logIn(public_key, signature),

    async 'overview/read'() {
      // A ledger that cannot be read must not hide the active grants, or its own fault.
      const read = (await findGrants(parts, shownSummaries()).catch(parts.report)) ?? [];
      const shownGrants = () =>
        shownSummaries().flatMap(
          ({ id }) => state.grants.get(id) ?? read.find((grant) => grant.id === id) ?? [],
        );
      const actors = await stoppedActors();
      await prepareRuleViews([...approvals.pendingGrants(), ...shownGrants()], state);
      // Before the rest, because it ends whatever is due.
      const requests = approvals.list();
      const overview: Overview = {
        ...status(actors),
        now: isoTime(clock.now()),
        requests,
        grants: shownGrants().map((grant) => grantView(grant, state)),
        runs: state.runs.live().map(runView),
        targets: registry.targets().map((target) => registry.view(target)),
      };
      for (const area of started) Object.assign(overview, area.overview?.());
      return overview;
    },
    'overview/watch': (_, session) => parts.watchers.all.add(session),
  };
}

/** All that is wrong with this broker now. `broker status`, `audit status` and `doctor` show it, and fail on it. */
function listProblems(parts: BrokerParts, started: RunningFeature[]): Problem[] {
  return [
    ...ledgerProblems(parts),
    ...parts.markers.problems(),
    ...started.flatMap((area) => area.problems?.() ?? []),
  ];
}

function ledgerProblems({ ledger }: BrokerParts): Problem[] {
  const { checkpoint, anchor } = ledger.checkpointFailures;
  const problems: Problem[] = [];
  if (ledger.fault) {
    problems.push({
      code: 'ledger_fault',
      message: `The ledger takes no records, so no call can leave: ${ledger.fault}`,
      hint: faultHint(ledger),
    });
  }
  if (checkpoint) {
    problems.push({
      code: 'checkpoint_not_written',
      message: `No checkpoint can be stored, so a change to the latest records would not show: ${checkpoint.error}`,
      hint: 'Check that the store’s disk has space and can be written to.',
      since: checkpoint.since,
    });
  }
  if (anchor) {
    problems.push({
      code: 'anchor_not_written',
      message: `The anchor cannot be written, so a rollback of the latest records would not show: ${anchor.error}`,
      hint: 'Unlock the keychain, or make the key file’s folder writable. If Node or Curfew was upgraded, run: curfew broker stop',
      since: anchor.since,
    });
  }
  return problems;
}
