import { targetNotes } from '../../../server/src/words/labels';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import type { Row } from './rows';

export function targetRows({ targets }: Overview): Row[] {
  return targets.map(({ name, channel, environment, account, address, no_posix_shell, marks }) => ({
    key: name,
    label: name,
    description: [...targetNotes({ environment, no_posix_shell }), address].join(' · '),
    tooltip: [
      address,
      `Environment: ${environment}`,
      account && `Account: ${account}`,
      no_posix_shell && 'No POSIX shell: rules name exact commands, which are sent as written',
      ...marks.map(({ action, as }) => `${as}: ${action}`),
    ],
    icon: [channel === 'http' ? 'globe' : 'terminal'],
    kind: 'target',
  }));
}
