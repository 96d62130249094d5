/** Compressed output is scanned through a decoded copy. */
import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createGunzip, createUnzip } from 'node:zlib';
import type { OutputStream, Source } from '../core/output';
import { countPauses, pacer } from './pace';

/** One step on the way from a target's bytes to the scrubber. */
export interface ScanStep extends OutputStream {
  /** How many of the bytes written to it are known to hold no secret. Infinity once that is so for all. */
  readonly cleared: number;
  /** Lets the scrubber at the end of the steps release what it need not hold back. */
  flush(): void;
  /** Gives up on whatever is still to be decoded. */
  destroy(): void;
}

export interface DecoderEvents {
  /** `cleared` may have grown. */
  progressed(): void;
  failed(why: 'damaged' | 'too_large'): void;
  /** How far the bytes may expand. */
  mostBytes(): number;
}

const chunkSize = 64 * 1024;
const mostPlaces = 1000;
const unzip = () => createUnzip({ chunkSize });

/** By the name of a Content-Encoding. */
export const decompressors = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ chunkSize })],
]);

/** With this flush, a file that was cut short is decoded as far as it goes. */
export const gunzipFile = () => createGunzip({ chunkSize, finishFlush: constants.Z_SYNC_FLUSH });

/** Decodes bytes into the next step, and works out how many of them that step has cleared. */
export class Decoder implements ScanStep {
  private readonly next: ScanStep;
  private readonly finished: Promise<void>;
  /** How much had been decoded when each chunk was used up, oldest first. */
  private readonly places: { read: number; decoded: number }[] = [];
  private read = 0;
  private decoded = 0;
  private clearedSoFar = 0;
  private hasPausedSource = false;
  /** It ends early if other bytes follow the compressed data. */
  private hasEnded = false;

  constructor(
    private readonly zlib: Transform,
    private readonly source: Source,
    makeNext: (source: Source) => ScanStep,
    private readonly events: DecoderEvents,
  ) {
    const own = countPauses(zlib);
    const pace = pacer(own);
    this.next = makeNext(own);
    zlib.on('data', (chunk: Buffer) => {
      if (zlib.destroyed) return;
      this.decoded += chunk.length;
      this.next.write(chunk);
      pace(chunk);
      if (this.decoded > events.mostBytes()) events.failed('too_large');
    });
    zlib.on('drain', () => this.resumeSource());
    zlib.on('error', () => events.failed('damaged'));
    this.finished = new Promise((resolve) => {
      zlib.on('end', () => {
        this.hasEnded = true;
        this.resumeSource();
        resolve(this.next.end().then(() => events.progressed()));
      });
      zlib.on('close', () => {
        this.resumeSource();
        resolve();
      });
    });
  }

  get cleared(): number {
    const { cleared } = this.next;
    if (cleared === Infinity) return cleared;
    for (let place; (place = this.places[0]) && place.decoded <= cleared; this.places.shift())
      this.clearedSoFar = place.read;
    return this.clearedSoFar;
  }

  write(chunk: Buffer): void {
    if (this.hasEnded || this.zlib.destroyed) return;
    const read = (this.read += chunk.length);
    const hasRoom = this.zlib.write(chunk, (error) => {
      if (error || this.zlib.destroyed) return;
      // Forgetting a place only makes its bytes wait for the next.
      if (this.places.length === mostPlaces) this.places.pop();
      this.places.push({ read, decoded: this.decoded + this.zlib.readableLength });
      this.events.progressed();
    });
    if (hasRoom || this.hasPausedSource) return;
    this.hasPausedSource = true;
    this.source.pause();
  }

  flush(): void {
    this.next.flush();
  }

  end(): Promise<void> {
    if (!this.hasEnded && !this.zlib.destroyed) this.zlib.end();
    return this.finished;
  }

  destroy(): void {
    this.zlib.destroy();
    this.next.destroy();
  }

  private resumeSource(): void {
    if (!this.hasPausedSource) return;
    this.hasPausedSource = false;
    this.source.resume();
  }
}
