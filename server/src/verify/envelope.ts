/** A record's clear envelope. docs/ledger-format.md defines it. */

const mainClasses = ['action', 'denial', 'grant', 'governance'] as const;
export const sideClasses = ['protected', 'diagnostic', 'capture'] as const;
export const partClasses = [...mainClasses, ...sideClasses] as const;
export type PartClass = (typeof partClasses)[number];
export type ErasablePartClass = Exclude<PartClass, 'governance'>;

/** What the first record gives as its predecessor. */
export const noPredecessor = '0'.repeat(64);

interface PartHeader {
  class: PartClass;
  /** The id of the key that encrypts it. */
  key: string;
  /** Digests of the stored part, and of its salted plaintext. */
  ciphertext: string;
  plaintext: string;
}

/** Sequence numbers, both included. */
export type Range = readonly [first: number, last: number];

export interface Erasure {
  class: ErasablePartClass;
  ranges: readonly Range[];
}

export type Public =
  | { type: 'genesis'; origin: string; verifier_key: string }
  | ({ type: 'erasure' } & Erasure)
  | { type: 'signing_key_changed'; verifier_key: string; endorsement: string }
  | { type: 'succession'; checkpoint: string | null; carried: number };

export interface Envelope {
  seq: number;
  time: string;
  prev: string;
  parts: PartHeader[];
  public?: Public | undefined;
}

/** A record as a journal or segment holds it. */
export interface StoredRecord {
  envelope: string;
  /** By `slotOf` their class. */
  parts: (Uint8Array | undefined)[];
  /** What a segment says of it in the `seq` and `hash` columns. */
  row?: { seq: unknown; hash: unknown };
}

/** The main part comes first, then each side part. */
export function slotOf(partClass: PartClass): number {
  return Math.max(0, partClasses.indexOf(partClass) - mainClasses.length + 1);
}

/** RFC 8785 JSON: the members are written in order, and only `public` can need escapes. */
export function formatEnvelope(envelope: Envelope): string {
  const parts = envelope.parts.map(
    (part) =>
      `{"ciphertext":"${part.ciphertext}","class":"${part.class}","key":"${part.key}","plaintext":"${part.plaintext}"}`,
  );
  return `{"parts":[${parts.join(',')}],${formatPlace(envelope).slice(1)}`;
}

/** The envelope without `parts`: the place in the chain to which each part is bound. */
export function formatPlace({ prev, public: open, seq, time }: Omit<Envelope, 'parts'>): string {
  const member = open ? `"public":${formatPublic(open)},` : '';
  return `{"prev":"${prev}",${member}"seq":${seq},"time":"${time}","version":1}`;
}

/** It holds no nested object, so putting its members in order is all that RFC 8785 asks. */
function formatPublic(open: object): string {
  return JSON.stringify(open, Object.keys(open).sort());
}

// A digest's digits are checked by comparing it. Checking them here too would cost a fifth of a verification.
const digest = '([^"]{64})';
const part = (classes: string) =>
  `\\{"ciphertext":"${digest}","class":"(${classes})","key":"([0-9a-f]{8})","plaintext":"${digest}"\\}`;
const grammar = new RegExp(
  `^\\{"parts":\\[${part(mainClasses.join('|'))}${sideClasses.map((name) => `(?:,${part(name)})?`).join('')}\\],` +
    `"prev":"${digest}",(?:"public":(\\{.*\\}),)?"seq":(0|[1-9]\\d{0,14}),` +
    `"time":"(\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z)","version":1\\}$`,
  's',
);

/** Accepts only the form that `formatEnvelope` writes. */
export function parseEnvelope(text: string): Envelope | undefined {
  const found = grammar.exec(text);
  if (!found) return undefined;
  const parts: PartHeader[] = [];
  for (let at = 1; at < 17; at += 4) {
    if (found[at] === undefined) continue;
    const header = {
      ciphertext: found[at],
      class: found[at + 1],
      key: found[at + 2],
      plaintext: found[at + 3],
    };
    parts.push(header as PartHeader);
  }
  const seq = Number(found[19]);
  const open = found[18] === undefined ? undefined : parsePublic(found[18], seq);
  if (found[18] !== undefined && (!open || found[2] !== 'governance')) return undefined;
  return { seq, time: found[20] as string, prev: found[17] as string, parts, public: open };
}

function parsePublic(text: string, seq: number): Public | undefined {
  try {
    const value = JSON.parse(text) as Record<string, unknown>;
    return formatPublic(value) === text && isPublic(value, seq) ? (value as unknown as Public) : undefined;
  } catch {
    return undefined;
  }
}

function isPublic(value: Record<string, unknown>, seq: number): boolean {
  if (Object.keys(value).length !== 3) return false;
  const isText = (name: string) => typeof value[name] === 'string';
  switch (value.type) {
    case 'genesis':
      return isText('origin') && isText('verifier_key');
    case 'erasure':
      return isErasable(value.class) && areRanges(value.ranges, seq);
    case 'signing_key_changed':
      return isText('verifier_key') && isText('endorsement');
    case 'succession':
      return (isText('checkpoint') || value.checkpoint === null) && Number.isSafeInteger(value.carried);
    default:
      return false;
  }
}

export function isErasable(value: unknown): value is ErasablePartClass {
  return value !== 'governance' && partClasses.some((name) => name === value);
}

/** At least one range, ascending, none overlapping, and all below `size`. */
export function areRanges(value: unknown, size: number): value is Range[] {
  if (!Array.isArray(value) || value.length === 0) return false;
  let floor = 0;
  return value.every((range: unknown) => {
    if (!Array.isArray(range) || range.length !== 2 || !range.every(Number.isSafeInteger)) return false;
    const [first, last] = range as [number, number];
    const fits = floor <= first && first <= last && last < size;
    floor = last + 1;
    return fits;
  });
}
