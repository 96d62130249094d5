import { execFile } from 'node:child_process';

/** One live process, as the OS shows it. */
export interface ProcessEntry {
  pid: number;
  parent: number;
  /** The OS's own start value. With the pid, it is unique within a boot. */
  start: string;
  /** Forked, and has not started another program since. */
  forked: boolean;
  /** Hidden for another user's process. */
  executable?: string;
  /** May hold secrets, so they never leave this folder. A process can rewrite them. */
  args: string[];
}

/**
 * What Curfew needs of an OS's processes. An answer is undefined if the process has gone or the OS hides it.
 * A read that fails for any other reason throws.
 */
export interface ProcessTable {
  /** As on Windows: an orphan gets no new parent, so its parent's pid may be another process's. */
  orphansKeepParentPid?: boolean;
  /** Undefined for a zombie too. */
  entry(pid: number): ProcessEntry | undefined;
  /** The start value alone. Undefined only if the process has exited: one that is hidden throws. */
  startOf: (pid: number) => string | undefined;
  workingFolder(pid: number): string | undefined;
  /** The path that a shell last started, from the variable `_`. It outlasts a change of title. */
  startedAs(pid: number): string | undefined;
  uid(pid: number): number | undefined;
  /** A start value as milliseconds since 1970. */
  startTime(start: string): number;
  /** A path that opens the file which the process is running. */
  image(pid: number, executable: string): string;
  /** Who vouches for an executable. Slow. */
  origin(executable: string): Promise<{ signer?: string; os_package?: string }>;
}

/** Runs one of the OS's own tools. One that is missing or slow counts as failed. */
export function runTool(
  path: string,
  args: string[],
): Promise<{ ok: boolean; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    execFile(path, args, { env: { LC_ALL: 'C' }, timeout: 10_000 }, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    );
  });
}
