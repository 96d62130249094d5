/** The two things that the broker needs of the OS and Node does not offer. */
import koffi from 'koffi';
import { closeSync, constants, fstatSync, ftruncateSync, openSync, statSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { nativeLibrary } from './native-library';
import { osHandleOf } from './socket-handle';

export interface Lock {
  /** False once the file has been removed or replaced, when the lock keeps nobody out any more. */
  holds(): boolean;
  release(): void;
}

const LOCK_EX = 2;
const LOCK_NB = 4;
/** libuv's flag for opening a file on Windows with no sharing. */
const UV_FS_O_EXLOCK = 0x10000000;

/** The socket option whose value starts with the peer's pid: `SO_PEERCRED`, or `LOCAL_PEERPID`. */
const peerOptions: Partial<Record<NodeJS.Platform, { level: number; name: number; bytes: number }>> = {
  linux: { level: 1, name: 17, bytes: 12 },
  darwin: { level: 0, name: 2, bytes: 4 },
};

const libc = nativeLibrary(null, {
  flock: 'int flock(int, int)',
  getsockopt: 'int getsockopt(int, int, int, void *, void *)',
});
const kernel32 = nativeLibrary('kernel32.dll', {
  pipeClient: 'int GetNamedPipeClientProcessId(intptr_t, void *)',
});

/**
 * Locks `path` and writes this pid in it, or returns undefined if it is locked already.
 * The OS lets go however the process ends.
 */
export function tryLock(path: string): Lock | undefined {
  const fd = process.platform === 'win32' ? openUnshared(path) : openLocked(path);
  if (fd === undefined) return undefined;
  try {
    writeSync(fd, `${process.pid}\n`, 0);
    ftruncateSync(fd, `${process.pid}\n`.length);
  } catch {
    // The pid is only for people. A full disk must not keep away the broker that revokes.
  }
  const { ino } = fstatSync(fd);
  return {
    // Windows lets nobody remove a file that is open like this.
    holds: () => process.platform === 'win32' || statSync(path, { throwIfNoEntry: false })?.ino === ino,
    release: () => closeSync(fd),
  };
}

function openLocked(path: string): number | undefined {
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
  if (libc().flock(fd, LOCK_EX | LOCK_NB) === 0) return fd;
  const errno = koffi.errno();
  closeSync(fd);
  if (errno === koffi.os.errno.EWOULDBLOCK) return undefined;
  throw Object.assign(new Error(`cannot lock ${path} (errno ${errno})`), { syscall: 'flock' });
}

function openUnshared(path: string): number | undefined {
  try {
    return openSync(path, constants.O_RDWR | constants.O_CREAT | UV_FS_O_EXLOCK, 0o600);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EBUSY') return undefined;
    throw error;
  }
}

/**
 * The process that connected, from the kernel. Undefined if the kernel does not say, as for a process in a
 * pid namespace that this one cannot see.
 */
export function peerPid(socket: Socket): number | undefined {
  if (process.platform === 'win32') return pipeClientPid(socket);
  const option = peerOptions[process.platform];
  const fd = (socket as { _handle?: { fd?: number } | null })._handle?.fd;
  if (!option || fd === undefined) return undefined;
  const value = new Int32Array(3);
  const failed = libc().getsockopt(fd, option.level, option.name, value, Uint32Array.of(option.bytes));
  return failed || value[0] === 0 ? undefined : value[0];
}

function pipeClientPid(socket: Socket): number | undefined {
  const pipe = osHandleOf(socket);
  const pid = new Uint32Array(1);
  return pipe !== undefined && kernel32().pipeClient(pipe, pid) && pid[0] !== 0 ? pid[0] : undefined;
}
