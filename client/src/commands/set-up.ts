import type { KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir, hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { storeFile, storeHome } from '../../../server/src/machine/paths';
import { CurfewError, hasReason, messageOf } from '../../../server/src/protocol/errors';
import { keyId, publicKeyOf } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import { describeKey, saveKey, unlockKey } from '../../../server/src/sdk/key-file';
import { connectLocal } from '../../../server/src/sdk/local';
import { setUp } from '../../../server/src/sdk/set-up';
import type { Broker } from '../broker/broker';
import { ask, confirm, tell, withProgress } from '../ui/prompts';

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
      const { home, dist } = broker;
      if (existsSync(storeFile(home)))
        throw new CurfewError('already_exists', `Curfew is already set up in ${home}.`);
      const title = 'Set Up Curfew';
      const prompt = 'Under what name should your approvals be recorded?';
      const person = await ask({ title, prompt, value: userInfo().username });
      const passphrase = await newPassphrase(title);
      const detail = `The store will be ${home}.\n\nKeep the passphrase safe. There is no reset: only an enrolled editor can set a new one.`;
      await confirm(`Set up Curfew for ${person}?`, detail, 'Set Up');
      const create = (keyFile?: string) =>
        withProgress('Setting up Curfew…', () =>
          setUp({ home, dist, person, org: hostname(), passphrase, keyFile }),
        );
      const { key } = await create().then(undefined, async (error: unknown) =>
        create(await offerKeyFile(error)),
      );
      await enrolWith(home, key);
      const next = await vscode.window.showInformationMessage('Curfew is set up.', 'Add Target');
      if (next) await vscode.commands.executeCommand('curfew.addTarget');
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
      const passphrase = await newPassphrase('Set a New Passphrase');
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

async function newPassphrase(title: string): Promise<string> {
  const prompt = 'Choose a passphrase. It approves requests in a terminal, and enrols other editors.';
  const passphrase = await ask({ title, prompt, password: true });
  const check = (again: string) => (again === passphrase ? undefined : 'The two do not match.');
  await ask({ title, prompt: 'Type the passphrase again.', password: true, check });
  return passphrase;
}

/** With no keychain to be had, the person may choose a key file. Nothing falls back by itself. */
async function offerKeyFile(error: unknown): Promise<string> {
  if (!hasReason(error, 'vault_locked')) throw error;
  const value = join(homedir(), '.config', 'curfew', 'master.key');
  const prompt = 'The keychain cannot be used. Where should a file hold the master key instead?';
  const path = storeHome(await ask({ title: 'Set Up Curfew', prompt, value }));
  const risk = `Whoever can read both ${path} and the store can read every credential.`;
  await confirm('Keep the master key in a file?', `${messageOf(error)}\n\n${risk}`, 'Use a Key File');
  return path;
}
