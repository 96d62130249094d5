import { cannotIdentify, ifVisible } from '../../machine/processes';
import { nativeLibrary } from '../native-library';
import type { ProcessTable } from './table';

// Numbers and offsets are those of <winnt.h> and <winternl.h> for 64-bit processes.
const access = { query: 0x1000 | 0x100000, memory: 0x1000 | 0x10 };
const basicInfo = { size: 48, peb: 8, parent: 40 };
const pebParameters = 0x20;
const parameters = { workingFolder: 0x38, commandLine: 0x70 };
const stillRunning = 0x102;
const longestPath = 32_768;
/** A start value counts 100 ns from 1601. */
const msBefore1970 = 11_644_473_600_000;

/** The Win32 errors that mean "gone" or "not yours to see", by the names that `ifVisible` knows. */
const errorCodes: Partial<Record<number, string>> = { 5: 'EACCES', 87: 'ESRCH' };

const system = nativeLibrary('kernel32.dll', {
  open: 'intptr_t OpenProcess(uint32_t, int, uint32_t)',
  close: 'int CloseHandle(intptr_t)',
  wait: 'uint32_t WaitForSingleObject(intptr_t, uint32_t)',
  times: 'int GetProcessTimes(intptr_t, void *, void *, void *, void *)',
  imageName: 'int QueryFullProcessImageNameW(intptr_t, uint32_t, void *, void *)',
  readMemory: 'int ReadProcessMemory(intptr_t, uint64_t, void *, size_t, void *)',
  lastError: 'uint32_t GetLastError()',
});
const ntdll = nativeLibrary('ntdll.dll', {
  query: 'int NtQueryInformationProcess(intptr_t, int, void *, uint32_t, void *)',
});

export const windows: ProcessTable = {
  orphansKeepParentPid: true,
  entry: (pid) =>
    ifVisible(() =>
      withProcess(pid, access.query, (handle) => {
        const start = startOf(handle);
        if (start === undefined) return undefined;
        return {
          pid,
          parent: Number(basicInfoOf(handle).readBigUInt64LE(basicInfo.parent)),
          start,
          forked: false,
          executable: executableOf(handle),
          args: splitCommandLine(parameter(pid, parameters.commandLine) ?? ''),
        };
      }),
    ),
  startOf: (pid) => withProcess(pid, access.query, startOf),
  workingFolder: (pid) => parameter(pid, parameters.workingFolder),
  startedAs: () => undefined,
  uid: () => undefined,
  startTime: (start) => Number(BigInt(start) / 10_000n) - msBefore1970,
  image: (_pid, executable) => executable,
  origin: () => Promise.resolve({}),
};

/** Splits as the C runtime does: quotes group words, and backslashes are special only before a quote. */
export function splitCommandLine(line: string): string[] {
  const words = line.match(/(?:\\.(?<=[\\"])|"(?:\\[\\"]|[^"])*"?|[^ \t"])+/gs) ?? [];
  const unquote = (_: string, slashes: string, quote: string) =>
    quote ? '\\'.repeat(slashes.length >> 1) + '"'.repeat(slashes.length % 2) : slashes;
  return words.map((word) => word.replace(/(\\*)("?)/g, unquote)).filter(Boolean);
}

/** While the handle is open, Windows gives the pid to no other process. */
function withProcess<T>(pid: number, rights: number, read: (handle: number) => T): T {
  const handle = system().open(rights, 0, pid);
  check(handle);
  try {
    return read(handle);
  } finally {
    system().close(handle);
  }
}

/** Undefined for a process that has exited, which stays listed while anyone holds a handle to it. */
function startOf(handle: number): string | undefined {
  const state = system().wait(handle, 0);
  if (state === 0) return undefined;
  check(Number(state === stillRunning));
  const [created, unused] = [new BigUint64Array(1), new BigUint64Array(1)];
  check(system().times(handle, created, unused, unused, unused));
  return String(created[0]);
}

function executableOf(handle: number): string {
  const path = Buffer.alloc(2 * longestPath);
  const length = Uint32Array.of(longestPath);
  check(system().imageName(handle, 0, path, length));
  return path.toString('utf16le', 0, 2 * Number(length[0]));
}

function basicInfoOf(handle: number): Buffer {
  const info = Buffer.alloc(basicInfo.size);
  const status = ntdll().query(handle, 0, info, info.length, null);
  if (status !== 0) throw cannotIdentify(`Windows status ${(status >>> 0).toString(16)}`);
  return info;
}

/** One of the strings that a process was started with. They are kept in its own memory. */
function parameter(pid: number, offset: number): string | undefined {
  return ifVisible(() =>
    withProcess(pid, access.memory, (handle) => {
      const read = (address: bigint, size: number) => {
        const bytes = Buffer.alloc(size);
        if (size > 0) check(system().readMemory(handle, address, bytes, size, null));
        return bytes;
      };
      const peb = basicInfoOf(handle).readBigUInt64LE(basicInfo.peb);
      const block = read(peb + BigInt(pebParameters), 8).readBigUInt64LE();
      const text = read(block + BigInt(offset), 16);
      return read(text.readBigUInt64LE(8), text.readUInt16LE(0)).toString('utf16le');
    }),
  );
}

function check(result: number): void {
  if (result) return;
  const number = system().lastError();
  throw Object.assign(new Error(`Windows error ${number}`), { code: errorCodes[number] });
}
