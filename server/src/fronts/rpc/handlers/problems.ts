import { faultHint } from '../../../store/unavailable';
import type { Problem } from '../../../protocol/problem';
import type { RunningFeature } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';

/** All that is wrong with this broker now. `broker status`, `audit status` and `doctor` show it, and fail on it. */
export function listProblems(parts: BrokerParts, started: RunningFeature[]): Problem[] {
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
