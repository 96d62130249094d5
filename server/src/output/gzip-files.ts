/** An output that is itself a gzip file is returned as it is, so the scrubber has to read a decoded copy. */
import { addAbortSignal } from 'node:stream';
import { constants, createGunzip } from 'node:zlib';
import { limits } from '../protocol/limits';
import type { Output, Sent } from '../core/sender';
import type { Scrubber } from './scrub';

const magic = Buffer.of(0x1f, 0x8b, 0x08);

const holdsSecret = {
  class: 'redacted',
  message: 'The output is withheld: it is a gzip file that holds a credential.',
  hint: 'Ask the target for it uncompressed, as with zcat. The credential is then redacted.',
};
const unchecked = {
  class: 'encoding',
  message: `The output is withheld: it is a gzip file that could not be checked for the credential. It may be damaged, or expand to more than ${limits.decodedBytes / 2 ** 20} MiB.`,
  hint: 'Ask the target for a part of it, uncompressed.',
};

/** Withholds each gzip file that is not known to be free of secrets. Never rejects. */
export async function checkGzipFiles(sent: Sent, scrubber: Scrubber, signal: AbortSignal): Promise<Sent> {
  if (scrubber.isEmpty) return sent;
  const checked: Sent = { ...sent, output: {} };
  for (const [name, output] of Object.entries(sent.output) as [keyof Sent['output'], Output][]) {
    if (!output.head.subarray(0, magic.length).equals(magic)) {
      checked.output[name] = output;
      continue;
    }
    const problem = await scan(output.head, scrubber, signal);
    if (problem) {
      checked.error ??= problem;
      if (checked.outcome === 'ok') checked.outcome = 'partial';
    } else {
      // What follows a cut cannot be decoded, and so cannot be checked.
      const { cut, tail, compressed } = output;
      const rest = {
        tail: Buffer.alloc(0),
        cut: cut + tail.length,
        compressed: cut > 0 ? undefined : compressed,
      };
      checked.output[name] = { ...output, ...rest };
    }
  }
  return checked;
}

async function scan(file: Buffer, scrubber: Scrubber, signal: AbortSignal): Promise<Sent['error']> {
  const scrub = scrubber.stream();
  // With this flush, a file that was cut short is decoded as far as it goes.
  const decoder = createGunzip({ chunkSize: 64 * 1024, finishFlush: constants.Z_SYNC_FLUSH }).end(file);
  let bytes = 0;
  try {
    for await (const chunk of addAbortSignal(signal, decoder) as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > limits.decodedBytes) return unchecked;
      scrub.write(chunk);
    }
  } catch {
    return unchecked;
  }
  scrub.end();
  return scrub.redactions > 0 ? holdsSecret : undefined;
}
