/** What the editor and the page of a form say to each other. No message either way holds a secret. */
import * as z from 'zod';

export interface FieldView {
  /** Also what names it in a message. */
  label: string;
  kind: 'text' | 'lines' | 'choice' | 'file' | 'secret';
  /** For a file its path, and for a secret only whether it has been entered. */
  value: string;
  help?: string;
  placeholder?: string;
  optional?: boolean;
  options?: { value: string; label: string }[];
  /** It stops the form from being sent. */
  problem?: string;
  warning?: string;
}

export interface ToForm {
  title: string;
  intro: string;
  fields: FieldView[];
  /** The first is the main one. */
  buttons: string[];
  /** What is under way. Meanwhile nothing can be changed. */
  busy?: string;
  /** Why the last press of a button failed. */
  failure?: string;
  /** Goes up when the form comes to the front, or gets an answer from a prompt. */
  interruptions: number;
  /** The page moves to this field each time that `turn` goes up. */
  focus?: { label: string; turn: number };
}

const label = z.string();

export const FromForm = z.discriminatedUnion('do', [
  /** For a file, only the empty value counts, which takes it off. */
  z.object({ do: z.literal('change'), label, value: z.string() }),
  /** Opens the editor's own prompt for a secret or a file. */
  z.object({ do: z.literal('ask'), label }),
  z.object({ do: z.literal('press'), label }),
]);
export type FromForm = z.infer<typeof FromForm>;
