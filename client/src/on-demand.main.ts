/** What activation does not need. These bring zod and the schemas, which would be most of its time. */
import type * as vscode from 'vscode';
import { policyDocument } from '../../server/src/features/retention/words';
import type { Broker } from './broker/broker';
import { chooseGrant } from './commands/choose';
import { cliCommands } from './commands/cli';
import { targetCommands } from './commands/targets';
import { askForRecord, correctRecord } from './evidence/correct';
import { exportRecords } from './evidence/export';
import { placeHold, releaseHold, reviewHold } from './evidence/holds';
import { reportCommands } from './evidence/reports';
import { runRetention, setRetention } from './evidence/retention';
import { recordAt, scopesOfRow } from './evidence/scopes';
import { succeed } from './evidence/succession';
import { timelineCommands } from './timeline/timeline';
import type { Documents } from './ui/documents';

export { Card } from './approvals/card';

export function onDemandCommands(extension: vscode.Uri, broker: Broker, documents: Documents) {
  return {
    ...cliCommands(broker, documents),
    ...targetCommands(broker),
    ...timelineCommands(extension, broker),
    ...reportCommands(broker, documents),
    async openGrantFile(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Open Grant as a File', 'grant');
      await documents.show(`${grant}.grant.yaml`, (await broker.request('grant/file', { grant })).yaml);
    },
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
