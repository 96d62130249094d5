import { CurfewError, isCurfewError, type Reason } from '../../../server/src/protocol/errors';

/** Also the context key `curfew.state`, which picks the sidebar's welcome text. */
export type BrokerState = 'connecting' | 'ready' | keyof typeof troubles;

/** What to say of each state, and the one command that leads out of it. */
export const troubles = {
  not_set_up: { text: 'Not set up', reason: 'not_set_up', command: 'curfew.setUp', action: 'Set Up' },
  not_enrolled: {
    text: 'Editor not enrolled',
    reason: 'unauthenticated',
    command: 'curfew.enrol',
    action: 'Enrol This Editor',
  },
  stopped: {
    text: 'Broker stopped',
    reason: 'broker_unreachable',
    command: 'curfew.startBroker',
    action: 'Start Broker',
  },
  locked: {
    text: 'Vault locked',
    reason: 'vault_locked',
    command: 'curfew.startBroker',
    action: 'Start Broker',
  },
  version_mismatch: {
    text: 'Update needed',
    reason: 'version_mismatch',
    command: 'curfew.update',
    action: 'Check for an Update',
  },
  failed: {
    text: 'Broker failed',
    reason: 'broker_unreachable',
    command: 'curfew.startBroker',
    action: 'Start Broker',
  },
} satisfies Record<string, { text: string; reason: Reason; command: string; action: string }>;

const states: Partial<Record<Reason, BrokerState>> = {
  not_set_up: 'not_set_up',
  unauthenticated: 'not_enrolled',
  vault_locked: 'locked',
  version_mismatch: 'version_mismatch',
  unknown_method: 'version_mismatch',
};

export function stateAfter(error: unknown): BrokerState {
  return (isCurfewError(error) && states[error.reason]) || 'failed';
}

/** The error for something that cannot be done in this state. */
export function unavailable(state: BrokerState): CurfewError {
  const { text, reason, action } = troubles[state === 'ready' || state === 'connecting' ? 'stopped' : state];
  return new CurfewError(reason, `Curfew: ${text.toLowerCase()}.`, `Run “Curfew: ${action}”.`);
}
