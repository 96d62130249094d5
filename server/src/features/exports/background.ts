/** What verification, witnesses and streams share. */
import { dirname, join } from 'node:path';
import type * as z from 'zod';
import { replaceFile } from '../../platform/files';
import { JobThread } from '../../platform/job-thread';
import { jsonIn } from '../../protocol/json-outline';
import { ifPresent } from '../../verify/folder';
import type { Jobs } from './exports-worker.main';
import type { ExportContext } from './feature';

const retryMs = 5 * 60_000;

export type ExportThread = JobThread<Jobs>;

/** Deliveries run there, so that the broker's thread never loads their libraries. */
export function exportThread({ dist, clock }: ExportContext): ExportThread {
  return new JobThread(join(dist, 'exports-worker.js'), clock);
}

/** Whether work that was last tried `at` is due. A clock that was set back does not put it off. */
export function isDue(
  at: string | undefined,
  { failed, cadenceMs, now }: { failed: boolean; cadenceMs: number; now: number },
): boolean {
  const elapsed = now - Date.parse(at ?? '');
  return !(elapsed >= 0 && elapsed < (failed ? Math.min(cadenceMs, retryMs) : cadenceMs));
}

/** A small file that says how far some work has come. Losing it only makes that work start again. */
export function progressFile<T>({ home, files }: ExportContext, name: string, schema: z.ZodType<T>) {
  const path = join(home, 'progress', `${name}.json`);
  return {
    read: async () => schema.safeParse(jsonIn((await ifPresent(files.readFile(path, 'utf8'))) ?? '')).data,
    async write(value: T) {
      await files.mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await replaceFile(files, path, `${JSON.stringify(value)}\n`);
    },
    remove: () => files.rm(path, { force: true }),
  };
}
