import { execFile } from 'node:child_process';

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
