import * as z from 'zod';
import { Id, Label, Prose } from './declare';
import { Name } from './target';

const reason = Prose.optional();

/** Takes effect at once, before it is recorded. */
const End = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('grant'), grant: Id, reason }),
  z.object({ kind: z.literal('run'), run: Id, reason }),
  z.object({ kind: z.literal('task'), task: Label, reason }),
  z.object({ kind: z.literal('stop'), run: Id.optional(), reason: Prose }),
  z.object({ kind: z.literal('token'), token: Label, reason }),
]);

/**
 * A change to what an approver set up. It takes effect with its record. Removing a role or a preset is not
 * here, since that can take away a rule that asks, and nor is removing a key, which can lock a person out.
 */
const SetupChange = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('target'), target: Name }),
  z.object({ kind: z.literal('credential'), target: Name, subject: Label.optional() }),
  z.object({ kind: z.literal('never'), target: Name, action: z.string() }),
  z.object({ kind: z.literal('ws') }),
]);
export type SetupChange = z.infer<typeof SetupChange>;

/** What a marker can hold. Each names only what goes, so one that is forged or used twice cannot give anything. */
export const Removal = z.union([End, SetupChange]);
export type Removal = z.infer<typeof Removal>;

/** The first line of a file in the store's `markers/` folder. */
export const Marker = z.object({ version: z.literal(1), removals: z.array(Removal) });

export const isSetupChange = (removal: Removal): removal is SetupChange =>
  SetupChange.safeParse(removal).success;
