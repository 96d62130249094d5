/** Changes to a store's folder that are made under its lock, while no broker serves it. */
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { approverFile, lockFile, storeFile } from '../machine/paths';
import { replaceFile } from '../platform/files';
import { tryLock, type Lock } from '../platform/native';
import { CurfewError, invalid, isCurfewError, messageOf } from '../protocol/errors';
import type { InitInput } from '../protocol/approver';

/** Runs `job` under the store's lock, unless another process holds that. */
export async function withStoreLock<T>(home: string, job: () => Promise<T>): Promise<T | 'busy'> {
  try {
    const lock = lockStore(home);
    return lock ? await job().finally(() => lock.release()) : 'busy';
  } catch (error) {
    if (isCurfewError(error)) throw error;
    throw invalid(`Cannot change ${home}: ${messageOf(error)}`, 'Check that this user can write to it.');
  }
}

/**
 * Makes a store under its lock. The approver's key goes in first, so that a store never lacks one, and
 * whatever was in its place is put back if the rest fails.
 */
export async function initStore<T>(
  home: string,
  input: string,
  setUpStore: (request: unknown) => Promise<T>,
) {
  const { approver_file, ...request } = parse(input);
  const lock = lockNewStore(home);
  const path = approverFile(home);
  try {
    if (existsSync(storeFile(home))) throw alreadySetUp(home);
    const previous = existsSync(path) ? readFileSync(path) : undefined;
    await replaceFile(files, path, approver_file);
    try {
      return await setUpStore(request);
    } catch (error) {
      if (previous) await replaceFile(files, path, previous);
      else rmSync(path, { force: true });
      throw error;
    }
  } finally {
    lock.release();
  }
}

function lockStore(home: string): Lock | undefined {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  return tryLock(lockFile(home));
}

function parse(input: string): InitInput {
  try {
    const parsed = JSON.parse(input) as InitInput;
    if (typeof parsed.approver_file === 'string') return parsed;
  } catch {
    // Refused below.
  }
  throw invalid('The input is not a request to set up a store.', 'Run `curfew init`.');
}

function lockNewStore(home: string): Lock {
  let lock: Lock | undefined;
  try {
    lock = lockStore(home);
  } catch (error) {
    const hint = 'Set CURFEW_HOME to a folder that this user can write to.';
    throw invalid(`Cannot make a store in ${home}: ${messageOf(error)}`, hint);
  }
  if (lock) return lock;
  if (existsSync(storeFile(home))) throw alreadySetUp(home);
  throw new CurfewError('already_exists', `Another process is setting up ${home}.`, 'Let it finish.');
}

function alreadySetUp(home: string): CurfewError {
  const hint = 'To make another store, set CURFEW_HOME to a new folder.';
  return new CurfewError('already_exists', `Curfew is already set up in ${home}.`, hint);
}
