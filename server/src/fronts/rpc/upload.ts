import { createHash } from 'node:crypto';
import type { Clock } from '../../platform/clock';
import { makeRoomForBuffers } from '../../platform/heap';
import { within } from '../../platform/wait';
import type { Input } from '../../protocol/action';
import { invalid, wrongInputSize } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { Params } from '../../protocol/methods';
import type { UploadHeader } from '../../protocol/methods/calls';
import type { SpoolFile } from '../../store/spool';

export type Piece = Params<'upload/write'>;

/** One input as it arrives. Its start stays in memory, for the card and a capture, and the rest goes to `file`. */
export class Upload {
  /** The run whose limits it counts against, once its call has passed the checks. */
  run: string | undefined;
  size = 0;
  isArriving = true;
  isComplete = false;
  private start = Buffer.alloc(0);
  private readonly hash = createHash('sha256');
  private readonly offered: { piece: Piece; answer: (isTaken: boolean) => void }[] = [];
  private wake: (() => void) | undefined;

  constructor(
    readonly connection: object,
    readonly header: UploadHeader,
    readonly file: SpoolFile,
  ) {}

  /** Resolves to true when `nextPiece` takes it, and to false if the upload stops first. */
  offer(piece: Piece): Promise<boolean> {
    return new Promise((answer) => {
      this.offered.push({ piece, answer });
      this.wake?.();
    });
  }

  /** Undefined if none comes within the wait. */
  async nextPiece(clock: Clock, wait: { ms: number; signal: AbortSignal }): Promise<Piece | undefined> {
    if (this.offered.length === 0) await within(clock, new Promise<void>((wake) => (this.wake = wake)), wait);
    const next = this.offered.shift();
    next?.answer(true);
    return next?.piece;
  }

  stopArriving(): void {
    this.isArriving = false;
    for (const { answer } of this.offered.splice(0)) answer(false);
  }

  async add(bytes: Buffer, { offset, last = false }: Piece): Promise<void> {
    const { least, most } = limits.uploadPieceBytes;
    if (offset !== this.size)
      throw invalid(
        `A piece of the input is for offset ${offset}, and ${this.size} was next.`,
        'Send them in order.',
      );
    if (bytes.length > most || (bytes.length < least && !last))
      throw invalid(`A piece of the input has ${least} to ${most} bytes. Only the last may have fewer.`);
    this.size += bytes.length;
    const { size: stated = this.size } = this.header;
    if (last ? this.size !== stated : this.size > stated) throw wrongInputSize(stated);

    makeRoomForBuffers();
    this.hash.update(bytes);
    // More than a capture keeps, so that a secret which crosses the capture's end is still found.
    if (this.start.length < limits.capturedBytes + least) this.start = Buffer.concat([this.start, bytes]);
    else await this.file.append(bytes);
    this.isComplete = last;
  }

  toInput(): Input {
    const { size, start, file } = this;
    async function* read() {
      yield start;
      yield* file.read();
    }
    return { size, sha256: this.hash.digest('hex'), start, read };
  }
}
