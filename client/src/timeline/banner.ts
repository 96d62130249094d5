import type { Integrity } from '../../../server/src/features/exports/protocol/schema';
import type { Banner } from '../../../server/src/features/timeline/protocol/page';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import { localTime } from '../../../server/src/words/time';
import { type BrokerState, troubles } from '../broker/state';

const verify = { label: 'Verify Now', action: 'verify' } as const;

/** How far the records that are shown can be trusted. */
export function bannerOf(state: BrokerState, overview: Overview | undefined, now: number): Banner {
  if (state !== 'connecting' && state !== 'ready') {
    const { text, action: label } = troubles[state];
    return {
      tone: 'warning',
      text: `${text}. The timeline is not live.`,
      button: { label, action: 'reconnect' },
    };
  }
  if (!overview) return { tone: 'plain', text: 'Connecting to the broker…' };
  const { ledger_fault, copy_of, integrity, records } = overview;
  if (ledger_fault !== undefined) {
    const text = `The ledger has a fault, so every call is refused. ${ledger_fault}`;
    if (copy_of !== undefined) return { tone: 'error', text };
    return { tone: 'error', text, button: { label: 'Start a New Ledger…', action: 'succeed' } };
  }
  const conflicting = integrity?.witnesses.find(({ conflict }) => conflict);
  if (conflicting) {
    const text = `The ledger may have been rolled back or rewritten: the witness ${conflicting.name} holds a checkpoint that it does not extend. See: curfew audit status`;
    return { tone: 'error', text };
  }
  const stop = overview.stops.find(({ run }) => run === undefined);
  if (stop && integrity?.verdict?.state !== 'damaged') {
    const text = `Emergency stop since ${localTime(stop.at, now)}: every call and request is refused.`;
    return { tone: 'warning', text, button: { label: 'Resume…', action: 'resume' } };
  }
  if (integrity?.verifying) return { tone: 'plain', text: 'Verifying the ledger…' };
  return integrity?.verdict
    ? verdictBanner(integrity.verdict, integrity, records, now)
    : { tone: 'plain', text: 'This ledger has not been verified yet.', button: verify };
}

function verdictBanner(
  verdict: NonNullable<Integrity['verdict']>,
  { witnesses }: Integrity,
  records: number,
  now: number,
): Banner {
  const { state, message = '', records_checked: checked } = verdict;
  const at = localTime(verdict.at, now);
  if (state === 'damaged')
    return { tone: 'error', text: `The ledger did not verify (${at}). ${message}`, button: verify };
  if (state === 'error')
    return { tone: 'warning', text: `The ledger could not be checked (${at}). ${message}`, button: verify };
  const failing = witnesses.filter(({ trouble }) => trouble).map(({ name }) => name);
  const sentences = [
    `Verified ${at}: ${checked.toLocaleString()} records are intact.`,
    records > checked && `${(records - checked).toLocaleString()} more since.`,
    failing.length > 0 && `No checkpoint is reaching ${failing.join(', ')}.`,
  ];
  return {
    tone: failing.length > 0 ? 'warning' : 'good',
    text: sentences.filter(Boolean).join(' '),
    button: verify,
  };
}
