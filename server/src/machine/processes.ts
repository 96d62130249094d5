/**
 * Reads facts about processes, and tells an agent from the programs that launch it. The broker and WebSocket
 * clients share it. "The OS has no such fact" is kept apart from "the OS could not answer":
 * a read that merely failed must never end a run, or put a caller in another one.
 */
import { CurfewError, isCurfewError, messageOf } from '../protocol/errors';

/** The file or process is not there, or this user may not see it. */
const absentOrHidden = new Set(['ENOENT', 'ESRCH', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'EACCES', 'EPERM']);

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? '';

/** Undefined if the fact is absent or hidden. Any other failure, such as EMFILE or EIO, is thrown. */
export function ifVisible<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (absentOrHidden.has(codeOf(error))) return undefined;
    throw cannotIdentify(error);
  }
}

export function cannotIdentify(error: unknown): CurfewError {
  if (isCurfewError(error)) return error;
  return new CurfewError(
    'internal',
    `Curfew could not tell which agent is calling: ${codeOf(error) || messageOf(error)}.`,
    'Try again. Nothing was sent. If it goes on, check whether the machine is out of open files or memory.',
  );
}

/** Needs no file descriptor. `foreign` is a process that this user may not signal. A zombie still has its pid. */
export function pidState(pid: number): 'free' | 'own' | 'foreign' {
  try {
    process.kill(pid, 0);
    return 'own';
  } catch (error) {
    return codeOf(error) === 'ESRCH' ? 'free' : 'foreign';
  }
}

/**
 * False only on proof that the process has exited: it is a zombie, or its pid is free or has another start.
 * `startOf` gives undefined for a zombie, and throws if it cannot see the process.
 */
export function isStillRunning(
  pid: number,
  start: string,
  startOf: (pid: number) => string | undefined,
): boolean {
  try {
    return startOf(pid) === start;
  } catch {
    return pidState(pid) !== 'free';
  }
}

/** Reads Linux's `/proc/PID/stat`. Undefined for a zombie. */
export function parseStat(stat: string): { parent: number; flags: number; start: string } | undefined {
  // The name before these fields is the process's own choice, and may hold spaces and parentheses.
  const { 0: state, 1: parent, 6: flags, 19: start } = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (start === undefined) throw new Error('a record in /proc is cut short');
  return state === 'Z' || state === 'X' ? undefined : { parent: Number(parent), flags: Number(flags), start };
}

/** A program's name from its path. Windows' names lose their extension and their capitals. */
export function programNamed(path: string): string {
  const file = path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);
  return /\.(exe|cmd)$/i.test(file) ? file.slice(0, -4).toLowerCase() : file;
}

/** A shell that is given one command is never taken for the agent. Nor are the two kinds below. */
export const shell = /^(sh|ash|dash|r?bash|zsh|ksh|mksh|csh|tcsh|fish)[\d.-]*$/;

/** Programs whose one job is to start another. */
export const wrappers = new Set(
  `env timeout gtimeout nice nohup ionice chrt taskset setsid stdbuf time flock xargs watch caffeinate
   sudo doas su runuser bwrap npx pnpx bunx`.split(/\s+/),
);

export const packageRunner = /^(npx|pnpx|bunx|(npm|pnpm|yarn|bun) (exec|x|dlx))( |$)/;

/** Interactive Codex runs the tools of all its conversations in this server, which goes on after the person quits. */
export function isCodexServer(program: string, args: string[]): boolean {
  return programNamed(program) === 'codex' && args.includes('app-server');
}
