/** Takes one message's bytes as they arrive, and makes something of them. */
export interface Body<T> {
  add(bytes: Buffer): void;
  finish(): T;
}

const newline = 0x0a;
const longestLine = 256;
const lengthHeader = /content-length: *(\d{1,15}) *$/i;
const otherHeader = /^(?!content-length:)[\w-]+:/i;

/** One message in the Language Server Protocol's framing, ready for a single write. */
export function frame(json: string, bytesAfter = 0): string {
  return `Content-Length: ${Buffer.byteLength(json) + bytesAfter}\r\n\r\n${json}`;
}

/** Splits a stream into messages. After bytes that are no message, it finds the next one. */
export class Frames<T> {
  private line = '';
  private announced: number | undefined;
  private lost = false;
  private body: Body<T> | undefined;
  private missing = 0;

  constructor(private readonly begin: (length: number) => Body<T>) {}

  /** Yields each message that `chunk` completes, and `undefined` once for each unframed stretch. */
  *read(chunk: Buffer): Generator<T | undefined, void> {
    let at = 0;
    while (at < chunk.length) {
      if (!this.body) {
        const end = chunk.indexOf(newline, at);
        const until = end < 0 ? chunk.length : end;
        this.line = (this.line + chunk.toString('latin1', at, until)).slice(-longestLine);
        if (end < 0) return;
        at = end + 1;
        if (this.endLine() === 'lost') yield undefined;
      }
      const body = this.body;
      if (!body) continue;
      const bytes = chunk.subarray(at, at + Math.min(this.missing, chunk.length));
      body.add(bytes);
      at += bytes.length;
      this.missing -= bytes.length;
      if (this.missing > 0) return;
      this.body = undefined;
      yield body.finish();
    }
  }

  private endLine(): 'lost' | undefined {
    const line = this.line.trimEnd();
    this.line = '';
    if (line === '') {
      this.endHeaders();
      return undefined;
    }
    const length = lengthHeader.exec(line);
    if (length) this.announced = Number(length[1]);
    if (this.lost || length?.index === 0 || otherHeader.test(line)) return undefined;
    this.lost = true;
    return 'lost';
  }

  private endHeaders(): void {
    if (this.announced === undefined) return;
    this.body = this.begin(this.announced);
    this.missing = this.announced;
    this.announced = undefined;
    this.lost = false;
  }
}
