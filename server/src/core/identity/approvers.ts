import type { Entry, Projection } from '../../store/ledger';
import { MapProjection } from '../map-projection';
import { eventOf } from '../recorder';
import type { ApproverView, Enrolment } from '../../protocol/approver';
import { CurfewError, invalid } from '../../protocol/errors';
import { isEnrolmentSigned, keyId } from '../../protocol/signing';

/** A person, and the key that they decide with. */
export type ApproverIdentity = Pick<ApproverView, 'person' | 'public_key'>;

/** The enrolled keys. */
export class Approvers extends MapProjection implements Projection {
  readonly name = 'approvers/2';
  readonly takes = ['approver_enrolled', 'approver_removed'] as const;
  readonly forgetsErased = true;
  private readonly keys = this.savedMap<ApproverView>();

  withPublicKey(publicKey: string): ApproverView | undefined {
    const approver = this.keys.get(keyId(publicKey));
    return approver?.public_key === publicKey ? approver : undefined;
  }

  canApprove({ person, public_key }: ApproverIdentity): boolean {
    const key = this.withPublicKey(public_key);
    return key?.person === person && key.duties.includes('approve');
  }

  list(): ApproverView[] {
    return [...this.keys.values()];
  }

  /** Throws unless `sponsor` may enrol this key. Nobody can pass on a duty that they lack. */
  checkEnrolment(store: string, sponsor: ApproverView, enrolment: Enrolment): void {
    if (enrolment.enrolled_by !== sponsor.public_key || !isEnrolmentSigned(store, enrolment)) {
      throw new CurfewError('not_permitted', 'The enrolment is not signed by the key that logged in.');
    }
    const lacking = enrolment.duties.find((duty) => !sponsor.duties.includes(duty));
    if (lacking) throw lacksDuty(lacking);
    if (enrolment.person !== sponsor.person && !sponsor.duties.includes('configure'))
      throw lacksDuty('configure');
    checkPersonName(enrolment.person);
    if (this.keys.has(keyId(enrolment.public_key))) {
      throw new CurfewError('already_exists', 'That key is enrolled already.', 'See: curfew approver list');
    }
  }

  /** Throws unless `remover` may remove this key, and every duty keeps one. */
  checkRemoval(remover: ApproverView, key: string): void {
    const approver = this.keys.get(key);
    if (!approver)
      throw new CurfewError('not_found', 'No such key is enrolled.', 'See: curfew approver list');
    if (approver.person !== remover.person && !remover.duties.includes('configure'))
      throw lacksDuty('configure');
    const others = this.list().filter((other) => other !== approver);
    const orphaned = approver.duties.find((duty) => !others.some(({ duties }) => duties.includes(duty)));
    if (orphaned)
      throw invalid(`That is the last key with the ${orphaned} duty.`, 'Enrol another key with it first.');
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'approver_enrolled') {
      const { public_key, person, duties, label } = event.enrolment;
      this.keys.set(event.key, {
        key: event.key,
        public_key,
        person,
        duties,
        label,
        enrolled_at: entry.time,
      });
    } else if (event.kind === 'approver_removed') {
      this.keys.delete(event.key);
    }
  }
}

export function lacksDuty(duty: string): CurfewError {
  return new CurfewError(
    'not_permitted',
    `This needs a key with the ${duty} duty.`,
    'Ask an approver who has it.',
  );
}

/** A colon marks the subjects that are not local people, so no person may pass for one. */
export function checkPersonName(name: string): void {
  if (name.includes(':')) throw invalid("A person's name cannot hold a colon.", 'Choose a name without one.');
}
