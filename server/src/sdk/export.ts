import { randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import { invalid, isCurfewError, messageOf } from '../protocol/errors';
import type { Params, Result } from '../protocol/methods';
import type { Requester } from './client';

/** Passes an export to `write`, a piece at a time. */
export async function streamExport(
  client: Requester,
  params: Params<'export/open'>,
  write: (text: string) => unknown,
): Promise<NonNullable<Result<'export/read'>['done']>> {
  const opened = await client.request('export/open', params);
  for (;;) {
    const { text, done } = await client.request('export/read', opened);
    await write(text);
    if (done) return done;
  }
}

/** Writes an export to `path`, for its owner only. If it fails, what was at `path` stays. */
export async function saveExport(client: Requester, params: Params<'export/open'>, path: string) {
  const draft = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    const file = await open(draft, 'wx', 0o600);
    const done = await streamExport(client, params, (text) => file.writeFile(text)).finally(() =>
      file.close(),
    );
    await rename(draft, path);
    return done;
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    if (isCurfewError(error)) throw error;
    throw invalid(`Cannot write ${path}: ${messageOf(error)}`, 'Choose another place.');
  }
}

/** A name for the file, which is safe whatever the task or case is called. */
export function exportFileName({ format, grant, task, case: held }: Params<'export/open'>): string {
  const subject = (grant ?? task ?? held ?? 'log').replace(/[^\w.-]+/g, '-').slice(0, 80);
  const ending = { bundle: 'bundle.html', jsonl: 'jsonl', csv: 'csv', ocsf: 'ocsf.jsonl' }[format];
  return `curfew-${subject}.${ending}`;
}
