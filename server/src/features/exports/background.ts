/** What verification, witnesses and streams share. */
import { join } from 'node:path';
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

// Small files say how far the work has come. Losing one only makes that work start again.
const folderOf = (home: string) => join(home, 'progress');
const pathOf = (home: string, name: string) => join(folderOf(home), `${name}.json`);

export async function readProgress<S extends z.ZodType>(
  { home, files }: ExportContext,
  name: string,
  schema: S,
) {
  const text = await ifPresent(files.readFile(pathOf(home, name), 'utf8'));
  return schema.safeParse(jsonIn(text ?? '')).data;
}

export async function writeProgress(
  { home, files }: ExportContext,
  name: string,
  value: unknown,
): Promise<void> {
  await files.mkdir(folderOf(home), { recursive: true, mode: 0o700 });
  await replaceFile(files, pathOf(home, name), `${JSON.stringify(value)}\n`);
}

export async function removeProgress({ home, files }: ExportContext, name: string): Promise<void> {
  await files.rm(pathOf(home, name), { force: true });
}
