import { readFileSync, readlinkSync } from 'node:fs';
import { ifVisible, parseStat } from '../../machine/processes';
import { type ProcessTable, runTool } from './table';

/** PF_FORKNOEXEC, among the kernel's task flags. */
const forkedFlag = 0x40;
/** USER_HZ is 100 wherever Node runs. */
const msPerTick = 10;

const read = (pid: number, file: string) => ifVisible(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
const link = (pid: number, file: string) => ifVisible(() => readlinkSync(`/proc/${pid}/${file}`));
const statOf = (pid: number) => parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'));

export const linux: ProcessTable = {
  entry(pid) {
    const stat = ifVisible(() => statOf(pid));
    if (!stat) return undefined;
    return {
      pid,
      parent: stat.parent,
      start: stat.start,
      forked: (stat.flags & forkedFlag) !== 0,
      executable: link(pid, 'exe'),
      args: read(pid, 'cmdline')?.split('\0').filter(Boolean) ?? [],
    };
  },

  startOf: (pid) => statOf(pid)?.start,

  workingFolder: (pid) => link(pid, 'cwd'),

  startedAs: (pid) =>
    read(pid, 'environ')
      ?.split('\0')
      .find((variable) => variable.startsWith('_='))
      ?.slice(2),

  uid(pid) {
    const effective = /^Uid:\s+\d+\s+(\d+)/m.exec(read(pid, 'status') ?? '')?.[1];
    return effective === undefined ? undefined : Number(effective);
  },

  startTime(start) {
    const booted = /^btime (\d+)$/m.exec(readFileSync('/proc/stat', 'utf8'))?.[1];
    return Number(booted) * 1000 + Number(start) * msPerTick;
  },

  image: (pid) => `/proc/${pid}/exe`,

  origin: async (executable) => ({
    os_package: (await dpkgOwner(executable)) ?? (await rpmOwner(executable)),
  }),
};

async function dpkgOwner(executable: string): Promise<string | undefined> {
  // Where /bin links to /usr/bin, dpkg knows some programs only by the older path.
  const paths = [executable, executable.replace(/^\/usr(?=\/(s?bin|lib\w*)\/)/, '')];
  const patterns = paths.map((path) => path.replace(/[*?[\\]/g, '\\$&'));
  const { stdout } = await runTool('/usr/bin/dpkg-query', ['--search', ...patterns]);
  return /^([a-z0-9][a-z0-9+.-]+)[:,]/m.exec(stdout)?.[1];
}

async function rpmOwner(executable: string): Promise<string | undefined> {
  const { ok, stdout } = await runTool('/usr/bin/rpm', ['-qf', '--queryformat', '%{NAME}\n', executable]);
  return ok ? stdout.split('\n')[0] : undefined;
}
