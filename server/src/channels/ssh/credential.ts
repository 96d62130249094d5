import type { Surroundings } from '../../protocol/credential';
import { CurfewError } from '../../protocol/errors';
import type { PinnedSecret } from '../secret-source';

/** What the vault holds for an SSH target, as JSON. Every later release must read this. */
export interface StoredCredential {
  version: 1;
  /** For the ProxyCommand. */
  surroundings: Surroundings;
  /** For each jump host, nearest first. One with no identity is offered the target's keys. */
  jumps: SshIdentity[][];
  target: SshIdentity[];
}

/** Public keys and certificates are base64, as in a `.pub` file. */
export type SshIdentity =
  | { kind: 'key'; key: StoredKey; certificates: string[] }
  | { kind: 'password'; secret: PinnedSecret }
  /** Without `only`, every key that the agent holds. */
  | { kind: 'agent'; socket: string; only?: string; certificates: string[] }
  | { kind: 'authority'; key: StoredKey; principals: string[]; force_command?: string };

export interface StoredKey {
  /** The key as it was given. */
  secret: PinnedSecret;
  /** PKCS #8, if that was encrypted. The passphrase is not kept. */
  unlocked?: string;
}

export function readCredential(text: string): StoredCredential {
  const stored = JSON.parse(text) as { version: unknown };
  if (stored.version === 1) return stored as StoredCredential;
  throw new CurfewError('version_mismatch', 'A newer Curfew saved this credential.', 'Update Curfew.');
}
