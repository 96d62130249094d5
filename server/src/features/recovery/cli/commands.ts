import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { at, facts } from '../../../cli/format';
import {
  approverRequest,
  asApprover,
  currentPassphrase,
  logInWith,
  passphraseFile,
  unlock,
} from '../../../cli/login';
import type { CommandGroup } from '../../../cli/program';
import { ask, confirm } from '../../../cli/prompt';
import { storeFile, storeHome } from '../../../machine/paths';
import { CurfewError, invalid } from '../../../protocol/errors';
import type { EarlierLedger } from '../../../protocol/methods/log';
import { readPassphraseFile } from '../../../sdk/key-file';
import { restoreBackup, setAside } from '../../../sdk/set-up';
import { describeUnreadable } from '../../../words/ledgers';

export const ledgerRecoveryCommands: CommandGroup = (program, cli) => {
  const audit = program.child('audit');
  audit
    .subcommand('succeed', 'after damage or a restore: start a new ledger, and keep this one to read')
    .option('--reason <text>', 'for the record')
    .option('--force', 'also if the broker has found no fault')
    .examples("curfew audit succeed --reason 'The disk failed'")
    .action(async ({ reason, force }: { reason?: string; force?: boolean }) => {
      const { client } = await asApprover(cli);
      const exited = new Promise<void>((closed) => client.onClose(closed));
      const result = await client.request('audit/succeed', { reason, force });
      await exited;
      cli.show(result, [
        'A new ledger has begun. Every grant and token has ended, and agents can ask again.',
        `The old one is kept in ${result.kept_at}`,
        `It stays under its holds and under retention. Read it with: curfew log --ledger ${basename(result.kept_at)}`,
        'Changes that it lost are lost here too, so check the approvers, targets and holds.',
        'Nothing is erased until you confirm them: curfew retention resume',
      ]);
    });
  audit
    .subcommand('ledgers', 'list the earlier ledgers, which a succession left behind')
    .examples('curfew audit ledgers', 'curfew log --ledger ledger-20310418T160000Z-5e0b77a1 --task INC-482')
    .action(async () => {
      const list = await approverRequest(cli, 'log/ledgers', {});
      cli.show(
        list,
        list.ledgers.length > 0 ? list.ledgers.flatMap(describeLedger) : 'The store has no earlier ledger.',
      );
    });
  audit
    .subcommand('rotate-key', 'replace the key that signs checkpoints')
    .option('--reason <text>', 'for the record')
    .examples("curfew audit rotate-key --reason 'A backup was lost'")
    .action(async ({ reason }: { reason?: string }) => {
      const result = await approverRequest(cli, 'audit/rotate-key', { reason });
      cli.show(result, [
        'Keep a copy of the new verifier key somewhere else:',
        `  ${result.verifier_key}`,
        'The old one endorses it, and so still verifies this ledger.',
      ]);
    });
};

export const storeRecoveryCommands: CommandGroup = (program, cli) => {
  program
    .command('backup')
    .description("write the ledger, keys and credentials to one file, under the store's passphrase")
    .argument('<file>', 'a new file, outside the store')
    .examples('curfew backup /mnt/backups/curfew-monday.backup')
    .action(async (file: string) => {
      const unlocking = await currentPassphrase();
      const { client } = await logInWith(cli, await unlock(cli, unlocking));
      const passphrase =
        'passphrase' in unlocking ? unlocking.passphrase : await readPassphraseFile(unlocking.passphraseFile);
      const result = await client.request('store/backup', { file: resolve(file), passphrase });
      cli.show(result, [
        `Wrote ${result.records} records and every credential to ${result.file}`,
        "Today's passphrase opens it. Retention cannot reach it, so delete it once it is no longer needed.",
      ]);
    });

  program
    .subcommand('restore', 'make a store from a backup; no grant or token comes back')
    .argument('<file>', 'what `curfew backup` wrote')
    .option('--key-file <file>', 'keep the master key in this file, in place of the OS keychain')
    .examples('curfew restore /mnt/backups/curfew-monday.backup')
    .action(async (file: string, { keyFile }: { keyFile?: string }) => {
      const home = storeHome();
      // The broker checks this under its lock. Here it spares the person typing a passphrase in vain.
      if (existsSync(storeFile(home))) {
        const hint = 'Move it out of the way with `curfew set-aside`, or set CURFEW_HOME to a new folder.';
        throw new CurfewError('already_exists', `${home} holds a store.`, hint);
      }
      await restoreBackup({ file, keyFile, passphrase: await backupPassphrase() });
      const { records, ledger_fault } = await (await cli.connect({ home })).request('broker/status', {});
      cli.show({ home, records, ledger_fault }, [
        `Restored ${records} records to ${home}.`,
        ledger_fault,
        'Read what you need with `curfew log`. Calls are refused until: curfew audit succeed',
      ]);
    });

  program
    .command('set-aside')
    .description('when no key is left: move the store out of the way, to make or restore another')
    .option('--yes', 'do not ask first')
    .examples('curfew set-aside')
    .action(async ({ yes }: { yes?: boolean }) => {
      const question = `End every grant, and set the store in ${storeHome()} aside?`;
      if (!yes && !(await confirm(question, 'Add --yes.'))) throw invalid('Nothing was changed.');
      const result = await setAside();
      cli.show(result, [
        `Nothing was deleted. To check its ledger: curfew audit verify ${join(result.kept_at, 'ledger')}`,
        'Next: `curfew init`, or `curfew restore FILE`.',
      ]);
    });
};

function describeLedger({
  name,
  records,
  first_time,
  last_time,
  left,
  damage,
  missing,
}: EarlierLedger): string[] {
  const times = first_time && last_time ? `, from ${at(first_time)} to ${at(last_time)}` : '';
  return [
    name,
    ...facts({
      Records: missing ? 'None can be read: its folder is no longer in the store.' : `${records}${times}`,
      Left: left && `${at(left.at)}, by ${left.by ?? 'an approver'}`,
      Reason: left?.reason,
      Fault: left?.fault,
      Damage: damage && [damage.message !== left?.fault && damage.message, describeUnreadable(damage)],
    }),
  ];
}

function backupPassphrase(): Promise<string> {
  const file = passphraseFile();
  if (file) return readPassphraseFile(file);
  const otherwise = 'Run it in a terminal, or set CURFEW_PASSPHRASE_FILE.';
  return ask('Passphrase, as it was at the backup:', { hidden: true, otherwise });
}
