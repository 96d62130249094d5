/** A bundle's file: an HTML report, then its evidence as JSON Lines. docs/evidence.md defines it. */
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { Damage } from '../damage';
import { partClasses } from '../envelope';
import { jsonIn } from '../../protocol/json-outline';

export const opening = '<!doctype html><!-- curfew bundle v1 -->';
export const evidenceStart = '<script type="application/x-ndjson" id="evidence">';
export const evidenceEnd = '</script>';
export const largestBundle = 2 ** 30;
const longestLine = 2 ** 25;

const Proof = z.array(z.string().regex(/^[0-9a-f]{64}$/)).max(128);
const NoteText = z.string().max(10_000);

const RecordLine = z.strictObject({
  envelope: z.string(),
  /** Each is the salt, then JSON, in base64. */
  parts: z.partialRecord(z.enum(partClasses), z.string()),
  proof: Proof,
});
export type RecordLine = z.infer<typeof RecordLine>;

/** `consistency` joins it to the bundle's head. */
const CheckpointLine = z.strictObject({
  checkpoint: NoteText,
  consistency: Proof,
  timestamp: z.string().max(100_000).optional(),
});
export type CheckpointLine = z.infer<typeof CheckpointLine>;

const HeadLine = z.strictObject({ head: NoteText });
const SealLine = z.strictObject({ seal: RecordLine, checkpoint: NoteText, consistency: Proof });
const MiddleLine = z.union([RecordLine, CheckpointLine]);
type BundleLine = z.infer<typeof HeadLine | typeof MiddleLine | typeof SealLine>;

export interface Bundle {
  /** The checkpoint that each record's proof leads to. */
  head: string;
  records: RecordLine[];
  checkpoints: CheckpointLine[];
  seal: z.infer<typeof SealLine>;
  /** Of every line before the seal. */
  sha256: string;
}

/** With no `<` in it, a line cannot end the element that holds it. */
export function formatBundleLine(line: BundleLine): string {
  return `${JSON.stringify(line).replaceAll('<', '\\u003c')}\n`;
}

/** Checks the form alone, and throws `Damage`. A byte order mark and CRLF line ends are forgiven. */
export function parseBundle(file: Buffer): Bundle {
  const lines = linesOf(file);
  const version = /^\uFEFF?<!doctype html><!-- curfew bundle v(\d+) -->$/.exec(lines[0] ?? '')?.[1];
  if (version === undefined)
    throw malformed('It does not begin as one does. Was it saved again by a browser?');
  if (version !== '1')
    throw new Damage('unsupported_version', 'The bundle is in a newer format: update Curfew.');
  lines[0] = opening;

  const [start, sealAt] = [lines.indexOf(evidenceStart), lines.length - 2];
  if (start < 0 || start + 1 >= sealAt || lines.at(-1) !== evidenceEnd) {
    throw malformed('It was cut short, or something was added at its end.');
  }
  const read = <S extends z.ZodType>(schema: S, at: number): z.output<S> => {
    const line = lines[at] ?? '';
    const json = jsonIn(line);
    const parsed = schema.safeParse(json);
    // No digest covers the seal's line. Markup in it, or in a member that JSON then overrides, could replace the report.
    if (!parsed.success || formatBundleLine(json as BundleLine) !== `${line}\n`)
      throw malformed(`Line ${at + 1} is not what belongs there.`);
    return parsed.data;
  };
  const { head } = read(HeadLine, start + 1);
  const middle = lines.slice(start + 2, sealAt).map((_, index) => read(MiddleLine, start + 2 + index));
  const hash = createHash('sha256');
  for (const line of lines.slice(0, sealAt)) hash.update(`${line}\n`);
  return {
    head,
    records: middle.filter((line) => 'envelope' in line),
    checkpoints: middle.filter((line) => 'checkpoint' in line),
    seal: read(SealLine, sealAt),
    sha256: hash.digest('hex'),
  };
}

export function malformed(why: string): Damage {
  return new Damage('bundle_malformed', `This is not a whole bundle. ${why}`);
}

function linesOf(file: Buffer): string[] {
  const lines: string[] = [];
  for (let at = 0; at < file.length;) {
    const found = file.indexOf('\n', at);
    const end = found < 0 ? file.length : found;
    if (end - at > longestLine || lines.length > 2 ** 22)
      throw malformed('It has too long a line, or too many.');
    lines.push(file.toString('utf8', at, file[end - 1] === 0x0d ? end - 1 : end));
    at = end + 1;
  }
  return lines;
}
