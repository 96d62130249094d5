import type { KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import * as vscode from 'vscode';
import { storeFile } from '../../../server/src/machine/paths';
import { CurfewError } from '../../../server/src/protocol/errors';
import { keyId, publicKeyOf } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { describeKey, saveKey, unlockKey } from '../../../server/src/sdk/key-file';
import { connectLocal } from '../../../server/src/sdk/local';
import type { Broker } from '../broker/broker';
import { ask, askNewPassphrase, confirm, tell, withProgress } from '../ui/prompts';

export function setUpCommands(context: vscode.ExtensionContext, broker: Broker) {
  /** Makes the editor's own key, and enrols it with the terminal's key. */
  const enrolWith = async (home: string, terminalKey: KeyObject) => {
    const connection = await connectLocal({ home, dist: broker.dist });
    try {
      const approver = await logIn(connection, terminalKey);
      const { person, duties } = approver.view;
      const key = generateKey();
      const label = `${vscode.env.appName} on ${hostname()}`;
      await approver.enrol({ public_key: publicKeyOf(key), person, duties, label });
      await broker.keepKey(home, connection.broker.store, key);
    } finally {
      connection.close();
    }
    await broker.connect();
  };

  return {
    async setUp() {
      const { home } = broker;
      if (existsSync(storeFile(home)))
        throw new CurfewError('already_exists', `Curfew is already set up in ${home}.`);
      (await import('../forms/forms.main')).setUp(broker, enrolWith);
    },

    async enrol() {
      const { home } = broker;
      const prompt = `The passphrase of the store in ${home}.`;
      const passphrase = await ask({ title: 'Enrol This Editor', prompt, password: true });
      await withProgress('Enrolling this editor…', async () =>
        enrolWith(home, await unlockKey(home, { passphrase })),
      );
    },

    async setPassphrase() {
      const { home } = broker;
      const approver = await broker.approver();
      const passphrase = await askNewPassphrase('Set a New Passphrase');
      const detail = 'The old one stops working. Whoever knows the new one can approve anything.';
      const question = 'Replace the passphrase with the one that you just typed?';
      // An agent can get this far with a passphrase of its own, and a stray Enter presses the first button.
      if ((await confirm(question, detail, 'Keep the Old One', 'Replace')) !== 'Replace') return;
      const old = await describeKey(home).catch(() => undefined);
      const key = generateKey();
      const { person, duties } = approver.view;
      await approver.enrol({ public_key: publicKeyOf(key), person, duties, label: 'terminal' });
      await saveKey(home, key, passphrase);
      if (old) await broker.request('approver/remove', { key: keyId(old.publicKey) });
      tell('The new passphrase is set.');
    },

    async startBroker() {
      await broker.connect();
      if (broker.error instanceof Error) throw broker.error;
    },

    update: () => vscode.commands.executeCommand('extension.open', context.extension.id),
    async getStarted() {
      const open = () =>
        vscode.commands.executeCommand('workbench.action.openWalkthrough', `${context.extension.id}#start`);
      // VS Code reads extensions' walkthroughs only once one is opened, so the first time it may show its own.
      await open();
      await open();
    },
  };
}
