import { rm, writeFile } from 'node:fs/promises';
import type { Duty } from '../../protocol/approver';
import { invalid, messageOf } from '../../protocol/errors';
import { publicKeyOf } from '../../protocol/signing';
import { generateKey } from '../../sdk/approver';
import { saveKeyAt, sealKey } from '../../sdk/key-file';
import type { Cli } from '../cli';
import { at, table } from '../format';
import { approverRequest, asApprover, keyFilePath, nextPassphrase, unlock } from '../login';
import { each } from '../options';
import type { CommandGroup } from '../program';

interface EnrolOptions {
  duty: string[];
  label?: string;
  publicKey?: string;
  out?: string;
  newPassphraseFile?: string;
}

const duties: Duty[] = ['approve', 'configure', 'audit', 'retain'];
const newPassphraseOption = [
  '--new-passphrase-file <file>',
  'for automation, in a store that was set up for it',
] as const;

export const approverCommands: CommandGroup = (program, cli) => {
  const approvers = program
    .subcommand('approver', 'list, enrol or remove the keys that may decide')
    .examples(
      'curfew approver enrol sam --duty approve,audit --out sam.json',
      'CURFEW_APPROVER_FILE=sam.json curfew watch',
    );

  approvers.subcommand('list', 'list the enrolled keys').action(async () => {
    const list = await approverRequest(cli, 'approver/list', {});
    const rows = list.approvers.map((one) => [
      one.key,
      one.person,
      one.label,
      one.duties.join(','),
      at(one.enrolled_at),
    ]);
    cli.show(list, table(['KEY', 'PERSON', 'LABEL', 'DUTIES', 'ENROLLED'], rows, ''));
  });

  approvers
    .subcommand('enrol <person>', 'enrol a key for a person, with duties that you have yourself')
    .requiredOption('--duty <duty>', `${duties.join(', ')}; may be repeated`, each)
    .option('--out <file>', 'make a key in this new file, under a passphrase that its person types')
    .exclusive('--public-key <base64>', 'or enrol the Ed25519 key that they have', [
      'out',
      'newPassphraseFile',
    ])
    .option('--label <text>', 'where the key lives (default: terminal)')
    .option(...newPassphraseOption)
    .action((person: string, options: EnrolOptions) => enrol(cli, person, options));

  approvers
    .subcommand('remove', 'remove a key; no duty may be left without one')
    .argument('<key>', 'its id, from `curfew approver list`')
    .action(async (key: string) => {
      cli.show(await approverRequest(cli, 'approver/remove', { key }), `Removed ${key}.`);
    });

  program
    .subcommand('passphrase', 'change the passphrase')
    .examples('curfew passphrase change')
    .subcommand('change', 'put the same key under a new passphrase')
    .option(...newPassphraseOption)
    .action(async ({ newPassphraseFile }: { newPassphraseFile?: string }) => {
      const key = await unlock(cli);
      const { passphrase, fromFile } = await nextPassphrase(cli, newPassphraseFile);
      await saveKeyAt(keyFilePath(), key, passphrase, fromFile);
      cli.show({}, 'The passphrase is changed.');
    });

  program
    .subcommand('vault', 'rotate the master key')
    .examples('curfew vault rotate')
    .subcommand('rotate', 'encrypt the vault under a new master key, in the same keychain or key file')
    .action(async () => {
      cli.show(
        await approverRequest(cli, 'vault/rotate', {}),
        'The master key is rotated. Replace any copy of the old one.',
      );
    });
};

async function enrol(cli: Cli, person: string, options: EnrolOptions): Promise<void> {
  const { label = 'terminal', publicKey, out, newPassphraseFile } = options;
  const enrolee = { person, label, duties: options.duty.flatMap((list) => list.split(',')).map(parseDuty) };
  if (publicKey !== undefined) {
    const view = await (await asApprover(cli)).approver.enrol({ ...enrolee, public_key: publicKey });
    cli.show(view, `Enrolled ${view.key} for ${person}.`);
    return;
  }
  if (out === undefined)
    throw invalid('Say which key to enrol.', 'Give --out FILE to make one, or --public-key.');

  const { approver } = await asApprover(cli);
  if (newPassphraseFile === undefined) cli.note(`Now let ${person} choose a passphrase for the new key.`);
  const { passphrase, fromFile } = await nextPassphrase(cli, newPassphraseFile);
  const key = generateKey();
  const sealed = await sealKey(key, passphrase, fromFile);
  await writeFile(out, sealed, { flag: 'wx', mode: 0o600, flush: true }).catch((error: unknown) => {
    throw invalid(`Cannot make ${out}: ${messageOf(error)}`, 'Name a new file. Nothing was enrolled.');
  });
  const view = await approver
    .enrol({ ...enrolee, public_key: publicKeyOf(key) })
    .catch(async (error: unknown) => {
      await rm(out);
      throw error;
    });
  cli.show(view, `Enrolled ${view.key} for ${person}, who uses it by setting CURFEW_APPROVER_FILE to ${out}`);
}

function parseDuty(text: string): Duty {
  const duty = duties.find((one) => one === text.trim());
  if (!duty) throw invalid(`There is no duty named ${text}.`, `The duties are ${duties.join(', ')}.`);
  return duty;
}
