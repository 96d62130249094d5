/** An output that is itself a gzip file is returned as it is, so the scrubber has to read a decoded copy. */
import type { CallProblem, Source } from '../core/output';
import { limits } from '../protocol/limits';
import { Decoder, type DecoderEvents, gunzipFile, type ScanStep } from './decoder';
import type { Scrubber } from './scrub';

export const gzipMagic = Buffer.of(0x1f, 0x8b, 0x08);

const holdsSecret: CallProblem = {
  class: 'redacted',
  message: 'The output is withheld: it is a gzip file that holds a credential.',
  hint: 'Ask the target for it uncompressed, as with zcat. The credential is then redacted.',
};
const unchecked: CallProblem = {
  class: 'encoding',
  message: `The output is withheld: it is a gzip file that could not be checked for the credential. It may be damaged, or expand to more than ${limits.decodedBytes / 2 ** 20} MiB.`,
  hint: 'Ask the target for a part of it, uncompressed. `curfew http -o` and pipes have no limit of size.',
};

export interface GzipCheck {
  /** Takes the file. */
  step: ScanStep;
  /** Why the file must be withheld, unless all of it has been cleared. */
  problem(): CallProblem | undefined;
}

export function checkGzipFile(
  scrubber: Scrubber,
  source: Source,
  events: Omit<DecoderEvents, 'failed'>,
): GzipCheck {
  const scrub = scrubber.stream();
  const count = ({ length }: Buffer) => {
    if (scrub.redactions > 0) step.destroy();
    else search.cleared += length;
  };
  const search = {
    cleared: 0,
    write: (chunk: Buffer) => count(scrub.write(chunk)),
    end() {
      scrub.end();
      if (scrub.redactions === 0) search.cleared = Infinity;
      return Promise.resolve();
    },
    // Nobody reads a gzip file line by line.
    flush: () => undefined,
    destroy: () => undefined,
  };
  const step: ScanStep = new Decoder(gunzipFile(), source, () => search, {
    ...events,
    failed: () => step.destroy(),
  });
  const problem = () =>
    scrub.redactions > 0 ? holdsSecret : search.cleared < Infinity ? unchecked : undefined;
  return { step, problem };
}
