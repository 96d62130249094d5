import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { limits } from '../../protocol/limits';
import { pacer, type Source } from '../../output/pace';
import { Failure } from './failure';

export type ResponseHeaders = Record<string, string | string[] | undefined>;

/** Where a body goes once it is plain. `end` or `fail` is the last call that matters. */
interface Sink {
  write(chunk: Buffer): void;
  end(): void;
  fail(failure: Failure): void;
}

const chunkSize = 64 * 1024;
const decoders = new Map<string, (options: { chunkSize: number }) => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);
const mostCodings = 2;

/** The codings that these headers name, in the order in which they were applied. */
export function codingsIn(...headers: ResponseHeaders[string][]): string[] {
  return headers
    .flat()
    .join()
    .toLowerCase()
    .split(/[\s,]+/)
    .filter((coding) => !['', 'identity', 'chunked'].includes(coding));
}

/** Decompresses a response body. What it cannot make plain cannot be scrubbed, so it passes none of that on. */
export class BodyReader {
  private readonly codings: string[];
  private stages: Transform[] | undefined;
  private readonly pace = pacer({ pause: () => this.pause(), resume: () => this.source.resume() });
  private bytesToCome: number;
  /** A decoder ends early if bytes follow the compressed data. The body is whole only when both have ended. */
  private readonly ended = { source: false, decoder: false };

  constructor(
    headers: ResponseHeaders,
    private readonly source: Source,
    private readonly sink: Sink,
  ) {
    this.bytesToCome = Number(headers['content-length'] ?? Infinity);
    this.codings = codingsIn(headers['content-encoding'], headers['transfer-encoding']).reverse();
  }

  write(chunk: Buffer): void {
    this.bytesToCome -= chunk.length;
    if (this.codings.length === 0) this.pass(chunk);
    else if (this.ended.decoder) this.pace(chunk);
    else this.feed(chunk);
  }

  end(): void {
    this.ended.source = true;
    if (this.stages && !this.ended.decoder) this.stages[0]?.end();
    else this.sink.end();
  }

  destroy(): void {
    for (const stage of this.stages ?? []) stage.destroy();
  }

  /** Never on the last byte: if the server then hung up, undici would take a whole body for a cut one. */
  private pause(): void {
    if (this.bytesToCome !== 0) this.source.pause();
  }

  private feed(chunk: Buffer): void {
    // Not before the first byte: an empty body needs no decoder, whatever its headers say.
    const [first] = (this.stages ??= this.decode());
    if (first && !first.write(chunk)) this.pause();
  }

  private pass(chunk: Buffer): void {
    this.sink.write(chunk);
    this.pace(chunk);
  }

  private decode(): Transform[] {
    const makers = this.codings.flatMap((coding) => decoders.get(coding) ?? []);
    if (makers.length < this.codings.length || makers.length > mostCodings) {
      this.sink.fail(withheld('Its encoding is not one that Curfew reads.'));
      return [];
    }
    const stages = makers.map((make) => make({ chunkSize }));
    stages[0]?.on('drain', () => this.source.resume());
    for (const [index, stage] of stages.entries()) {
      const next = stages[index + 1];
      stage.on('error', () => this.sink.fail(withheld('Its compression is damaged.')));
      this.bound(stage);
      if (next) stage.pipe(next);
      else this.drain(stage);
    }
    return stages;
  }

  private drain(last: Transform): void {
    last.on('data', (chunk: Buffer) => this.sink.write(chunk)).on('data', pacer(last));
    last.on('end', () => {
      this.ended.decoder = true;
      if (this.ended.source) this.sink.end();
      else this.source.resume();
    });
  }

  private bound(stage: Transform): void {
    let bytes = 0;
    stage.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limits.decodedBytes) return;
      const message = `The body expands to more than ${limits.decodedBytes / 2 ** 20} MiB, so the rest was not read.`;
      this.sink.fail(new Failure('too_large', message, 'Ask for less.'));
    });
  }
}

function withheld(why: string): Failure {
  return new Failure(
    'encoding',
    `The body is withheld from where it could not be checked for the credential. ${why}`,
    'Send "Accept-Encoding: identity", or ask for gzip or br.',
  );
}
