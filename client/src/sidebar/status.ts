import type { Overview } from '../../../server/src/protocol/methods/broker';
import { joined, plural } from '../../../server/src/words/text';
import { formatTimeLeft } from '../../../server/src/words/time';
import { type BrokerState, troubles } from '../broker/state';
import { isActive, isOutOfCalls } from './grants';

const day = 86_400_000;
const sidebar = 'workbench.view.extension.curfew';
const stillLive = 'An agent’s next call starts the broker again. To end all access, use Emergency Stop.';

/** What the status bar says. Its text is Curfew's own: none of it comes from an agent. */
interface StatusText {
  text: string;
  command: string;
  tooltip?: string;
  tone?: 'warning' | 'error';
}

export function statusOf(
  state: BrokerState,
  overview: Overview | undefined,
  now: number,
): StatusText | undefined {
  if (state === 'not_set_up' || state === 'connecting') return undefined;
  if (state !== 'ready')
    return {
      text: troubles[state].text,
      command: sidebar,
      tooltip: state === 'stopped' ? stillLive : undefined,
    };
  return overview && readyStatus(overview, now);
}

function readyStatus(
  { ledger_fault, problems = [], stops, requests, grants }: Overview,
  now: number,
): StatusText {
  const usable = grants.filter((grant) => isActive(grant) && !isOutOfCalls(grant));
  const ends = usable.flatMap(({ ends_at }) => ends_at ?? []).sort();
  const spent = grants.filter(isOutOfCalls).length;
  const failedProof = grants.some(
    ({ closure }) => closure?.verified === false && now - Date.parse(closure.ended_at) < day,
  );
  const alarm = ledger_fault === undefined ? failedProof && 'End not proved' : 'Ledger fault';
  const parts = [
    alarm,
    ledger_fault === undefined && problems.length > 0 && plural(problems.length, 'problem'),
    stops.length > 0 && 'Stopped',
    requests.length > 0 && `${requests.length} waiting`,
    ends[0] && `${plural(ends.length, 'grant')}, ${formatTimeLeft(ends[0], now)}`,
    spent > 0 && `${plural(spent, 'grant')} out of calls`,
  ];
  return {
    text: joined(...parts) || 'No grants',
    command: requests.length > 0 && !alarm ? 'curfew.review' : sidebar,
    tone: alarm ? 'error' : requests.length > 0 || problems.length > 0 ? 'warning' : undefined,
  };
}
