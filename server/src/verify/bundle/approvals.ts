/** Each decision was signed, about this request, by a key that was enrolled to approve at the time. */
import * as z from 'zod';
import { Enrolment } from '../../protocol/approver';
import { SignedStatement } from '../../protocol/request';
import { digestOf, isEnrolmentSigned, isStatementSigned, keyId } from '../../protocol/signing';
import { damageAt, fieldsOf, type Disclosed } from './records';

export interface Approval {
  seq: number;
  /** A grant or a call. */
  request: string;
  decision: 'approve' | 'deny';
  approver: string;
  /** The id of the key that signed. Null for a grant that a role allowed with nobody present. */
  key: string | null;
  /** A call that no rule of its grant covered. */
  outside_rules?: true;
  /** A grant that added rules for this call. */
  widened_for?: string;
}

/** Set-up writes genesis, the store's name and then the one key that vouches for itself. */
const firstEnrolment = 2;

const Decided = z.object({
  kind: z.string(),
  grant: z.string(),
  call: z.string().optional(),
  run: z.string(),
  approver: z.string(),
  approval: SignedStatement.optional(),
  role: z.string().optional(),
  outside_rules: z.literal(true).optional(),
  terms: z.looseObject({ widened_for: z.string().optional() }).optional(),
  salt: z.string().optional(),
});

type Enrolled = Map<string, Enrolment>;

export function checkApprovals(records: Disclosed[]): Approval[] {
  const { store } = fieldsOf(z.object({ store: z.string() }), records[0] as Disclosed);
  const enrolled: Enrolled = new Map();
  const approvals: Approval[] = [];
  for (const record of records) {
    const { kind, key, approval } = record.event ?? { kind: '' };
    if (kind === 'approver_enrolled') enrol(record, store, enrolled);
    else if (kind === 'approver_removed') enrolled.delete(String(key));
    else if (approval || ['grant_approved', 'grant_denied', 'call_approved'].includes(kind)) {
      approvals.push(checkDecision(record, store, enrolled));
    }
  }
  return approvals;
}

function enrol(record: Disclosed, store: string, enrolled: Enrolled): void {
  const { enrolment } = fieldsOf(z.object({ enrolment: Enrolment }), record);
  const { public_key, enrolled_by, duties } = enrolment;
  if (!isEnrolmentSigned(store, enrolment)) {
    throw damageAt(record, 'bad_signature', 'enrols a key without a good signature');
  }
  const isFirst = enrolled_by === public_key && record.seq <= firstEnrolment;
  const sponsor = isFirst ? enrolment : enrolled.get(keyId(enrolled_by));
  const mayName = sponsor?.person === enrolment.person || sponsor?.duties.includes('configure');
  if (!mayName || !duties.every((duty) => sponsor?.duties.includes(duty))) {
    throw damageAt(record, 'approver_not_enrolled', 'enrols a key for which no enrolled key could vouch');
  }
  enrolled.set(keyId(public_key), enrolment);
}

function checkDecision(record: Disclosed, store: string, enrolled: Enrolled): Approval {
  const { kind, grant, call, run, approver, approval, role, outside_rules, terms, salt } = fieldsOf(
    Decided,
    record,
  );
  const decision = kind.endsWith('_approved') ? 'approve' : 'deny';
  const said = { seq: record.seq, request: call ?? grant, decision, approver } as const;
  if (!approval && kind === 'grant_approved' && role !== undefined) return { ...said, key: null };

  const statement = approval?.statement;
  const isAboutThis =
    statement?.store === store &&
    statement.request === said.request &&
    statement.run === run &&
    statement.decision === decision &&
    // A call's content is not kept, so only a grant's can be compared.
    (kind !== 'grant_approved' || statement.digest === digestOf(terms, salt));
  if (!approval || !isAboutThis || !isStatementSigned(approval)) {
    throw damageAt(record, 'bad_signature', 'has no good signature for what it decides');
  }
  const key = keyId(approval.public_key);
  const signer = enrolled.get(key);
  if (
    signer?.public_key !== approval.public_key ||
    signer.person !== approver ||
    !signer.duties.includes('approve')
  ) {
    throw damageAt(
      record,
      'approver_not_enrolled',
      'is signed by a key that its approver could not approve with',
    );
  }
  const widened_for = terms?.widened_for;
  return { ...said, key, ...(outside_rules && { outside_rules }), ...(widened_for && { widened_for }) };
}
