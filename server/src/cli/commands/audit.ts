import { existsSync, statSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { storeFile, storeHome } from '../../machine/paths';
import { invalid, CurfewError, isCurfewError } from '../../protocol/errors';
import { notSetUp } from '../../sdk/socket';
import { ifPresent } from '../../verify/folder';
import { type OutsideNotes, tidyNote } from '../../verify/outside';
import { readVerifierKey, type Verification, verifyLedger } from '../../verify/verify-ledger';
import { plural } from '../../words/text';
import { exitCodes } from '../cli';
import { readText, readTextIfNamed } from '../input';
import type { CommandGroup } from '../program';

interface VerifyFlags {
  checkpoint?: string[];
  key?: string;
  timestampCa?: string;
}

export const auditCommands: CommandGroup = (program, cli) => {
  const audit = program
    .subcommand('audit', 'verify the ledger, and take evidence out of it')
    .examples(
      'curfew audit verify',
      'curfew audit checkpoint > checkpoint.txt; curfew audit key > key.txt',
      'curfew audit verify ledger-copy --checkpoint checkpoint.txt --key @key.txt',
      'curfew audit verify --checkpoint /mnt/audit',
    );

  audit
    .subcommand('verify', 'check every record and checkpoint, with no passphrase, master key or broker')
    .argument('[path]', 'a bundle, a ledger’s folder, or a store (default: this store)')
    .repeatable('--checkpoint <path>', 'a signed note that was kept elsewhere, or a witness’s folder')
    .option('--key <key>', 'a verifier key that was kept elsewhere, or @FILE')
    .option(
      '--timestamp-ca <file>',
      'for a bundle: PEM certificates of an authority that must have timestamped it',
    )
    .action(async (dir: string | undefined, options: VerifyFlags) => {
      const notes = await readOutsideNotes(options.checkpoint ?? []);
      const key = options.key?.startsWith('@') ? await readText(options.key.slice(1)) : options.key;
      if (dir !== undefined && existsSync(dir) && statSync(dir).isFile()) {
        const { verifyBundleFile } = await import('../verify-bundle.main');
        const timestampCa = await readTextIfNamed(options.timestampCa);
        const { result, findings } = await verifyBundleFile(dir, { ...notes, key, timestampCa });
        if (!result.ok) process.exitCode = exitCodes.failed;
        const ofLedgers = { last_good_checkpoint: null, uncovered: null, torn_tails: [] };
        cli.show(result, [...verificationLines({ ...result, ...ofLedgers }), ...findings]);
        return;
      }
      if (options.timestampCa !== undefined) {
        throw invalid(
          '--timestamp-ca is for a bundle: a ledger’s timestamps are encrypted.',
          'Export a bundle and verify that, or leave the option out.',
        );
      }
      const onProgress = process.stderr.isTTY ? drawProgress : undefined;
      const verifying = verifyLedger(ledgerIn(dir), { ...notes, key, dist: cli.dist, onProgress });
      const result = await verifying.finally(() => onProgress && process.stderr.write(clearLine));
      if (!result.ok) process.exitCode = exitCodes.failed;
      cli.show(result, verificationLines(result));
    });

  audit.subcommand('checkpoint', 'print a fresh signed note, to keep somewhere else').action(async () => {
    const { note } = await (await cli.connect()).request('audit/checkpoint', {});
    cli.show({ note }, note.trimEnd().split('\n'));
  });

  audit
    .subcommand('key', 'print the verifier key, to keep somewhere else')
    .argument('[dir]', 'a ledger’s folder, or a store (default: this store)')
    .action(async (dir: string | undefined) => {
      const verifier_key = await readVerifierKey(ledgerIn(dir), cli);
      cli.show({ verifier_key }, verifier_key);
    });
};

function ledgerIn(given: string | undefined): string {
  const dir = given ?? storeHome();
  const inside = join(dir, 'ledger');
  if (existsSync(inside) || existsSync(storeFile(dir))) return inside;
  if (given === undefined) throw notSetUp(dir);
  return dir;
}

const clearLine = '\r\x1b[K';
const barWidth = 30;

function drawProgress(checked: number, total: number): void {
  const bar = '#'.repeat(Math.floor((barWidth * checked) / Math.max(total, 1))).padEnd(barWidth, '.');
  process.stderr.write(`${clearLine}[${bar}] ${checked} of ${total} records`);
}

function verificationLines(result: Verification) {
  const { records_checked, chain_status, first_error, checkpoint_status, message, uncovered } = result;
  const { first_bad_seq, record_hash, expected_predecessor, observed_predecessor } = result;
  const { last_good_checkpoint: good, outside_checkpoints: outside } = result;
  const passedOver = outside?.passed_over
    ? `, ${outside.passed_over} not checked (of another ledger, or not tied to this bundle)`
    : '';
  const lines = (fields: Record<string, string | number | null>) =>
    Object.entries(fields).map(([key, value]) => `${key}: ${value ?? 'none'}`);
  const selfSigned = 'ledger (it vouches for itself; give --key to check who signed it)';
  return [
    ...lines({ records_checked, chain_status, first_error, checkpoint_status }),
    ...(first_bad_seq === null
      ? []
      : lines({ first_bad_seq, record_hash, expected_predecessor, observed_predecessor })),
    message !== null && `message: ${message}`,
    good && !result.ok && `last_good_checkpoint: ${plural(good.size, 'record')}, root ${good.root}`,
    uncovered && `uncovered: records ${uncovered.first} to ${uncovered.last}`,
    ...result.torn_tails.map(
      ({ seq, bytes }) =>
        `torn_tail: ${plural(bytes, 'byte')} at record ${seq}, from a write that did not finish`,
    ),
    outside && `outside_checkpoints: ${outside.checked} checked${passedOver}`,
    `key_source: ${result.key_source === 'outside' ? 'outside' : selfSigned}`,
  ];
}

/** Reads what `--checkpoint` named: files, and the folders of witnesses. */
async function readOutsideNotes(paths: string[]): Promise<OutsideNotes> {
  const [checkpoint, witnesses]: [string[], string[][]] = [[], []];
  for (const path of paths) {
    if ((await ifPresent(stat(path)))?.isDirectory()) witnesses.push(await readWitnessFolder(path));
    else checkpoint.push(await readNote(path));
  }
  return { checkpoint, witnesses };
}

/** A witness's folder has a folder for each ledger. Either may be named. */
async function readWitnessFolder(folder: string): Promise<string[]> {
  const inner = (await readdir(folder, { withFileTypes: true }))
    .filter((entry) => entry.isDirectory() && entry.name.startsWith('curfew-'))
    .map(({ name }) => join(folder, name));
  const notes = [];
  for (const each of [folder, ...inner]) {
    for (const name of await readdir(each)) {
      if (name.endsWith('.checkpoint')) notes.push(await readNote(join(each, name)));
    }
  }
  if (notes.length > 0) return notes;
  throw invalid(
    `There is no checkpoint in ${folder}.`,
    'Name a witness’s folder, or a clone of its repository.',
  );
}

async function readNote(file: string): Promise<string> {
  const text = await readText(file);
  try {
    return tidyNote(text);
  } catch (error) {
    throw isCurfewError(error)
      ? new CurfewError(error.reason, `${file}: ${error.message}`, error.hint)
      : error;
  }
}
