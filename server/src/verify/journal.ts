/** The journal: a line of text for each record. docs/ledger-format.md defines it. */
import type { StoredRecord } from './envelope';
import { sha256 } from './merkle';

const checkLength = 16;
const newline = 0x0a;
const tab = 0x09;
const zero = 0x30;

export interface JournalLine {
  /** Byte offsets: `end` is past the newline. */
  start: number;
  end: number;
  /** Absent if the line is cut short or fails its check. */
  record?: StoredRecord | undefined;
}

/**
 * `batch` is the sequence number of the first record of the same write. A zero before it says that the
 * commit `continues` on the next line. Earlier releases read the same number with or without it.
 */
export function formatLine(batch: number, { envelope, parts }: StoredRecord, continues = false): Buffer {
  const encoded = [0, 1, 2, 3].map((slot) => {
    const part = parts[slot];
    return part ? Buffer.from(part.buffer, part.byteOffset, part.length).toString('base64') : '';
  });
  const fields = `${continues ? '0' : ''}${batch}\t${envelope}\t${encoded.join('\t')}`;
  const line = Buffer.from(`${' '.repeat(checkLength)}\t${fields}\n`);
  line.write(checkOf(line));
  return line;
}

/** An intact line, with the parts that `record` has now. */
export function withParts(line: Buffer, record: StoredRecord): Buffer {
  const batch = line.toString('latin1', checkLength + 1, line.indexOf(tab, checkLength + 1));
  return formatLine(Number(batch), record, /^0./.test(batch));
}

function checkOf(line: Buffer): string {
  return sha256(line.subarray(checkLength)).slice(0, checkLength);
}

export function parseLine(line: Buffer): StoredRecord | undefined {
  if (line.at(-1) !== newline || line[checkLength] !== tab) return undefined;
  if (line.toString('latin1', 0, checkLength) !== checkOf(line)) return undefined;
  const [batch = '', envelope, ...parts] = line
    .toString('utf8', checkLength + 1, line.length - 1)
    .split('\t');
  if (!/^\d+$/.test(batch) || envelope === undefined || parts.length !== 4) return undefined;
  return { envelope, parts: parts.map((part) => (part ? Buffer.from(part, 'base64') : undefined)) };
}

/** Zeros at the end of a journal are space that was set aside for it. */
export function withoutPadding(journal: Buffer): Buffer {
  return journal.subarray(0, journal.findLastIndex((byte) => byte !== 0) + 1);
}

export function* journalLines(journal: Buffer, from = 0): Generator<JournalLine> {
  for (let start = from; start < journal.length;) {
    const end = journal.indexOf(newline, start) + 1 || journal.length;
    yield { start, end, record: parseLine(journal.subarray(start, end)) };
    start = end;
  }
}

/** Whether `line` is intact, and so is each later line of its commit. */
export function isCommitted(journal: Buffer, line: JournalLine): boolean {
  const endsCommit = ({ start }: JournalLine) =>
    journal[start + checkLength + 1] !== zero || journal[start + checkLength + 2] === tab;
  if (!line.record) return false;
  if (endsCommit(line)) return true;
  for (const next of journalLines(journal, line.end)) {
    if (!next.record) return false;
    if (endsCommit(next)) return true;
  }
  return false;
}

/** Whether `tail` shows a write that began after record `seq`, and so after that record was synced. */
export function hasLaterBatch(tail: Buffer, seq: number): boolean {
  const batches = tail.toString('latin1').matchAll(/\t(\d+)\t\{"parts":/g);
  return [...batches].some(([, batch]) => Number(batch) > seq);
}
