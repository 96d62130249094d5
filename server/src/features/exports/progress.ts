/** Small files that say how far the background work has come. Losing one only makes that work start again. */
import { join } from 'node:path';
import type * as z from 'zod';
import { replaceFile } from '../../platform/files';
import { jsonIn } from '../../protocol/json-outline';
import { ifPresent } from '../../verify/folder';
import type { Context } from './context';

const folderOf = (home: string) => join(home, 'progress');
const pathOf = (home: string, name: string) => join(folderOf(home), `${name}.json`);

export async function readProgress<S extends z.ZodType>({ home, files }: Context, name: string, schema: S) {
  const text = await ifPresent(files.readFile(pathOf(home, name), 'utf8'));
  return schema.safeParse(jsonIn(text ?? '')).data;
}

export async function writeProgress({ home, files }: Context, name: string, value: unknown): Promise<void> {
  await files.mkdir(folderOf(home), { recursive: true, mode: 0o700 });
  await replaceFile(files, pathOf(home, name), `${JSON.stringify(value)}\n`);
}

export async function removeProgress({ home, files }: Context, name: string): Promise<void> {
  await files.rm(pathOf(home, name), { force: true });
}
