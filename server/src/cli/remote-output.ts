import { once } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { visible } from '../words/text';

/** Prints a target's output. A pipe or a file gets the bytes as they came. A terminal gets no control but line ends and tabs. */
export class RemoteOutput {
  private readonly decoder = new StringDecoder();
  /** A carriage return that may turn out to be half of a line's end. */
  private held = '';
  private isMidLine = false;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** Resolves when there is room for more. */
  async write(bytes: Buffer): Promise<void> {
    const { stream } = this;
    if (!stream.write(stream.isTTY ? this.forTerminal(this.decoder.write(bytes)) : bytes))
      await once(stream, 'drain');
  }

  /** Ends the last line on a terminal. */
  end(): void {
    const rest = visible(this.held + this.decoder.end());
    if (rest || this.isMidLine) this.stream.write(`${rest}\n`);
  }

  private forTerminal(more: string): string {
    const text = this.held + more;
    this.held = text.endsWith('\r') ? '\r' : '';
    const shown = text.slice(0, text.length - this.held.length).replaceAll('\r\n', '\n');
    if (shown) this.isMidLine = !shown.endsWith('\n');
    return shown.replace(/[^\t\n]+/g, (part) => visible(part));
  }
}

export async function printRemote(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  const output = new RemoteOutput(stream);
  await output.write(Buffer.from(text));
  output.end();
}
