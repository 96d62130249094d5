/**
 * C2SP signed notes with Ed25519, and checkpoints: notes that give a ledger's origin, size and root.
 * The parsers are strict, and give undefined for anything else.
 */
import type { TreeHead } from './proofs';
import { createPublicKey, verify, type KeyObject } from 'node:crypto';
import { sha256 } from './merkle';

export interface VerifierKey {
  /** `name+id+base64`, as people pass it around. */
  text: string;
  name: string;
  id: string;
  publicKey: KeyObject;
}

export interface SignedNote {
  /** What is signed, with its last newline. */
  text: string;
  signatures: { name: string; id: string; signature: Buffer }[];
}

const ed25519 = 1;
const maxSignatures = 100;
const maxNoteLength = 1_000_000;

export function strictBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64');
  return bytes.toString('base64') === text ? bytes : undefined;
}

export function formatVerifierKey(name: string, publicKey: Uint8Array): string {
  const typed = Buffer.concat([Buffer.of(ed25519), publicKey]);
  const id = sha256(Buffer.concat([Buffer.from(`${name}\n`), typed])).slice(0, 8);
  return `${name}+${id}+${typed.toString('base64')}`;
}

export function parseVerifierKey(text: string): VerifierKey | undefined {
  const [, name, id, encoded] = /^([^\s+]+)\+([0-9a-f]{8})\+(\S{44})$/.exec(text) ?? [];
  if (!name || !id || !encoded) return undefined;
  const raw = Buffer.from(encoded, 'base64').subarray(1);
  if (raw.length !== 32 || formatVerifierKey(name, raw) !== text) return undefined;
  const jwk = { kty: 'OKP', crv: 'Ed25519', x: raw.toString('base64url') };
  return { text, name, id, publicKey: createPublicKey({ key: jwk, format: 'jwk' }) };
}

export function parseNote(note: string): SignedNote | undefined {
  if (note.length > maxNoteLength || /[^\n -\u{D7FF}\u{E000}-\u{10FFFF}]/u.test(note)) return undefined;
  const gap = note.lastIndexOf('\n\n');
  if (gap < 0 || !note.endsWith('\n')) return undefined;
  const lines = note.slice(gap + 2, -1).split('\n');
  if (lines.length > maxSignatures) return undefined;
  const signatures = lines.map(parseSignature);
  if (!signatures.every((signature) => signature !== undefined)) return undefined;
  return { text: note.slice(0, gap + 1), signatures };
}

function parseSignature(line: string): SignedNote['signatures'][number] | undefined {
  const [, name, encoded = ''] = /^— ([^\s+]+) (\S+)$/.exec(line) ?? [];
  const bytes = strictBase64(encoded);
  if (!name || !bytes || bytes.length < 5) return undefined;
  return { name, id: bytes.toString('hex', 0, 4), signature: bytes.subarray(4) };
}

/** Signatures by other keys are ignored. */
export function checkSignature(note: SignedNote, key: VerifierKey): 'good' | 'bad' | 'absent' {
  const own = note.signatures.filter(({ name, id }) => name === key.name && id === key.id);
  if (own.length === 0) return 'absent';
  const text = Buffer.from(note.text);
  return own.every(({ signature }) => verify(null, text, key.publicKey, signature)) ? 'good' : 'bad';
}

export interface Checkpoint extends TreeHead, SignedNote {
  origin: string;
  /** The whole signed note. */
  note: string;
}

export function checkpointText(origin: string, { size, root }: TreeHead): string {
  return `${origin}\n${size}\n${Buffer.from(root, 'hex').toString('base64')}\n`;
}

/** Checks the form alone, not the signatures. */
export function parseCheckpoint(note: string): Checkpoint | undefined {
  const parsed = parseNote(note);
  if (!parsed) return undefined;
  const [origin, size = '', encoded = '', ...extensions] = parsed.text.slice(0, -1).split('\n');
  const root = strictBase64(encoded);
  if (!origin || root?.length !== 32 || extensions.includes('')) return undefined;
  if (!/^(0|[1-9]\d*)$/.test(size) || !Number.isSafeInteger(Number(size))) return undefined;
  return { ...parsed, note, origin, size: Number(size), root: root.toString('hex') };
}

/** The notes of a `checkpoints` file: five lines each, oldest first. */
export function splitNotes(file: string): string[] {
  return file.match(/(?:[^\n]*\n){1,5}|[^\n]+/g) ?? [];
}
