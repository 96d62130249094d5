import type { KeyObject } from 'node:crypto';
import { approverFile, storeHome } from '../machine/paths';
import { CurfewError, invalid, messageOf } from '../protocol/errors';
import type { MethodName, Params } from '../protocol/methods';
import { type Approver, logIn } from '../sdk/approver';
import type { Connection } from '../sdk/client';
import { describeKey, readPassphraseFile, type Unlocking, unlockKey } from '../sdk/key-file';
import { passphraseWarning } from '../words/passphrase';
import type { Cli } from './cli';
import { ask, hasTerminal } from './prompt';

export interface ApproverLogin {
  client: Connection;
  approver: Approver;
}

export const passphraseFile = () => process.env.CURFEW_PASSPHRASE_FILE || undefined;

/** Asks for the passphrase, and gives a connection with the duties of the terminal's key. */
export async function asApprover(cli: Cli): Promise<ApproverLogin> {
  return logInWith(cli, await unlock(cli));
}

/** For a command that makes one request as an approver. */
export async function approverRequest<M extends MethodName>(cli: Cli, method: M, params: Params<M>) {
  return (await asApprover(cli)).client.request(method, params);
}

export async function logInWith(cli: Cli, key: KeyObject, { start = true } = {}): Promise<ApproverLogin> {
  const client = await cli.connect({ home: storeHome(), start });
  return { client, approver: await logIn(client, key) };
}

export const signOption = ['--sign', 'ask for the passphrase first, so that the record names you'] as const;

/**
 * A connection for what needs no key, such as a revoke. It logs in all the same, so that the record names the
 * person, if they ask for that or have named both their key and its passphrase. A failure to log in stops nothing.
 */
export async function asAuthor(cli: Cli, connected?: Connection): Promise<Connection> {
  const client = connected ?? (await cli.connect());
  const hasOwnKey = !cli.remote && process.env.CURFEW_APPROVER_FILE && passphraseFile();
  if (!cli.options.sign && !hasOwnKey) return client;
  try {
    await logIn(client, await unlock(cli));
  } catch (error) {
    cli.note(`Going on without your key, so the record will not name you. ${messageOf(error)}`);
  }
  return client;
}

/** The store's own key file, or that of another enrolled person. */
export function keyFilePath(): string {
  return process.env.CURFEW_APPROVER_FILE || approverFile(storeHome());
}

export function canUnlock(cli: Cli): boolean {
  return !cli.remote && (passphraseFile() !== undefined || hasTerminal());
}

export async function unlock(cli: Cli, unlocking?: Unlocking): Promise<KeyObject> {
  if (cli.remote) {
    const hint = 'Run it where the broker runs, with no --url or CURFEW_URL.';
    throw new CurfewError(
      'not_permitted',
      'This is for an approver, and WebSocket is for agents only.',
      hint,
    );
  }
  return unlockKey(storeHome(), unlocking ?? (await currentPassphrase()), keyFilePath());
}

export async function currentPassphrase(): Promise<Unlocking> {
  const { fromFile } = await describeKey(storeHome(), keyFilePath());
  const file = passphraseFile();
  if (file) return { passphraseFile: file };
  if (hasTerminal()) return { passphrase: await ask('Passphrase:', { hidden: true }) };
  const hint = fromFile
    ? 'Set CURFEW_PASSPHRASE_FILE, or run it in a terminal.'
    : 'A person must run it in a terminal.';
  throw new CurfewError('not_permitted', 'This needs an approver’s passphrase.', hint);
}

interface NewPassphrase {
  passphrase: string;
  fromFile: boolean;
}

/** For a key of an existing store. It may come from `file` only if the store was set up that way. */
export async function nextPassphrase(cli: Cli, file?: string): Promise<NewPassphrase> {
  const { fromFile } = await describeKey(storeHome(), keyFilePath());
  if (file === undefined) {
    const otherwise = `Run it in a terminal${fromFile ? ', or give --new-passphrase-file' : ''}.`;
    return { passphrase: await choosePassphrase(cli, otherwise), fromFile };
  }
  if (fromFile) return { passphrase: warnIfShort(cli, await readPassphraseFile(file)), fromFile };
  const message =
    'This store was not set up with CURFEW_PASSPHRASE_FILE, so it takes no passphrase from a file.';
  throw new CurfewError('not_permitted', message, 'Type the new passphrase on a terminal.');
}

/** For a new store: from `CURFEW_PASSPHRASE_FILE` if that is set. */
export async function firstPassphrase(cli: Cli): Promise<NewPassphrase> {
  const file = passphraseFile();
  if (file) return { passphrase: warnIfShort(cli, await readPassphraseFile(file)), fromFile: true };
  const otherwise = 'Run it in a terminal, or for automation set CURFEW_PASSPHRASE_FILE.';
  return { passphrase: await choosePassphrase(cli, otherwise), fromFile: false };
}

async function choosePassphrase(cli: Cli, otherwise: string): Promise<string> {
  const passphrase = warnIfShort(cli, await ask('New passphrase:', { hidden: true, otherwise }));
  if (passphrase === (await ask('The same again:', { hidden: true, otherwise }))) return passphrase;
  throw invalid('The two passphrases differ.', 'Nothing was changed. Try again.');
}

function warnIfShort(cli: Cli, passphrase: string): string {
  const warning = passphraseWarning(passphrase);
  if (warning) cli.note(warning);
  return passphrase;
}
