import { CurfewError, isCurfewError, messageOf } from '../protocol/errors';

interface Faulty {
  fault?: string | undefined;
  copyOf?: string | undefined;
}

export function faulted(ledger: Faulty): CurfewError {
  const message = `The ledger takes no records. ${ledger.fault ?? ''}`;
  return new CurfewError('ledger_unavailable', message, faultHint(ledger));
}

/** The next step for a ledger that takes no records. */
export function faultHint({ copyOf }: Faulty): string {
  return copyOf === undefined
    ? 'An approver can keep it as evidence and start a new one with `curfew audit succeed`.'
    : 'Nothing done in a copy reaches the original, not even a revoke or a stop: for that, set CURFEW_HOME to the original. To use the copy in its place, move the original away and run `curfew broker stop`. For a second store, use `curfew backup` and `curfew restore`.';
}

export function headMoved(expected: number, head: number): CurfewError {
  return new CurfewError(
    'ledger_unavailable',
    `The ledger's next record is ${head}, and not ${expected} as expected. Nothing was written.`,
    'Try again.',
  );
}

export function closed(): CurfewError {
  return new CurfewError(
    'ledger_unavailable',
    'The ledger is closed.',
    'Try again once the broker has restarted.',
  );
}

/** Passes on an error that is already fit to show. */
export function unavailable(cause: unknown): CurfewError {
  if (isCurfewError(cause)) return cause;
  return new CurfewError(
    'ledger_unavailable',
    `The ledger cannot use its files: ${messageOf(cause)}`,
    "Check that the store's disk has space and can be written to.",
  );
}

/** For whatever would change the anchor or the master key, which a copy shares with its original. */
export function refuseOnCopy({ copyOf }: Faulty): void {
  if (copyOf === undefined) return;
  throw new CurfewError(
    'ledger_unavailable',
    `This is a copy of the store in ${copyOf}.`,
    faultHint({ copyOf }),
  );
}
