import koffi from 'koffi';
import { getSystemErrorName } from 'node:util';
import { cannotIdentify, ifVisible } from '../../machine/processes';
import { nativeLibrary } from '../native-library';
import { type ProcessTable, runTool } from './table';

// Numbers and offsets are those of <sys/proc_info.h> and <sys/sysctl.h>.
const bsdInfo = { flavor: 3, size: 136, flags: 0, status: 4, parent: 16, uid: 20, seconds: 120, micros: 128 };
const vnodePathInfo = { flavor: 9, size: 2352, workingFolder: 152 };
const kernProcArgs2 = [1, 49];
const zombieStatus = 5;
const execFlag = 0x4000;
const longestPath = 4096;
const longestArgs = 1024 * 1024;

const system = nativeLibrary('/usr/lib/libSystem.B.dylib', {
  pidInfo: 'int proc_pidinfo(int, int, uint64_t, void *, int)',
  pidPath: 'int proc_pidpath(int, void *, uint32_t)',
  sysctl: 'int sysctl(void *, unsigned int, void *, void *, void *, size_t)',
});

export const macos: ProcessTable = {
  entry(pid) {
    const info = ifVisible(() => pidInfo(pid, bsdInfo));
    const start = info && startIn(info);
    if (!info || start === undefined) return undefined;
    return {
      pid,
      parent: info.readUInt32LE(bsdInfo.parent),
      start,
      forked: (info.readUInt32LE(bsdInfo.flags) & execFlag) === 0,
      executable: ifVisible(() => executableOf(pid)),
      args: startedWith(pid).args,
    };
  },

  startOf(pid) {
    const info = pidInfo(pid, bsdInfo);
    return info && startIn(info);
  },

  workingFolder(pid) {
    const info = ifVisible(() => pidInfo(pid, vnodePathInfo));
    return info && textAt(info, vnodePathInfo.workingFolder);
  },

  startedAs: (pid) =>
    startedWith(pid)
      .variables.find((variable) => variable.startsWith('_='))
      ?.slice(2),

  uid: (pid) => ifVisible(() => pidInfo(pid, bsdInfo))?.readUInt32LE(bsdInfo.uid),

  startTime: (start) => Math.floor(Number(start) / 1000),

  image: (_pid, executable) => executable,

  async origin(executable) {
    // Anyone can name a certificate; only a chain that ends at Apple makes the name worth showing.
    const verified = await runTool('/usr/bin/codesign', ['--verify', '-R=anchor apple generic', executable]);
    if (!verified.ok) return {};
    const { stderr } = await runTool('/usr/bin/codesign', ['--display', '--verbose=2', executable]);
    const signature = stderr.slice(stderr.lastIndexOf('\nSignature size='));
    return { signer: /^Authority=(.+)$/m.exec(signature)?.[1] };
  },
};

/** Undefined if the process has exited. */
function pidInfo(pid: number, { flavor, size }: { flavor: number; size: number }): Buffer | undefined {
  const info = Buffer.alloc(size);
  if (system().pidInfo(pid, flavor, 0, info, size) === size) return info;
  const error = lastError();
  if (error.code === 'ESRCH') return undefined;
  throw error;
}

function startIn(info: Buffer): string | undefined {
  if (info.readUInt32LE(bsdInfo.status) === zombieStatus) return undefined;
  return String(info.readBigUInt64LE(bsdInfo.seconds) * 1_000_000n + info.readBigUInt64LE(bsdInfo.micros));
}

function executableOf(pid: number): string {
  const path = Buffer.alloc(longestPath);
  if (system().pidPath(pid, path, path.length) <= 0) throw lastError();
  return textAt(path, 0);
}

function lastError(): NodeJS.ErrnoException {
  const code = getSystemErrorName(-koffi.errno());
  return Object.assign(new Error(code), { code });
}

/** The kernel gives a count, the executable's path, padding, that many arguments, then the environment. */
function startedWith(pid: number): { args: string[]; variables: string[] } {
  const name = Int32Array.of(...kernProcArgs2, pid);
  const data = Buffer.allocUnsafe(longestArgs);
  const size = BigUint64Array.of(BigInt(data.length));
  if (system().sysctl(name, name.length, data, size, null, 0) !== 0) {
    const error = lastError();
    // This call's answer both for a process that has gone and for another user's.
    if (error.code === 'EINVAL') return { args: [], variables: [] };
    throw cannotIdentify(error);
  }
  const count = data.readInt32LE(0);
  const strings = data
    .toString('utf8', 4, Number(size[0]))
    .replace(/^[^\0]*\0+/, '')
    .split('\0');
  return { args: strings.slice(0, count).filter(Boolean), variables: strings.slice(count) };
}

function textAt(bytes: Buffer, offset: number): string {
  return bytes.toString('utf8', offset, bytes.indexOf(0, offset));
}
