import type { ApproverView } from '../../../protocol/approver';
import type { approverMethods } from '../../../protocol/methods/identity';
import { keyId } from '../../../protocol/signing';
import { refuseOnCopy } from '../../../store/unavailable';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';

export function approverHandlers(parts: BrokerParts): Handlers<typeof approverMethods> {
  const { state, ledger, recorder, vault, changes } = parts;
  const { approvers, settings } = state;
  return {
    'approver/list': () => ({ approvers: approvers.list() }),
    'approver/enrol': (enrolment, session) =>
      changes.take(async () => {
        approvers.checkEnrolment(settings.store, session.approver, enrolment);
        const key = keyId(enrolment.public_key);
        await recorder.record({ kind: 'approver_enrolled', by: session.person, key, enrolment });
        return approvers.withPublicKey(enrolment.public_key) as ApproverView;
      }),
    'approver/remove': ({ key }, session) =>
      changes.take(async () => {
        approvers.checkRemoval(session.approver, key);
        await recorder.record({ kind: 'approver_removed', by: session.person, key }, { reserved: true });
      }),
    async 'vault/rotate'(_, { person }) {
      refuseOnCopy(ledger);
      await vault.rotateMasterKey();
      await recorder.recordEventually({ kind: 'master_key_rotated', by: person });
    },
  };
}
