import { lacksDuty } from '../../core/identity/approvers';
import { Duty } from '../../protocol/approver';
import { invalid } from '../../protocol/errors';
import type { recoveryMethods } from './protocol/methods';
import { backUp, checkDestination } from './backup';
import { KeyRecords } from './key-records';
import { redact } from '../../core/rules';
import { refuseOnCopy } from '../../store/unavailable';
import type { Feature, Handlers } from '../feature';
import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import type { ClientSession } from '../../fronts/rpc/client-session';

export function recoveryFeature(): Feature {
  const keyRecords = new KeyRecords();
  return { projections: [keyRecords], start: (parts) => ({ handlers: start(parts, keyRecords) }) };
}

function start(parts: BrokerParts, keyRecords: KeyRecords): Handlers<typeof recoveryMethods> {
  const { state, ledger, recorder, endings, inFlight, targets, host, changes } = parts;
  // A ledger that was damaged, rolled back or restored may lack the record that revoked a token.
  const untrusted = ledger.fault ? state.tokens.list() : [];
  for (const { token } of untrusted) state.tokens.drop(token);

  return {
    'audit/succeed': ({ reason, force }, session) =>
      changes.take(async () => {
        refuseOnCopy(ledger);
        if (!ledger.fault && !force) {
          const hint = 'If `curfew audit verify` has, run `curfew audit succeed --force`.';
          throw invalid('The broker has found no fault in the ledger.', hint);
        }
        // It suspends erasure.
        if (!ledger.fault) requireDuties(session, ['retain']);
        const open = state.grants.open();
        const grants_ended = open.map(({ id }) => id);
        const tokens_ended = untrusted.length + state.tokens.list().length;
        await endings.end(open, { ...session.author(), source: 'succession' });
        await inFlight.cancel();
        const fields = { by: session.person, reason: reason && redact(reason), grants_ended };
        const handover = { unwritten: recorder.unwritten(), remembered: keyRecords.list() };
        const { keptAt, carried } = await ledger.succeed(fields, handover);
        host.stop();
        return { kept_at: keptAt, carried, grants_ended, tokens_ended };
      }),

    async 'audit/rotate-key'({ reason }, { person: by }) {
      const previous_verifier_key = ledger.verifierKey;
      const verifier_key = await ledger.changeSigningKey({ by, reason: reason && redact(reason) });
      return { verifier_key, previous_verifier_key };
    },

    async 'store/backup'(params, session) {
      requireDuties(session, Duty.options);
      await checkDestination(parts, params.file);
      await recorder.record({ kind: 'backup_started', by: session.person, file: params.file });
      return targets.unchanged(() => backUp(parts, params));
    },
  };
}

function requireDuties({ approver }: ClientSession, duties: readonly Duty[]): void {
  const lacking = duties.find((duty) => !approver.duties.includes(duty));
  if (lacking) throw lacksDuty(lacking);
}
