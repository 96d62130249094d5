import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { BoundedMap } from '../bounded-map';
import { isoTime } from '../clock';
import type { ProcessInfo, RunProcess } from '../../protocol/run';
import { ifVisible } from '../../machine/processes';
import { systemTable } from './find-run';
import type { ProcessTable } from './table';

type ExecutableFacts = Pick<ProcessInfo, 'sha256' | 'signer' | 'os_package'>;

const Manifest = z.object({ name: z.string().min(1).max(214), version: z.string().max(256).optional() });
const largestManifest = 1024 * 1024;

const executables = new BoundedMap<string, Promise<ExecutableFacts>>(64);

/** Everything that the OS says of a run. Slow, so ask once for each run. What cannot be learned is left out. */
export async function describeRun(run: RunProcess | undefined): Promise<ProcessInfo> {
  const table = systemTable;
  if (!run || !table) return { attested: false };
  const user = userName(table.uid(run.pid));
  const startedAt = ifVisible(() => table.startTime(run.start));
  const [facts, npmPackage] = await Promise.all([executableFacts(table, run), npmPackageOf(run)]);
  // What was just read under this pid is the run's only if the run still has the pid.
  const stillThere = table.entry(run.pid)?.start === run.start;
  return defined({
    attested: true,
    pid: run.pid,
    started_at: startedAt === undefined ? undefined : isoTime(startedAt),
    boot: run.boot,
    start_ticks: run.start,
    executable: run.executable,
    ...(stillThere && { ...facts, user }),
    script: run.script,
    npm_package: npmPackage,
    parent: defined(run.parent),
    editor_host: run.editorHost || undefined,
    shared_host: run.sharedHost || undefined,
  });
}

async function executableFacts(
  table: ProcessTable,
  { pid, executable }: RunProcess,
): Promise<ExecutableFacts> {
  if (executable === undefined) return {};
  const image = table.image(pid, executable);
  const file = await stat(image, { bigint: true }).catch(() => undefined);
  if (!file) return {};
  // The change time too, since a file's owner can set its modification time.
  const key = [file.dev, file.ino, file.mtimeNs, file.ctimeNs, executable].join(':');
  const facts = executables.get(key) ?? inspect(table, image, executable);
  executables.set(key, facts);
  return facts.catch(() => {
    executables.delete(key);
    return {};
  });
}

async function inspect(table: ProcessTable, image: string, executable: string): Promise<ExecutableFacts> {
  const [sha256, origin] = await Promise.all([hashFile(image), table.origin(executable)]);
  return { sha256, ...origin };
}

async function hashFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 }))
    hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** The nearest named package around a JavaScript file, or around any program that npm installed. */
async function npmPackageOf({ script, executable }: RunProcess): Promise<string | undefined> {
  const path = script ?? executable;
  if (path === undefined || !/\.[cm]?[jt]s$|[\\/]node_modules[\\/]/.test(path)) return undefined;
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = await readManifest(join(folder, 'package.json')).catch(() => undefined);
    if (manifest) return [manifest.name, manifest.version].filter(Boolean).join('@');
  }
  return undefined;
}

async function readManifest(path: string): Promise<z.infer<typeof Manifest> | undefined> {
  const file = await stat(path);
  if (!file.isFile() || file.size > largestManifest) return undefined;
  return Manifest.parse(JSON.parse(new TextDecoder().decode(await readFile(path))));
}

function userName(uid: number | undefined): string | undefined {
  if (uid === undefined) return undefined;
  try {
    if (uid === process.geteuid?.()) return userInfo().username;
  } catch {
    // A container's user often has no name.
  }
  return `uid ${uid}`;
}

function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as T;
}
