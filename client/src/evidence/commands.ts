import { policyDocument } from '../../../server/src/features/retention/words';
import type { Broker } from '../broker/broker';
import { recordAt } from '../timeline/answers';
import type { Documents } from '../ui/documents';
import { askForRecord, correctRecord } from './correct';
import { exportRecords } from './export';
import { placeHold, releaseHold, reviewHold } from './holds';
import { runRetention, setRetention } from './retention';
import { scopesOfRow } from './scopes';
import { succeed } from './succession';

export function evidenceCommands(broker: Broker, documents: Documents) {
  return {
    export: async (row: unknown) => exportRecords(broker, scopesOfRow(row, await broker.read())),
    placeHold: async (row: unknown) => placeHold(broker, scopesOfRow(row, await broker.read())),
    reviewHold: (row: unknown) => reviewHold(broker, row),
    releaseHold: (row: unknown) => releaseHold(broker, row),
    correct: async () => correctRecord(broker, await recordAt(broker, await askForRecord())),
    async showRetention() {
      const lines = policyDocument(await broker.request('retention/show', {}));
      await documents.show('Retention Policy.md', lines.join('\n'));
    },
    setRetention: () => setRetention(broker),
    runRetention: () => runRetention(broker),
    succeed: () => succeed(broker),
  };
}
