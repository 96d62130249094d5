import * as z from 'zod';
import type { Action } from '../../protocol/action';
import type { ChannelSchema } from '../../protocol/channel';
import { SecretSource } from '../../protocol/credential';

export const SshHop = z.object({
  user: z.string(),
  host: z.string(),
  port: z.number().int(),
  /** `SHA256:…` fingerprints. Any other key is refused before authentication. */
  host_keys: z.array(z.string()),
  /** The types of those keys, where known, so that the host is asked for one of them first. */
  host_key_types: z.array(z.string()).optional(),
  /** The name that the SSH configuration knows this hop by, if that is not `host`. */
  alias: z.string().optional(),
});
export type SshHop = z.infer<typeof SshHop>;

/** Where an SSH target points, pinned when it is saved. It is kept in the ledger, so it holds no secret. */
export const SshEndpoint = SshHop.extend({
  channel: z.literal('ssh'),
  /** Jump hosts, nearest first. */
  jumps: z.array(SshHop),
  /** Reaches the first hop. */
  proxy_command: z.string().optional(),
});
export type SshEndpoint = z.infer<typeof SshEndpoint>;

/** How to log in to an SSH target. */
export const SshAuth = z.discriminatedUnion('kind', [
  /** Whatever `ssh` itself would use: the identity files and agent that `ssh -G` names. */
  z.object({ kind: z.literal('ssh-config'), passphrase: z.string().optional() }),
  z.object({
    kind: z.literal('ssh-key'),
    secret: SecretSource,
    passphrase: z.string().optional(),
    certificate: z.string().optional(),
  }),
  z.object({ kind: z.literal('ssh-password'), secret: SecretSource }),
  z.object({ kind: z.literal('ssh-agent') }),
  /** The secret is a user CA's private key, which signs one certificate for each grant. */
  z.object({
    kind: z.literal('ssh-ca'),
    secret: SecretSource,
    passphrase: z.string().optional(),
    principals: z.array(z.string()).optional(),
    force_command: z.string().optional(),
  }),
]);
export type SshAuth = z.infer<typeof SshAuth>;

export const SshParams = z.object({
  target: z.string(),
  command: z.string(),
  stdin: z.string().optional(),
  stdin_base64: z.base64().optional(),
});
export type SshParams = z.infer<typeof SshParams>;

export interface SshAction extends Action {
  channel: 'ssh';
  /** What the remote runs, as bash reads it. */
  command: string;
  /** The target has no POSIX shell, so it gets the command byte for byte. */
  asWritten?: true;
}

export const schema = {
  name: 'ssh' as const,
  endpoint: SshEndpoint,
  auth: SshAuth.options,
  options: {
    /** Fingerprints that the approver vouches for, on any hop. */
    host_keys: z.array(z.string()).optional(),
  },
  params: SshParams.shape,
} satisfies ChannelSchema;
