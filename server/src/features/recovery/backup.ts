import { dirname, isAbsolute } from 'node:path';
import type { CopiedFile } from '../../store/ledger';
import { syncFolder, isInside } from '../../platform/files';
import { newId } from '../../platform/ids';
import { CurfewError, invalid, isCurfewError, messageOf } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import { approverFile } from '../../machine/paths';
import { ifPresent } from '../../verify/folder';
import type { FeatureContext } from '../feature';
import { writeBackup } from './backup-file';

/** What a backup holds, in this order. The ledger's files go by their own names, after the prefix. Those of each earlier ledger follow, after its name. */
export const members = { vault: 'vault', approver: 'approver.json', ledger: 'ledger/' };

type BackupSource = Pick<FeatureContext, 'home' | 'files' | 'ledger' | 'vault'>;

export async function checkDestination({ home, files }: BackupSource, file: string): Promise<void> {
  if (!isAbsolute(file)) throw invalid('A backup needs an absolute path.', 'Give the whole path.');
  if (isInside(home, file)) {
    throw invalid('A backup inside the store would be lost with it.', `Name a file outside ${home}.`);
  }
  if (await ifPresent(files.stat(file)).catch(cannotWrite)) {
    throw new CurfewError('already_exists', `${file} exists already.`, 'Name a new file.');
  }
}

/** The file appears whole or not at all. The caller must keep credentials from changing meanwhile. */
export function backUp(source: BackupSource, { file, passphrase }: Params<'store/backup'>) {
  const { home, files, ledger, vault } = source;

  async function* contents(ledgerFiles: AsyncIterable<CopiedFile>): AsyncGenerator<CopiedFile> {
    yield { name: members.vault, bytes: Buffer.from(await vault.backup(passphrase)) };
    const approver = await ifPresent(files.readFile(approverFile(home)));
    if (approver) yield { name: members.approver, bytes: approver };
    for await (const { name, bytes } of ledgerFiles) yield { name: members.ledger + name, bytes };
    for (const folder of await ledger.folders.earlier()) {
      for await (const { name, bytes } of ledger.folders.files(folder))
        yield { name: `${folder}/${name}`, bytes };
    }
  }

  return ledger.copy(async ({ checkpoint, size, files: ledgerFiles }): Promise<Result<'store/backup'>> => {
    const draft = `${file}.${newId('b')}.tmp`;
    const handle = await files.open(draft, 'wx', 0o600).catch(cannotWrite);
    try {
      const bytes = await writeBackup(handle, passphrase, contents(ledgerFiles));
      await handle.sync();
      await handle.close();
      await checkDestination(source, file);
      await files.rename(draft, file);
      await syncFolder(files, dirname(file));
      return { file, bytes, records: size, checkpoint };
    } catch (error) {
      await handle.close();
      await files.rm(draft, { force: true });
      return cannotWrite(error);
    }
  });
}

function cannotWrite(error: unknown): never {
  if (isCurfewError(error)) throw error;
  const hint = 'Name a file in a folder that exists, can be written to and has space.';
  throw invalid(`Cannot write the backup: ${messageOf(error)}`, hint);
}
