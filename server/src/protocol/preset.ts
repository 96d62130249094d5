import * as z from 'zod';
import { ActionClass } from './rule';

const Label = z
  .string()
  .regex(/^[a-z][a-z0-9-]{0,62}$/, 'use up to 63 lower-case letters, digits and dashes');
const Text = z.string().min(1).max(1000);
const Texts = z.array(Text).max(500);

/**
 * What an option's value or an operand may be. Each choice is a literal, `prefix*`, `<number>`, `<name>`,
 * `<text>` or `$parameter`. A `list` is comma-separated, and every item must be one of its choices.
 */
export const PresetValue = z.union([Text, Texts, z.strictObject({ list: Texts })]);
export type PresetValue = z.infer<typeof PresetValue>;

/** An allow-list of arguments. One entry holds every spelling of a flag: `-n --namespace`. */
const Arguments = z.strictObject({
  /** Those that take no value. `-NUM` stands for a count, as in `tail -50`. */
  flags: Texts.optional(),
  options: z.record(Text, PresetValue).optional(),
  /** Options whose value may be left out, as in `journalctl -b`. The next word is the value if a fixed choice fits it. */
  optional: z.record(Text, PresetValue).optional(),
  /** Flags and options that must be there, unless they are tied to a parameter that sets no bound. */
  required: Texts.optional(),
  operands: z
    .strictObject({
      first: PresetValue.optional(),
      each: PresetValue.optional(),
      min: z.number().int().min(0).max(100).optional(),
      max: z.number().int().min(0).optional(),
    })
    .optional(),
});
export type PresetArguments = z.infer<typeof Arguments>;

export const PresetCommand = Arguments.extend({
  program: Text,
  /**
   * `go` also reads `-n=value` and `--flag=true`, as kubectl and docker do. With `words`, as for find and ip, each
   * flag is a whole word, and its value is the next. With `posix`, the first operand ends the flags.
   */
  style: z.enum(['getopt', 'go', 'words', 'posix']).optional(),
  /** Keeps this entry out of a rule's `sudo=yes`. */
  sudo: z.literal(false).optional(),
  /** Runs of words that are permitted only whole, such as `--arg NAME VALUE`. They take no `$parameter`. */
  phrases: z.array(z.array(PresetValue).min(2).max(20)).max(100).optional(),
  /** The program's own arguments may come anywhere, and a verb's only after it. */
  verbs: z
    .array(Arguments.extend({ names: Texts.min(1) }))
    .min(1)
    .max(100)
    .optional(),
});
export type PresetCommand = z.infer<typeof PresetCommand>;

export const PresetParameter = z.strictObject({
  /** `name` and `url` take comma-separated lists, `folder` an absolute path, and `age` a duration. `*` sets no bound. */
  kind: z.enum(['name', 'folder', 'age', 'url']),
  /** A clause for the card, with `$` for the value: `in the namespace $`. */
  words: Text,
  default: Text.optional(),
  /** Left out of a rule, it forbids whatever is tied to it. */
  optional: z.boolean().optional(),
  /** Lets a `folder` be a comma-separated list too. Without it, a comma is part of the folder's name. */
  list: z.boolean().optional(),
  /** Refused whatever `folder` a rule gives: a path in or above one of these folders, or with such a name, as `*.key`. */
  except: Texts.optional(),
  /** An ending that names the same thing, such as `.service`. */
  suffix: Text.optional(),
  /** Refuses the spellings that docker or systemd would take for another object than the name says. */
  syntax: z.enum(['container', 'unit']).optional(),
});
export type PresetParameter = z.infer<typeof PresetParameter>;

/** A named, reviewed set of commands or routes. A rule names it as `@name parameter=value`. */
export const Preset = z.strictObject({
  name: Label,
  /** What it permits, for the card. */
  summary: Text,
  class: ActionClass.optional(),
  parameters: z.record(Label, PresetParameter).optional(),
  /** Lets a rule say `sudo=yes`, which also permits each command after `sudo -n`. */
  sudo: z.boolean().optional(),
  /** For SSH targets. A preset has these or `routes`. */
  commands: z.array(PresetCommand).min(1).max(400).optional(),
  /** For HTTP targets: each a rule's ACTION, in which `$parameter` stands for a value. */
  routes: Texts.min(1).optional(),
});
export type Preset = z.infer<typeof Preset>;
