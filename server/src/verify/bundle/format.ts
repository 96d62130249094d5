/** A bundle's file: an HTML report, then its evidence as JSON Lines. docs/evidence.md defines it. */
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { Damage } from '../damage';
import { partClasses } from '../envelope';
import { jsonIn } from '../../protocol/json-outline';

/** Version 2 may have sections of earlier ledgers, or be of a list of calls. Any other bundle is version 1, which every release can check. */
export const opening = (version: number) => `<!doctype html><!-- curfew bundle v${version} -->`;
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
/** Begins an earlier ledger's section. `erased` are the records among its grants' that retention has taken. */
const LedgerLine = z.strictObject({
  ledger: z.string().max(100),
  head: NoteText.optional(),
  erased: z.array(z.tuple([z.number().int(), z.number().int()])),
});
const SealLine = z.strictObject({ seal: RecordLine, checkpoint: NoteText, consistency: Proof });
const MiddleLine = z.union([RecordLine, CheckpointLine, HeadLine, LedgerLine]);
type BundleLine = z.infer<typeof MiddleLine | typeof SealLine>;

/** `head` is the checkpoint that each record's proof leads to. */
export interface SectionLines extends Partial<z.infer<typeof LedgerLine>> {
  records: RecordLine[];
  checkpoints: CheckpointLine[];
}

export interface Bundle extends SectionLines {
  head: string;
  earlier: SectionLines[];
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
  if (version !== '1' && version !== '2')
    throw new Damage('unsupported_version', 'The bundle is in a newer format: update Curfew.');
  lines[0] = opening(Number(version));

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
  const sections: SectionLines[] = [];
  for (let at = start + 1; at < sealAt; at++) {
    const [line, section] = [read(MiddleLine, at), sections.at(-1)];
    const begins = !('envelope' in line || 'checkpoint' in line);
    // The current ledger's section is the last.
    if (begins && (!section || section.ledger !== undefined))
      sections.push({ ...line, records: [], checkpoints: [] });
    else if (section && 'envelope' in line) section.records.push(line);
    else if (section && 'checkpoint' in line) section.checkpoints.push(line);
    else throw malformed(`Line ${at + 1} is not what belongs there.`);
  }
  const { head, ledger, ...current } = sections.pop() as SectionLines;
  if (head === undefined || ledger !== undefined) throw malformed('It lacks the current ledger’s records.');
  const hash = createHash('sha256');
  for (const line of lines.slice(0, sealAt)) hash.update(`${line}\n`);
  return {
    ...current,
    head,
    earlier: sections,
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
