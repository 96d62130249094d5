/** Restoring a backup, and setting a store aside. Both run with no broker on the store. */
import { dirname, join } from 'node:path';
import { approverFile, storeFile } from '../../machine/paths';
import { type Clock, isoTime } from '../../platform/clock';
import { type Files, replaceFile, syncFolder } from '../../platform/files';
import { CurfewError, invalid, isCurfewError, messageOf } from '../../protocol/errors';
import type { RestoreRequest } from '../../protocol/approver';
import { earlierLedgerName } from '../../protocol/methods/log';
import { markRestored } from '../../store/file/open';
import { ledgerDir } from '../../store/file/state';
import type { KeySource } from '../../store/vault/key-source';
import { restoreVault, vaultPath } from '../../store/vault/vault';
import { ifPresent } from '../../verify/folder';
import { members } from './backup';
import { damagedBackup, readBackup } from './backup-file';

/** Whoever made a backup chose its members' names, so none may reach outside a ledger's folder. */
const ledgerFileName = /^([\w-]+)\/(?:torn\/)?\w[\w-]*(?:\.\w+)?$/;

interface RestoreFolder {
  /** A folder with no store in it. The caller holds its lock. */
  home: string;
  source: KeySource;
  files: Files;
}

/** Unpacks a backup, and then calls `finish`. If any of that fails, it takes away what it made. */
export async function restore(to: RestoreFolder, request: RestoreRequest, finish: () => Promise<void>) {
  const { home, files } = to;
  const made = [storeFile(home), vaultPath(to), approverFile(home), ledgerDir(home)];
  for (const path of made) await expectAbsent(to, path);
  try {
    const backup = await unpack(to, request, made);
    await markRestored(await restoreVault({ ...to, backup, passphrase: request.passphrase }), to);
    await finish();
  } catch (error) {
    for (const path of made) await files.rm(path, { recursive: true, force: true });
    if (isCurfewError(error)) throw error;
    throw invalid(`Cannot restore: ${messageOf(error)}`, 'Check the path, and that the disk has space.');
  }
}

async function expectAbsent({ home, files }: RestoreFolder, path: string): Promise<void> {
  if (!(await ifPresent(files.stat(path)))) return;
  const hint = 'Move it out of the way with `curfew set-aside`, or set CURFEW_HOME to a new folder.';
  throw new CurfewError('already_exists', `${home} holds a store, or part of one.`, hint);
}

/** Writes the members that are files, and resolves with the vault's. It adds each earlier ledger's folder to `made`. */
async function unpack(
  to: RestoreFolder,
  { file, passphrase }: RestoreRequest,
  made: string[],
): Promise<string> {
  const { home, files } = to;
  const handle = await files.open(file, 'r');
  let vault: string | undefined;
  try {
    for await (const { name, bytes } of readBackup(handle, passphrase)) {
      const [, folder = ''] = ledgerFileName.exec(name) ?? [];
      if (earlierLedgerName.test(folder) && !made.includes(join(home, folder))) {
        await expectAbsent(to, join(home, folder));
        made.push(join(home, folder));
      }
      if (name === members.vault) vault = bytes.toString();
      else if (name === members.approver) await replaceFile(files, approverFile(home), bytes);
      else if (`${folder}/` === members.ledger || earlierLedgerName.test(folder)) {
        const path = join(home, name);
        await files.mkdir(dirname(path), { recursive: true, mode: 0o700 });
        await replaceFile(files, path, bytes);
      } else throw damagedBackup('holds a file that is no part of a store');
    }
  } finally {
    await handle.close();
  }
  if (vault === undefined) throw damagedBackup('holds no vault');
  await syncFolder(files, home);
  return vault;
}

/** What makes a store. The launcher that agents were pointed at stays, as does whatever else is there. */
const storeFileName =
  /^(store\.json|approver\.json|vault\.json|broker\.log|cache|markers|ledger(\.next|\.reserve|-\d{8}T\d{6}Z-[0-9a-f]{8})?)$/;

/** Moves a store, or what is left of one, into a new folder inside `home`. The caller holds its lock. */
export async function setAside(home: string, { files, clock }: { files: Files; clock: Clock }) {
  const names = (await files.readdir(home)).filter((name) => storeFileName.test(name));
  if (names.length === 0) {
    throw new CurfewError('not_set_up', `There is no store in ${home}.`, 'Run `curfew init`.');
  }
  const keptAt = join(home, `set-aside-${isoTime(clock.now()).replace(/[-:.]/g, '')}`);
  await files.mkdir(keptAt, { mode: 0o700 });
  // Once store.json has gone, no broker starts on the rest.
  names.sort((a, b) => Number(b === 'store.json') - Number(a === 'store.json'));
  for (const name of names) await files.rename(join(home, name), join(keptAt, name));
  await syncFolder(files, keptAt);
  await syncFolder(files, home);
  return { kept_at: keptAt };
}
