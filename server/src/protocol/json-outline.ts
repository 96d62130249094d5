import { CurfewError } from './errors';

export type RequestId = number | string;

/** JSON is measured before it is parsed, since 16 MiB of brackets would take a second and 500 MB. */
const jsonLimits = { depth: 64, values: 20_000 } as const;

const quote = 0x22;
const [backslash, comma, openBrace, closeBrace, openBracket, closeBracket] = Buffer.from('\\,{}[]');
const longestMember = 256;
/** After this many bytes of a string, searching for its end is quicker than looking at each. */
const longString = 128;
const mostMembers = 16;
const idMember = /^\s*"id"\s*:\s*(-?\d{1,15}|"[^"\\]*")\s*$/;

/** The shape of a JSON text, learnt as it streams past and in constant memory. It need not be valid. */
export class Outline {
  deepest = 0;
  /** About as many as parsing would make. */
  values = 0;
  /** The top-level `id`, wherever it stands. */
  id: RequestId | undefined;

  private depth = 0;
  private inString = false;
  private escaped = false;
  private member: number[] = [];
  private members = 0;

  /** True once the text is past a limit for a JSON-RPC message. */
  get isTooComplex(): boolean {
    return this.deepest > jsonLimits.depth || this.values > jsonLimits.values;
  }

  add(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at++) {
      const keepsBytes = this.depth === 1 && this.member.length < longestMember;
      if (this.inString && !this.escaped && !keepsBytes) at = skipText(bytes, at);
      const byte = bytes[at];
      if (byte === undefined) return;
      if (this.escaped) this.escaped = false;
      else if (byte === quote) this.inString = !this.inString;
      else if (this.inString) this.escaped = byte === backslash;
      else if (this.punctuates(byte)) continue;
      if (keepsBytes) this.member.push(byte);
    }
  }

  private punctuates(byte: number): boolean {
    if (byte === openBrace || byte === openBracket) {
      this.values++;
      this.deepest = Math.max(this.deepest, ++this.depth);
      return true;
    }
    if (byte !== comma && byte !== closeBrace && byte !== closeBracket) return false;
    if (this.depth === 1 && this.id === undefined) this.endMember();
    if (byte === comma) this.values++;
    else this.depth--;
    return true;
  }

  private endMember(): void {
    // Only the first few members are looked at, so that millions of them cost nothing.
    if (this.members++ >= mostMembers) return;
    const id = idMember.exec(Buffer.from(this.member).toString())?.[1];
    if (id !== undefined) this.id = id.startsWith('"') ? id.slice(1, -1) : Number(id);
    this.member = [];
  }
}

/** Within a string, gives a place at or after `at` before which the string cannot end. It is never inside an escape. */
function skipText(bytes: Buffer, at: number): number {
  for (const near = Math.min(at + longString, bytes.length); at < near; at++) {
    if (bytes[at] === quote || at === bytes.length - 1) return at;
    if (bytes[at] === backslash) at++;
  }
  const nextQuote = bytes.indexOf(quote, at);
  let end = nextQuote < 0 ? bytes.length : nextQuote;
  while (end > at && bytes[end - 1] === backslash) end--;
  return end;
}

export function messageTooComplex(): CurfewError {
  const { depth, values } = jsonLimits;
  const message = `The message is nested more than ${depth} deep, or holds more than ${values} values.`;
  return new CurfewError('too_large', message, "Send a call's body as one string.");
}

/** Ask before parsing JSON from outside: code that walks a deep value can run out of stack. */
export function isNestedTooDeep(json: string): boolean {
  const hasFewBrackets = json.split(/[[{]/, jsonLimits.depth + 2).length <= jsonLimits.depth + 1;
  if (hasFewBrackets) return false;
  const outline = new Outline();
  outline.add(Buffer.from(json));
  return outline.deepest > jsonLimits.depth;
}

/** Undefined if `text` is not JSON, or is nested too deep. The parser's own error would quote it. */
export function jsonIn(text: string): unknown {
  try {
    return isNestedTooDeep(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** True for what JSON writes between braces. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
