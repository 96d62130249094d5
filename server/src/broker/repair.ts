/** What `broker.js` does to a store's folder while no broker serves it. */
import { randomUUID } from 'node:crypto';
import { RestoreRequest } from '../protocol/setup';
import { restore, setAside } from '../features/recovery/restore';
import { type Machine, realMachine } from './machine';
import { parseParams } from '../fronts/rpc/params';
import { keySourceOf, type StoreFile, writeStoreFile } from '../store/store-file';

interface Job {
  home: string;
  dist: string;
  request: unknown;
}

export async function restoreStore(
  { home, dist, request }: Job,
  { files }: Pick<Machine, 'files'> = realMachine(dist),
): Promise<object> {
  const parsed = parseParams(RestoreRequest, request);
  // A new name in the key source, so that a store that still exists keeps its master key and its anchor.
  const file: StoreFile = { version: 1, store: randomUUID(), key_file: parsed.key_file };
  const source = keySourceOf(file, dist, files, 'restore BACKUP');
  await restore({ home, source, files }, parsed, () => writeStoreFile(home, file, files));
  return {};
}

export function setStoreAside({ home, dist }: Omit<Job, 'request'>): Promise<object> {
  return setAside(home, realMachine(dist));
}
