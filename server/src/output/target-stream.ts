import type { CallProblem, KeptStream, OutputStream, Source, StreamOptions } from '../core/output';
import { limits } from '../protocol/limits';
import { Decoder, decompressors, type ScanStep } from './decoder';
import { countPauses } from './pace';
import { ScannedStream, type ScanOptions } from './scanned-stream';

const mostCodings = 2;

const withheld = (why: string): CallProblem => ({
  class: 'encoding',
  message: `The body is withheld from where it could not be checked for the credential. ${why}`,
  hint: 'Send "Accept-Encoding: identity", or ask for gzip or br.',
});
const problems = {
  unknown: withheld('Its encoding is not one that Curfew reads.'),
  damaged: withheld('Its compression is damaged.'),
  too_large: {
    class: 'too_large',
    message: `The body expands to more than ${limits.decodedBytes / 2 ** 20} MiB, so the rest was not read.`,
    hint: 'Ask for less. `curfew http -o` and pipes have no limit of size.',
  },
};

/** One stream as a target sends it. What cannot be made plain cannot be scanned, so none of that is passed on. */
export class TargetStream implements OutputStream {
  readonly plain: ScannedStream;
  /** The compressed bytes, where they may be a stored object. */
  readonly stored: ScannedStream | undefined;
  /** All of it has arrived and been scanned. */
  isComplete = false;
  private readonly first: ScanStep;
  private readonly canDecode: boolean;
  private isEmpty = true;
  private hasFailed = false;

  constructor(
    readonly options: StreamOptions,
    shared: Pick<ScanOptions, 'events' | 'leastHead'>,
  ) {
    const { scrubber, text, compression } = options;
    const source = countPauses(options.source);
    const codings = compression?.codings ?? [];
    this.canDecode = codings.length <= mostCodings && codings.every((coding) => decompressors.has(coding));

    let plain!: ScannedStream;
    const stepsFor = (left: string[], from: Source): ScanStep => {
      const decompress = decompressors.get(left.at(-1) ?? '');
      if (!decompress) return (plain = new ScannedStream(from, { scrubber, text, ...shared }));
      const events = { ...shared.events, failed: (why: keyof typeof problems) => this.fail(why) };
      return new Decoder(decompress(), from, (decoder) => stepsFor(left.slice(0, -1), decoder), events);
    };
    this.first = stepsFor(this.canDecode ? codings : [], source);
    this.plain = plain;
    this.stored =
      compression?.stored && new ScannedStream(source, { ...shared, scrubber, decodedCopy: this.first });
  }

  write(chunk: Buffer): void {
    if (this.hasFailed || chunk.length === 0) return;
    this.isEmpty = false;
    if (!this.canDecode) this.fail('unknown');
    else {
      this.stored?.write(chunk);
      this.first.write(chunk);
    }
  }

  async end(): Promise<void> {
    void this.stored?.end();
    // An empty body needs no decoding, whatever its headers say.
    await (this.isEmpty ? this.plain : this.first).end();
    this.isComplete = !this.hasFailed;
  }

  /** Ends it, if the sender has not. */
  keep(): KeptStream {
    const { isComplete } = this;
    this.first.destroy();
    const [kept, stored] = [this.plain.keep(), this.stored?.keep()];
    const how = this.options.compression?.stored;
    // Of a body that ended early, some bytes may not have been decoded and checked, so none are given.
    if (how && isComplete)
      kept.compressed = { ...how, stream: (kept.redactions ?? stored?.redactions) ? undefined : stored };
    return kept;
  }

  private fail(why: keyof typeof problems): void {
    if (this.hasFailed) return;
    this.hasFailed = true;
    this.first.destroy();
    this.options.compression?.failed(problems[why]);
  }
}
