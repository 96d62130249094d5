import { findGrants, summarizeGrants } from '../../../core/grants/lookup';
import { prepareRuleViews } from '../../../core/approvals/rule-views';
import { grantView } from '../grant-views';
import { runView } from '../../../core/identity/runs';
import { leaseMs } from '../../../core/identity/run-lifecycle';
import { isoTime } from '../../../platform/clock';
import type { brokerMethods, Overview } from '../../../protocol/methods/broker';
import { version } from '../../../protocol/version';
import type { Handlers, RunningFeature } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';
import { listProblems } from './problems';

const endedGrantsShown = 50;

export function brokerHandlers(
  parts: BrokerParts,
  started: RunningFeature[],
): Handlers<typeof brokerMethods> {
  const { state, ledger, clock, approvals } = parts;
  const { settings, registry } = state;
  const identity = () => ({ version, pid: process.pid, store: settings.store, org: settings.org });
  const status = () => ({
    ...identity(),
    person: settings.person,
    records: ledger.size,
    ledger_fault: ledger.fault,
    copy_of: ledger.copyOf,
    stops: state.stops.list(),
    problems: listProblems(parts, started),
  });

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
      return status();
    },
    'broker/stop'() {
      parts.host.stop();
      return {};
    },

    'approver/challenge': (_, session) => ({ store: settings.store, challenge: session.newChallenge() }),
    'approver/login': ({ public_key, signature }, session) => session.logIn(public_key, signature),

    async 'overview/read'() {
      // A ledger that cannot be read must not hide the active grants, or its own fault.
      const read = (await findGrants(parts, shownSummaries()).catch(parts.report)) ?? [];
      const shownGrants = () =>
        shownSummaries().flatMap(
          ({ id }) => state.grants.get(id) ?? read.find((grant) => grant.id === id) ?? [],
        );
      await prepareRuleViews([...approvals.pendingGrants(), ...shownGrants()], state);
      // Before the rest, because it ends whatever is due.
      const requests = approvals.list();
      const overview: Overview = {
        ...status(),
        now: isoTime(clock.now()),
        requests,
        grants: shownGrants().map((grant) => grantView(grant, state)),
        runs: state.runs.live().map(runView),
        targets: registry.targets().map((target) => registry.view(target)),
      };
      for (const area of started) Object.assign(overview, area.overview?.());
      return overview;
    },
    'overview/watch'(_, session) {
      parts.watchers.all.add(session);
      return {};
    },
  };
}
