import type { KeyObject } from 'node:crypto';
import { homedir, hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { storeHome } from '../../../server/src/machine/paths';
import { CurfewError, hasReason } from '../../../server/src/protocol/errors';
import { setUp as makeStore } from '../../../server/src/sdk/set-up';
import { passphraseWarning } from '../../../server/src/words/passphrase';
import type { Broker } from '../broker/broker';
import { attempt } from '../ui/commands';
import { askNewPassphrase, tell } from '../ui/prompts';
import { checkLabel } from './fields';
import { showForm } from './form';

const title = 'Set Up Curfew';

/** `enrol` gives this editor its key, with the new store's first one. */
export function setUp(broker: Broker, enrol: (home: string, key: KeyObject) => Promise<void>): void {
  const { home, dist } = broker;
  let lacksKeychain = false;

  async function create(person: string, passphrase: string, keyFile?: string) {
    const { key } = await makeStore({ home, dist, person, org: hostname(), passphrase, keyFile }).catch(
      (error: unknown) => {
        if (keyFile !== undefined || !hasReason(error, 'vault_locked')) throw error;
        lacksKeychain = true;
        throw new CurfewError(error.reason, error.message, 'Unlock it and try again, or use a key file.');
      },
    );
    // The store is there now, so the form has no more to do whether or not this works.
    await attempt(async () => {
      await enrol(home, key);
      tell('Curfew is set up.');
      await vscode.commands.executeCommand('curfew.addTarget');
    });
  }

  showForm(broker, {
    title,
    intro: `Curfew will keep its credentials and its ledger in ${home}, encrypted.`,
    startsWith: 'Passphrase',
    describe(fields) {
      const person = fields.text('Your name', {
        initial: userInfo().username,
        help: 'Your approvals are recorded under it.',
        check: checkLabel,
      });
      const passphrase = fields.secret('Passphrase', () => askNewPassphrase(title), {
        help: 'Whoever knows it can approve anything, so if you did not just type it, change it. There is no reset: only an enrolled editor can set a new one.',
        warn: (answer) => answer && passphraseWarning(answer),
      });
      const withKeychain = { label: 'Set Up', busy: 'Setting up…', run: () => create(person, passphrase) };
      if (!lacksKeychain) return [withKeychain];

      // Nothing falls back by itself: a key file has a button of its own.
      const keyFile = fields.text('Key file', {
        initial: join(homedir(), '.config', 'curfew', 'master.key'),
        help: 'It holds the master key in place of the keychain.',
        warn: () => 'Whoever can read both this file and the store can read every credential.',
      });
      return [
        { ...withKeychain, label: 'Try the Keychain Again', skips: 'Key file' },
        {
          ...withKeychain,
          label: 'Use a Key File',
          run: () => create(person, passphrase, storeHome(keyFile)),
        },
      ];
    },
  });
}
