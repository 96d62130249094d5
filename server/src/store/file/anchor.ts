/**
 * Decides which folder may move a store's anchor. A store and a copy of it have the same id and the same
 * keys, so the anchor is kept with the path of the folder that it belongs to.
 */
import { type Files, realPath } from '../../platform/files';
import type { Anchor, Secrets } from '../../platform/secrets';
import { storeFile } from '../../machine/paths';
import type { KeySource } from '../vault/key-source';
import { ifPresent } from '../../verify/folder';
import { readStoreFile } from '../store-file';

interface AnchorOptions {
  home: string;
  source: KeySource;
  vault: Secrets;
  files: Files;
}

/** Its presence in the vault says that this store uses the second anchor. */
const secondAnchorMark = 'anchor/second';

/**
 * A folder that has moved takes the anchor along, and is checked against it like any other. While the
 * anchor's folder still holds the store, any other folder is a copy, and gets `copyOf`.
 */
export async function openAnchor(options: AnchorOptions): Promise<Anchor> {
  const { source, vault, files } = options;
  const here = realPath(options.home);
  const made = await timeMade(options);
  const isSecond = await usesSecondAnchor(options, here, made);
  const checkpoint = isSecond ? source.entry('second-anchor') : source.anchor;
  const ownerEntry = source.entry(isSecond ? 'second-folder' : 'folder');
  let owner = await ownerEntry.read();
  const isCopy = owner !== undefined && (await holdsSameStore(files, owner, here));

  return {
    copyOf: isCopy ? owner : undefined,
    read: async () => (await checkpoint.read()) ?? (isSecond ? source.anchor.read() : undefined),
    async write(note) {
      if (isCopy) throw new Error('A copy of a store may not move its anchor.');
      if (isSecond && owner === undefined) await source.entry('second-made').write(String(made));
      await checkpoint.write(note);
      if (owner !== here) await ownerEntry.write(here);
      owner = here;
      if (isSecond && vault.get(secondAnchorMark) === undefined) await vault.put(secondAnchorMark, '');
    },
  };
}

/**
 * The first release recorded no folder, so the first folder to open one of its stores may be a copy. That folder
 * goes on under a second anchor, which starts where the first stands. The first anchor is left for an original
 * that is opened later, which is recognised by its older store.json.
 */
async function usesSecondAnchor(
  { source, vault }: AnchorOptions,
  here: string,
  made: number,
): Promise<boolean> {
  if (vault.get(secondAnchorMark) !== undefined) return true;
  if ((await source.entry('folder').read()) !== undefined) return false;
  const secondMade = await source.entry('second-made').read();
  // A store that was just set up or restored has no anchor yet.
  if (secondMade === undefined) return (await source.anchor.read()) !== undefined;
  return made >= Number(secondMade) || (await source.entry('second-folder').read()) === here;
}

/** When this folder's store.json was made. Infinity if the disk does not say, or the file is plainly a copy. */
async function timeMade({ home, files }: AnchorOptions): Promise<number> {
  const { birthtimeMs = 0, mtimeMs = 0 } = (await ifPresent(files.stat(storeFile(home)))) ?? {};
  // A file is made before it is written, unless a copy has carried its time over.
  return birthtimeMs > 0 && birthtimeMs <= mtimeMs ? birthtimeMs : Infinity;
}

/** Whether `folder` is another folder than `here`, with a store that has the same anchor. */
async function holdsSameStore(files: Files, folder: string, here: string): Promise<boolean> {
  if (folder === here) return false;
  const describe = async (home: string) => {
    const [{ store, key_file }, { dev, ino }] = await Promise.all([
      readStoreFile(home, files),
      files.stat(home, { bigint: true }),
    ]);
    return { anchor: `${store} ${key_file ? realPath(key_file) : ''}`, inode: `${dev} ${ino}` };
  };
  // No broker of this user can run on a store that it cannot read.
  const other = await describe(folder).catch(() => undefined);
  if (!other) return false;
  const own = await describe(here);
  return other.anchor === own.anchor && other.inode !== own.inode;
}
