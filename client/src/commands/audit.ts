import * as vscode from 'vscode';
import * as z from 'zod';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import type { Documents } from '../ui/documents';
import { tell, withProgress } from '../ui/prompts';
import { plain } from '../ui/text';
import { chooseGrant } from './choose';
import { runCli } from './cli';

const Verdict = z.object({ ok: z.boolean(), records_checked: z.number(), message: z.string().nullable() });

export function auditCommands(broker: Broker, documents: Documents) {
  return {
    async openClosure(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Open Closure Record', 'closed grant');
      await documents.show(
        `Closure of ${grant}.md`,
        (await broker.request('grant/report', { grant })).markdown,
      );
    },

    async openGrantFile(row: unknown) {
      const grant = await chooseGrant(broker, row, 'Open Grant as a File', 'grant');
      await documents.show(`${grant}.grant.yaml`, (await broker.request('grant/file', { grant })).yaml);
    },

    async verify() {
      const result = await withProgress('Verifying the ledger…', () => runCli(broker, 'audit', 'verify'));
      const { ok, records_checked, message } = Verdict.parse(result);
      // A running broker must find the damage too: it then refuses calls, and offers a new ledger.
      if (!ok && broker.state === 'ready') void attempt(() => broker.request('audit/verify', {}));
      if (ok) tell(`The ledger verifies: ${plural(records_checked, 'record')}, chained and signed.`);
      else if (
        await vscode.window.showErrorMessage(
          plain(`The ledger does not verify. ${message ?? ''}`),
          'Show Details',
        )
      ) {
        await documents.show('Verification.json', JSON.stringify(result, undefined, 2));
      }
    },
  };
}
