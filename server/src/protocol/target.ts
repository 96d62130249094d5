import * as z from 'zod';
import { ChannelName, Endpoint } from './channel';
import { Mark } from './rule';

export const Name = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'use up to 63 letters, digits, dots, dashes and underscores');

/** What reads an SSH target's commands. */
export const Shell = z.enum(['posix', 'none']);
export type Shell = z.infer<typeof Shell>;

export const Target = z.object({
  name: Name,
  environment: z.string(),
  /** Anything but a label known to mean otherwise counts as production. */
  production: z.boolean(),
  account: z.string().optional(),
  endpoint: Endpoint,
  /** For SSH: rules name exact commands, which are sent byte for byte. */
  no_posix_shell: z.literal(true).optional(),
  marks: z.array(Mark),
});
export type Target = z.infer<typeof Target>;

/** What agents and cards are told of a target. */
export const TargetView = Target.omit({ endpoint: true }).extend({
  channel: ChannelName,
  address: z.string(),
  /** The jump hosts or proxy on the way there, nearest first. */
  via: z.array(z.string()).optional(),
  /** An ACTION that does nothing there. */
  harmless_action: z.string(),
  /** The presets that a rule on this target may name. */
  presets: z.array(z.object({ name: z.string(), usage: z.string(), summary: z.string() })),
});
export type TargetView = z.infer<typeof TargetView>;

/** A host key that neither known_hosts nor the approver has vouched for yet. */
export const UnknownHostKey = z.object({
  host: z.string(),
  port: z.number(),
  type: z.string(),
  fingerprint: z.string(),
});
export type UnknownHostKey = z.infer<typeof UnknownHostKey>;
