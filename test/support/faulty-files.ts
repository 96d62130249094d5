import {
  existsSync,
  fstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import type { Files } from '../../server/src/platform/files';

/** A file or folder: what the process sees of it, and what has reached the disk. */
interface Node {
  entries?: Map<string, Node>;
  syncedEntries?: Map<string, Node>;
  synced?: Buffer;
}

/**
 * What a crash takes: `nothing` (a killed process), all that was `unsynced`, or, with `half`,
 * the first half of each file's unsynced bytes, while later bytes and every name survive.
 */
export const losses = ['nothing', 'unsynced', 'half'] as const;
export type Loss = (typeof losses)[number];

const failure = (code: string, operation: string) =>
  Object.assign(new Error(`${code}: ${operation}`), { code });

/** Real files below `root`, whose changes happen one at a time and can be failed, starved or cut off. */
export class FaultyFiles {
  /** Each change so far, such as `rename ledger/checkpoints`. */
  readonly operations: string[] = [];
  /** Called before each change, with its number. Return true to fail it: a write then stops half way. */
  before: (index: number, operation: string) => unknown = () => false;
  /** While set, no file can grow. */
  full = false;
  private readonly top: Node;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly root: string) {
    this.top = adopt(root);
  }

  readonly files = {
    readFile: fs.readFile,
    readdir: fs.readdir,
    stat: fs.stat,
    statfs: fs.statfs,
    open: (path: string, flags: string | number, mode?: number) =>
      flags === 'r' ? this.open(path, flags) : this.change('open', path, () => this.open(path, flags, mode)),
    rename: (from: string, to: string) =>
      this.change('rename', to, async () => {
        await fs.rename(from, to);
        this.entriesAround(to)?.set(basename(to), this.find(from)!);
        this.entriesAround(from)?.delete(basename(from));
      }),
    rm: (path: string, options?: object) =>
      this.change('rm', path, async () => {
        await fs.rm(path, options);
        this.entriesAround(path)?.delete(basename(path));
      }),
    mkdir: (path: string, options?: object) =>
      this.change('mkdir', path, async () => {
        await fs.mkdir(path, options);
        this.made(path);
      }),
  } as Files;

  /** Writes into `to` what a crash at this moment would leave. */
  crashInto(to: string, loss: Loss, node = this.top, from = this.root) {
    const entries = loss === 'unsynced' ? node.syncedEntries : node.entries;
    if (!entries) {
      writeFileSync(to, surviving(loss, node.synced ?? Buffer.alloc(0), from));
      return;
    }
    mkdirSync(to, { recursive: true });
    for (const [name, child] of entries) this.crashInto(join(to, name), loss, child, join(from, name));
  }

  private change<T>(name: string, path: string, act: () => Promise<T>, actInPart?: () => Promise<unknown>) {
    const done = this.last.then(async () => {
      const operation = `${name} ${relative(this.root, path)}`;
      if (this.before(this.operations.push(operation) - 1, operation) !== true) return act();
      await actInPart?.();
      throw failure('EIO', operation);
    });
    this.last = done.catch(() => undefined);
    return done;
  }

  private async open(path: string, flags: string | number, mode?: number) {
    const handle = await fs.open(path, flags, mode);
    const node = this.made(path);
    let position = 0;
    const write = (bytes: Uint8Array, at: number) => {
      const put = async (length: number) => {
        if (this.full && at + length > fstatSync(handle.fd).size) throw failure('ENOSPC', 'write');
        return handle.write(bytes, 0, length, at);
      };
      return this.change(
        'write',
        path,
        () => put(bytes.length),
        () => put(bytes.length >> 1),
      );
    };
    const sync = () =>
      this.change('sync', path, () => {
        if (node.entries) node.syncedEntries = new Map(node.entries);
        else node.synced = readFileSync(path);
        return Promise.resolve();
      });
    return {
      sync,
      datasync: sync,
      async write(bytes: Buffer, offset: number, length: number, at: number) {
        const written = await write(bytes.subarray(offset, offset + length), at);
        // Two changes, since a crash or a failure can come between them.
        if (Number(flags) & fs.constants.O_DSYNC) await sync();
        return written;
      },
      async writeFile(data: string | Uint8Array) {
        position += (await write(Buffer.from(data), position)).bytesWritten;
      },
      truncate: (length: number) => this.change('truncate', path, () => handle.truncate(length)),
      read: handle.read.bind(handle),
      stat: handle.stat.bind(handle),
      close: handle.close.bind(handle),
    };
  }

  private find(path: string): Node | undefined {
    const names = relative(this.root, path).split(sep).filter(Boolean);
    return names.reduce<Node | undefined>((node, name) => node?.entries?.get(name), this.top);
  }

  private entriesAround(path: string) {
    return this.find(dirname(path))?.entries;
  }

  private made(path: string): Node {
    const known = this.find(path);
    if (known) return known;
    const node: Node = statSync(path).isDirectory() ? { entries: new Map(), syncedEntries: new Map() } : {};
    this.made(dirname(path)).entries!.set(basename(path), node);
    return node;
  }
}

function adopt(path: string): Node {
  if (!statSync(path).isDirectory()) return { synced: readFileSync(path) };
  const entries = new Map(readdirSync(path).map((name) => [name, adopt(join(path, name))]));
  return { entries, syncedEntries: new Map(entries) };
}

function surviving(loss: Loss, synced: Buffer, path: string) {
  if (loss === 'unsynced' || !existsSync(path)) return synced;
  const now = readFileSync(path);
  const first = now.findIndex((byte, at) => byte !== synced[at]);
  if (loss === 'nothing' || first < 0) return now;
  const last = now.findLastIndex((byte, at) => byte !== (synced[at] ?? 0));
  return now.fill(0, first, Math.max(first, (first + last) >> 1));
}
