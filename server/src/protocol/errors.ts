/** Why something was refused or failed. The set only grows: programs switch on these. */
export const reasons = [
  'grant_unknown',
  'grant_ended',
  'grant_pending',
  'stopped',
  'wrong_run',
  'not_permitted',
  'out_of_scope',
  'call_limit',
  'rate_limit',
  'approval_denied',
  'approval_expired',
  'already_decided',
  'too_many_pending',
  'no_credential',
  'probe_disarmed',
  'invalid_request',
  'too_large',
  'unknown_method',
  'not_found',
  'already_exists',
  'unauthenticated',
  'wrong_passphrase',
  'host_key_unknown',
  'key_locked',
  'target_unreachable',
  'not_set_up',
  'vault_locked',
  'ledger_unavailable',
  'broker_unreachable',
  'sandboxed',
  'version_mismatch',
  'internal',
  'grant_ambiguous',
  'no_space',
] as const;
export type Reason = (typeof reasons)[number];

/** The `data` of every JSON-RPC error, beside its `message`. */
export interface ErrorData {
  reason: Reason;
  /** The next step. */
  hint?: string;
}

/** An error fit to show. Neither message nor hint may quote what could be secret. */
export class CurfewError extends Error {
  override readonly name = 'CurfewError';

  constructor(
    readonly reason: Reason,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** Use this, not `instanceof`: each bundle has its own copy of the class. */
export function isCurfewError(error: unknown): error is CurfewError {
  return error instanceof Error && error.name === 'CurfewError';
}

export function hasReason(error: unknown, ...wanted: Reason[]): error is CurfewError {
  return isCurfewError(error) && wanted.includes(error.reason);
}

/** For `catch`. An error with one of these reasons gives undefined, and any other is thrown on. */
export function ignoreReasons(...ignored: Reason[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasReason(error, ...ignored)) throw error;
  };
}

/** Undefined if `read` throws a CurfewError. Any other error is thrown on. */
export function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isCurfewError(error)) return undefined;
    throw error;
  }
}

export function invalid(message: string, hint?: string): CurfewError {
  return new CurfewError('invalid_request', message, hint);
}

export function inputTooLarge(): CurfewError {
  return new CurfewError('too_large', 'The input is over 1 GiB.', 'Compress it, or send it in parts.');
}

export function wrongInputSize(stated: number): CurfewError {
  return invalid(
    `The input does not have the ${stated} bytes that were stated.`,
    'If its file changed, try again.',
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
