import { isInMemory } from '../core/input';
import type { Sent } from '../core/sender';
import type { Scrubber } from '../output/scrub';
import type { Input } from '../protocol/action';
import { isCurfewError } from '../protocol/errors';

/** One pass over a call's input on its way to the target. It knows whether it got to the end. */
export class InputFeed {
  private bytesTaken = 0;
  private failure: Sent['error'];

  constructor(private readonly input: Input) {}

  async *pieces(): AsyncGenerator<Buffer> {
    try {
      for await (const piece of this.input.read()) {
        this.bytesTaken += piece.length;
        yield piece;
      }
    } catch (error) {
      const cause = isCurfewError(error) ? error.message : 'The input could not be read.';
      this.failure = this.cutShort(`${cause} Sending stopped`);
      throw error;
    }
  }

  /** The call's result, changed if need be so that an upload that was cut short does not look like success. */
  qualify(sent: Sent): Sent {
    if (this.failure) return { ...sent, outcome: 'unknown', error: this.failure };
    if (sent.outcome !== 'ok' || isInMemory(this.input) || this.bytesTaken === this.input.size) return sent;
    return { ...sent, outcome: 'partial', error: this.cutShort('The target finished') };
  }

  private cutShort(event: string): Sent['error'] {
    return {
      class: 'input_cut',
      message: `${event} after at most ${this.bytesTaken} of the input's ${this.input.size} bytes.`,
      hint: 'The target may have kept that part. Check before sending it again.',
    };
  }
}

/** For a capture. Where more follows, the last bytes are left out if they could be the start of a secret. */
export function scrubbedStart(input: Input, scrubber: Scrubber): Buffer {
  return isInMemory(input) ? scrubber.bytes(input.start) : scrubber.stream().write(input.start);
}
