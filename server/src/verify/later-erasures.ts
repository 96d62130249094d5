/**
 * An earlier ledger takes no records, so an erasure from it is announced by a signed note in its `erasures` file.
 * docs/ledger-format.md defines it.
 */
import { jsonIn } from '../protocol/json-outline';
import { type Chain, endorsementText } from './chain';
import { checkSignature, parseNote, parseVerifierKey } from './checkpoint';
import { areRanges, type Erasure, isErasable } from './envelope';

export function erasureText(origin: string, { class: name, ranges }: Erasure): string {
  return `curfew erasure v1\n${origin}\n${name}\n${JSON.stringify(ranges)}\n`;
}

/** Each note in the file has four lines of text and one signature. */
export function splitErasureNotes(file: string): string[] {
  return file.match(/(?:[^\n]*\n){6}/g) ?? [];
}

/** The erasures that are signed by the ledger's last key, or by one that it leads to through the file's endorsements. */
export function readLaterErasures(file: string, { origin, key }: Chain): Erasure[] {
  const trusted = key ? [key] : [];
  const erasures: Erasure[] = [];
  for (const note of splitErasureNotes(file).flatMap((text) => parseNote(text) ?? [])) {
    if (!trusted.some((each) => checkSignature(note, each) === 'good')) continue;
    const [, second = '', third = '', fourth = ''] = note.text.split('\n');
    const endorsed = note.text === endorsementText(second, third, fourth) && parseVerifierKey(fourth);
    if (endorsed) trusted.push(endorsed);
    const ranges = jsonIn(fourth);
    if (!isErasable(third) || !areRanges(ranges, Infinity)) continue;
    if (note.text === erasureText(origin, { class: third, ranges })) erasures.push({ class: third, ranges });
  }
  return erasures;
}
