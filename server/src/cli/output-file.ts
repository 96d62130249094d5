/** The file that `-o` names. Output goes to a draft, which takes that name only once it is whole. */
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { invalid, messageOf } from '../protocol/errors';

const interruptions = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const statOf = (file: string) => fs.statSync(file, { throwIfNoEntry: false });

/** Before the call, which may not be repeatable. */
export function checkWritable(file: string): void {
  try {
    const old = statOf(file);
    if (old?.isDirectory()) throw new Error('it is a folder');
    fs.accessSync(old ? file : dirname(file), fs.constants.W_OK);
  } catch (error) {
    throw invalid(`Cannot write ${file}: ${messageOf(error)}`, 'Nothing was sent. Name another file.');
  }
}

/** Whether writing the file would lose something. */
export function hasContent(file: string): boolean {
  return (statOf(file)?.size ?? 0) > 0;
}

/** Whether a new file can take this one's place, and be the same to everyone who uses it. */
function isReplaceable(file: string, old: fs.Stats | undefined): boolean {
  // With no file, a link that is there says where to make one.
  if (!old) return !fs.lstatSync(file, { throwIfNoEntry: false });
  const isOwn = old.uid === (process.getuid?.() ?? old.uid);
  if (old.nlink !== 1 || !isOwn) return false;
  try {
    fs.accessSync(dirname(fs.realpathSync(file)), fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Follows a link, and keeps the file's mode. A device or a named pipe is written to directly. */
export class OutputFile {
  private descriptor: number | undefined;
  /** `replaces` is the path that it is renamed to. Without one, it is copied into the file. */
  private draft: { folder: string; path: string; replaces?: string } | undefined;

  constructor(private readonly file: string) {}

  write(bytes: Buffer): void {
    fs.writeFileSync((this.descriptor ??= this.open()), bytes);
  }

  save(): void {
    const descriptor = (this.descriptor ??= this.open());
    if (!this.draft) return;
    const { path, replaces } = this.draft;
    if (replaces === undefined) {
      copyInto(this.file, descriptor);
      return;
    }
    const old = statOf(replaces);
    if (old) fs.fchmodSync(descriptor, old.mode);
    fs.fsyncSync(descriptor);
    this.closeDescriptor();
    fs.renameSync(path, replaces);
  }

  /** Leaves no draft behind. */
  readonly close = (): void => {
    this.closeDescriptor();
    if (this.draft) fs.rmSync(this.draft.folder, { recursive: true, force: true });
    for (const signal of interruptions) process.off(signal, this.interrupted);
    process.off('exit', this.close);
  };

  private open(): number {
    const { file } = this;
    const old = statOf(file);
    if ((old && !old.isFile()) || /^\/dev\/(?:std|fd\/)/.test(file)) return fs.openSync(file, 'w');
    const replaces = isReplaceable(file, old) ? (old ? fs.realpathSync(file) : file) : undefined;
    for (const signal of interruptions) process.on(signal, this.interrupted);
    process.on('exit', this.close);
    const folder = fs.mkdtempSync(`${replaces === undefined ? tmpdir() : dirname(replaces)}/.curfew-`);
    this.draft = { folder, path: `${folder}/output`, replaces };
    return fs.openSync(this.draft.path, 'w+');
  }

  private closeDescriptor(): void {
    if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  private readonly interrupted = (signal: NodeJS.Signals): void => {
    this.close();
    process.kill(process.pid, signal);
  };
}

/** Not `copyFile`, which would change the file's mode. */
function copyInto(file: string, draft: number): void {
  const target = fs.openSync(file, 'w');
  const piece = Buffer.alloc(2 ** 20);
  try {
    for (let at = 0, size; (size = fs.readSync(draft, piece, 0, piece.length, at)) > 0; at += size)
      fs.writeFileSync(target, piece.subarray(0, size));
  } finally {
    fs.closeSync(target);
  }
}
