/**
 * Inputs that are too large for one message. The call comes first and names an upload, and its pieces follow on
 * the same connection. So no other client can add to it or use it, and nothing is stored for a call that is refused.
 */
import { isRefusal, type Submission } from '../../core/gate/call';
import type { Gate } from '../../core/gate/gate';
import { type Refusal, refusalOf } from '../../core/grants/refusals';
import type { Caller } from '../../core/identity/caller';
import { awaitedInput } from '../../core/input';
import type { Clock } from '../../platform/clock';
import type { Input } from '../../protocol/action';
import { CurfewError, inputTooLarge, invalid, isCurfewError } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { UploadHeader } from '../../protocol/methods/calls';
import type { Spool } from '../../store/spool';
import { formatDuration } from '../../words/time';
import { type Piece, Upload } from './upload';

/** The call that waits for an upload. */
interface UploadingCall {
  caller: Caller;
  submissionOf(input: Input): Submission;
  /** See `Channel.uploadInspector`. */
  inspector(): ((piece: Buffer, isLast: boolean) => void) | undefined;
  signal: AbortSignal;
}

/** How often a call is checked again while no piece comes. */
const recheckMs = 1000;

export class Uploads {
  /** Those that are arriving, and those whose calls have not ended. */
  private readonly all = new Set<Upload>();

  constructor(
    private readonly spool: Spool,
    private readonly gate: Pick<Gate, 'check'>,
    private readonly clock: Clock,
  ) {}

  /** Call it in the tick in which the call arrives, since a piece may be the next message. It must be dropped. */
  expect(connection: object, header: UploadHeader): Upload {
    if (this.arriving(connection, header.id))
      throw invalid('An upload with that id is still arriving.', 'Give each its own id.');
    const upload = new Upload(connection, header, this.spool.newFile());
    this.all.add(upload);
    return upload;
  }

  /** Resolves when the piece has been taken up, which is when the one before it is on disk. */
  async write(connection: object, piece: Piece): Promise<void> {
    if (await this.arriving(connection, piece.upload)?.offer(piece)) return;
    const hint = 'Send the call first. If you did, its answer says what happened.';
    throw new CurfewError('not_found', 'No call on this connection is waiting for that upload.', hint);
  }

  /** Resolves with the call to submit: with its whole input, or marked as refused as soon as there is a reason. */
  async receive(upload: Upload, call: UploadingCall): Promise<Submission> {
    const early = call.submissionOf(awaitedInput);
    const refusal = await this.takePieces(upload, call, early).catch((error: unknown) => {
      if (isCurfewError(error)) return refusalOf(error);
      throw error;
    });
    upload.stopArriving();
    const submission = refusal ? { ...early, refusedAlready: refusal } : call.submissionOf(upload.toInput());
    return { ...submission, wasUploading: upload.run !== undefined };
  }

  /** Frees it, once its call has `ended`. */
  async drop(upload: Upload, ended?: Promise<unknown>): Promise<void> {
    upload.stopArriving();
    await ended;
    this.all.delete(upload);
    await upload.file.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.all].map((upload) => this.drop(upload)));
  }

  private arriving(connection: object, id: string): Upload | undefined {
    return [...this.all].find(
      (one) => one.isArriving && one.connection === connection && one.header.id === id,
    );
  }

  /** The gate is asked again after each piece, so that a revoke stops an upload. */
  private async takePieces(
    upload: Upload,
    call: UploadingCall,
    early: Submission,
  ): Promise<Refusal | undefined> {
    const { clock } = this;
    const { caller, signal } = call;
    let inspect: ReturnType<UploadingCall['inspector']>;
    for (let lastPieceAt = clock.uptime(); !signal.aborted;) {
      if (upload.isComplete) return undefined;
      const checked = await this.gate.check(caller, early);
      // A rate limit may well have lifted by the time that the input is here.
      if (isRefusal(checked) && checked.reason !== 'rate_limit') return checked;
      if (upload.run === undefined) await this.admit(upload, caller.run.run);

      const piece = await upload.nextPiece(clock, { ms: recheckMs, signal });
      if (piece) {
        const bytes = bytesOf(piece);
        this.checkLimits(upload, caller.run.run, bytes.length);
        (inspect ??= call.inspector())?.(bytes, piece.last === true);
        await upload.add(bytes, piece);
        lastPieceAt = clock.uptime();
      } else if (clock.uptime() - lastPieceAt >= limits.uploadIdleMs) {
        const message = `No more of the input came for ${formatDuration(limits.uploadIdleMs)}.`;
        throw invalid(message, 'Write a slow input to a file first, and send that.');
      }
    }
    throw invalid('The call was given up before all of its input had arrived.');
  }

  /** A size that is stated is checked at once, but only bytes that have arrived count against others. */
  private async admit(upload: Upload, run: string): Promise<void> {
    const { size = 0 } = upload.header;
    this.checkLimits(upload, run, size);
    upload.run = run;
    await this.spool.requireRoom(size);
  }

  private checkLimits(upload: Upload, run: string, more: number): void {
    if (upload.size + more > limits.uploadBytes) throw inputTooLarge();
    const others = [...this.all].filter((one) => one !== upload && one.run !== undefined);
    for (const [holder, uploads, most] of [
      ['A run', others.filter((one) => one.run === run), limits.uploadsPerRun],
      ['The broker', others, limits.uploadsInAll],
    ] as const) {
      const bytes = uploads.reduce((sum, { size }) => sum + size, upload.size + more);
      if (uploads.length < most.count && bytes <= most.bytes) continue;
      const message = `${holder} may hold ${most.count} uploads and ${most.bytes / 2 ** 30} GiB at a time.`;
      throw new CurfewError('no_space', message, 'Wait for earlier calls with large inputs to end.');
    }
  }
}

function bytesOf({ raw, data }: Piece): Buffer {
  if (raw && data === undefined) return raw;
  if (!raw && data !== undefined) return Buffer.from(data, 'base64');
  throw invalid('A piece of the input has both `data` and `raw`, or neither.', 'Give one of them.');
}
