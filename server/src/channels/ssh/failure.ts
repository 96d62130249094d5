import { CurfewError, isCurfewError, messageOf } from '../../protocol/errors';

type FailureClass = 'dns' | 'connect' | 'dropped' | 'handshake' | 'host_key' | 'auth' | 'session';

/** Why a command could not be started. Nothing was sent. */
export class SshFailure extends Error {
  /** What a ProxyCommand printed. It may hold anything, so it is for approvers only. */
  proxyOutput = '';

  constructor(
    readonly kind: FailureClass,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }

  static from(error: unknown, otherwise: FailureClass): SshFailure {
    if (error instanceof SshFailure) return error;
    return new SshFailure(otherwise, messageOf(error), isCurfewError(error) ? error.hint : undefined);
  }

  get unreachable(): boolean {
    return ['dns', 'connect', 'dropped'].includes(this.kind);
  }

  forApprover(scrub: (text: string) => string): CurfewError {
    const printed = this.proxyOutput && ` The ProxyCommand printed: ${this.proxyOutput}`;
    const reason = this.kind === 'host_key' ? 'invalid_request' : 'target_unreachable';
    return new CurfewError(reason, scrub(this.message + printed), this.hint);
  }
}
