/** Checkpoints and a key as people keep them. */
import { invalid } from '../protocol/errors';
import { type Checkpoint, parseCheckpoint, parseVerifierKey } from './checkpoint';

/** The texts of signed notes that were kept elsewhere. */
export interface OutsideNotes {
  /** The ledger must agree with each. */
  checkpoint?: string | string[] | undefined;
  /** All that each witness has, which may be of several ledgers. */
  witnesses?: string[][] | undefined;
}

/**
 * The notes to check, and how many of the witnesses' do not apply. A witness with none that applies gives
 * the nearest that it has, which then fails: it must not pass with nothing checked.
 */
export function chooseNotes(
  { checkpoint = [], witnesses = [] }: OutsideNotes,
  origins: (string | undefined)[],
  canCheck: (checkpoint: Checkpoint) => boolean = () => true,
): { notes: string[]; passedOver: number } {
  const notes = new Set([checkpoint].flat().map(tidyNote));
  const passedOver = new Set<string>();
  for (const witness of witnesses) {
    const all = witness.flatMap((text) => parseCheckpoint(tidyNote(text)) ?? []);
    const own = all.filter((each) => origins.includes(each.origin));
    const usable = own.filter(canCheck);
    for (const { note } of usable.length > 0 ? usable : [...all, ...own].slice(-1)) notes.add(note);
    for (const { note } of all) passedOver.add(note);
  }
  for (const note of notes) passedOver.delete(note);
  return { notes: [...notes], passedOver: passedOver.size };
}

export function countNotes({ notes, passedOver }: ReturnType<typeof chooseNotes>) {
  return notes.length > 0 ? { outside_checkpoints: { checked: notes.length, passed_over: passedOver } } : {};
}

/** Editors and shells change a saved note's line ends, and what surrounds it. */
export function tidyNote(text: string): string {
  const note = `${text.replaceAll('\r\n', '\n').trim()}\n`;
  if (parseCheckpoint(note)) return note;
  throw invalid(
    'The checkpoint is not a signed note.',
    'Give what `curfew audit checkpoint` printed, as UTF-8.',
  );
}

export function tidyKey(text: string | undefined): string | undefined {
  if (text === undefined || parseVerifierKey(text.trim())) return text?.trim();
  throw invalid('That is not a verifier key.', 'Give the line that `curfew audit key` printed.');
}
