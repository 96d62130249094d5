/** Where things are on this machine: the store's files, the broker's socket, and loopback. */
import { lstatSync, mkdirSync, realpathSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Surroundings } from '../protocol/credential';
import { CurfewError } from '../protocol/errors';

/** macOS silently cuts a socket's path at 104 bytes, and Linux at 108. */
const longestSocketPath = 103;

/** The store's folder: the one given, else `CURFEW_HOME`, else `~/.curfew`. */
export function storeHome(given?: string): string {
  const home = given ?? process.env.CURFEW_HOME;
  // Settings files, unlike shells, hand over `~` as it was typed.
  return home ? resolve(home.replace(/^~(?=$|[/\\])/, homedir)) : join(homedir(), '.curfew');
}

/** Written last by set-up, so a folder without it is not a store. */
export const storeFile = (home: string): string => join(home, 'store.json');
export const approverFile = (home: string): string => join(home, 'approver.json');
export const lockFile = (home: string): string => join(home, 'broker.lock');
/** Empty. A broker that reads its ledger's segments at start touches it at each one, and then removes it. */
export const startingFile = (home: string): string => join(home, 'broker.starting');
export const logFile = (home: string): string => join(home, 'broker.log');

/** Where a store's broker listens. It reads no variable, since MCP clients strip the environment. */
export function socketPath(home: string): string {
  const real = realpathSync.native(home);
  if (process.platform === 'win32') return `\\\\.\\pipe\\curfew-${shortName(real)}`;
  const inStore = join(real, 'broker.sock');
  if (Buffer.byteLength(inStore) <= longestSocketPath) return inStore;
  return join(runtimeFolder(), `${shortName(real)}.sock`);
}

/** A folder with a short path that only this user can enter. */
export function runtimeFolder(): string {
  const user = process.getuid?.();
  return privateFolder(user === undefined ? join(tmpdir(), 'curfew') : `/tmp/curfew-${user}`);
}

/** Makes `folder` if need be, and refuses one in which someone else could have put a socket of theirs. */
export function privateFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (process.platform === 'win32') return folder;
  const found = lstatSync(folder);
  if (found.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0) return folder;
  throw new CurfewError(
    'broker_unreachable',
    `${folder} is not private to this user.`,
    'Remove it, and Curfew will make it again.',
  );
}

/** A file name that stands for `text`. Loading crypto here spares most CLI calls its start-up time. */
export function shortName(text: string): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', text).slice(0, 32);
}

/** Whether traffic to `host`, a name or an address, stays on this machine. */
export function isLoopback(host: string): boolean {
  return isIPv4(host) ? host.startsWith('127.') : ['localhost', '::1', '[::1]'].includes(host.toLowerCase());
}

/** Where this person's programs and keys are. The broker has a clean environment, so an approver's client tells it. */
export function surroundings(): Surroundings {
  const { PATH: path = '', SSH_AUTH_SOCK: ssh_auth_sock } = process.env;
  return { home: homedir(), path, ssh_auth_sock };
}
