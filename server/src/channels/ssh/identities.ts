// Turns what an approver gave, and what their SSH configuration names, into identities to store.
import type { KeyObject } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { type SecretSource, type Surroundings } from '../../protocol/credential';
import { CurfewError, invalid, isCurfewError } from '../../protocol/errors';
import { pinAndRead, pinSecret } from '../secret-source';
import { agentSigners } from './agent';
import { certifies, isCertificate } from './certificates';
import type { HopConfig } from './config';
import type { SshIdentity, StoredKey } from './credential';
import { parsePublicLine, publicBlob, publicHalf, unlock } from './keys';
import { SshAuth } from './schema';
import type { CredentialSpec } from '../../protocol/channel';

/** The identities for one hop. */
export interface Found {
  identities: SshIdentity[];
  /** About the first configured key that could not be used. It matters only if the rest will not do. */
  passedOver?: CurfewError;
}

export class IdentityFinder {
  private readonly auths: SshAuth[];
  private readonly surroundings: Surroundings;
  private readonly passphrases: string[];

  constructor({ auth, surroundings }: CredentialSpec) {
    this.auths = auth.map((given) => {
      const { data } = SshAuth.safeParse(given);
      if (data) return data;
      throw invalid(
        `An SSH target cannot log in with ${given.kind}.`,
        'Use ssh-config, ssh-key, ssh-password, ssh-agent or ssh-ca.',
      );
    });
    this.surroundings = surroundings;
    this.passphrases = this.auths.flatMap((given) => ('passphrase' in given && given.passphrase) || []);
  }

  get followsConfig(): boolean {
    return this.auths.some(({ kind }) => kind === 'ssh-config' || kind === 'ssh-agent');
  }

  async forTarget(hop: HopConfig): Promise<Found> {
    const found: Found = { identities: [] };
    for (const auth of this.auths) {
      const { identities, passedOver } =
        auth.kind === 'ssh-config' ? await this.configured(hop) : { identities: await this.given(auth, hop) };
      found.identities.push(...identities);
      found.passedOver ??= passedOver;
    }
    if (found.identities.length > 0) return found;
    throw (
      found.passedOver ??
      invalid(
        `The SSH configuration gives no key for ${hop.name}, and no ssh-agent holds one.`,
        'Load one with ssh-add, or use --auth ssh-key or --auth ssh-password.',
      )
    );
  }

  /** What ssh would offer: each identity file, then the agent's other keys. */
  async configured(hop: HopConfig): Promise<Found> {
    const agent = await agentOf(hop);
    const certificates = await certificatesOf(hop);
    const found: Found = { identities: [] };
    for (const file of hop.identityFiles) {
      const text = await readIfThere(file);
      const blob = publicHalf(text) ?? parsePublicLine(await readIfThere(`${file}.pub`));
      const inAgent = blob && agent?.holds(blob) ? agent.only(blob, certificates) : undefined;
      if (!text && !inAgent) continue;
      try {
        // A key that needs no passphrase is kept, since an agent's socket may not last.
        const { stored, key } = await this.open({ value: text }, file, inAgent ? [] : this.passphrases);
        found.identities.push({
          kind: 'key',
          key: stored,
          certificates: matching(certificates, publicBlob(key)),
        });
      } catch (error) {
        if (!isCurfewError(error)) throw error;
        if (inAgent) found.identities.push(inAgent);
        else if (found.passedOver?.reason !== 'key_locked') found.passedOver = error;
      }
    }
    if (agent && !hop.identitiesOnly) found.identities.push(agent.all(certificates));
    return found;
  }

  private async given(
    auth: Exclude<SshAuth, { kind: 'ssh-config' }>,
    hop: HopConfig,
  ): Promise<SshIdentity[]> {
    switch (auth.kind) {
      case 'ssh-key': {
        const { stored, key } = await this.open(auth.secret, 'The key', this.passphrases);
        const certificates = auth.certificate === undefined ? [] : [checkCertificate(auth.certificate, key)];
        return [{ kind: 'key', key: stored, certificates }];
      }
      case 'ssh-password':
        return [{ kind: 'password', secret: await pinSecret(auth.secret, this.surroundings) }];
      case 'ssh-agent': {
        const agent = await agentOf(hop);
        if (agent) return [agent.all(await certificatesOf(hop))];
        throw invalid(
          'No ssh-agent with a key answers.',
          'Check SSH_AUTH_SOCK, and load a key with ssh-add.',
        );
      }
      case 'ssh-ca': {
        const { stored } = await this.open(auth.secret, 'The CA key', this.passphrases);
        const { principals = [], force_command } = auth;
        return [{ kind: 'authority', key: stored, principals, force_command }];
      }
    }
  }

  private async open(source: SecretSource, label: string, passphrases: string[]) {
    const { pinned: secret, secret: text } = await pinAndRead(source, this.surroundings);
    const plain = await unlock(text, []);
    const key = plain ?? (await unlock(text, passphrases));
    if (!key) {
      const why = passphrases.length > 0 ? 'does not open with that passphrase' : 'is locked';
      throw new CurfewError(
        'key_locked',
        `${label} ${why}.`,
        'Give its passphrase, or load it with ssh-add.',
      );
    }
    const unlocked = plain ? undefined : key.export({ type: 'pkcs8', format: 'pem' }).toString();
    return { stored: { secret, unlocked } satisfies StoredKey, key };
  }
}

/** Undefined unless an agent answers and holds something. */
async function agentOf({ agentSocket: socket }: HopConfig) {
  const signers = socket ? await agentSigners(socket).catch(() => []) : [];
  if (!socket || signers.length === 0) return undefined;
  const all = (certificates: Buffer[]) =>
    ({ kind: 'agent', socket, certificates: certificates.map(base64) }) satisfies SshIdentity;
  return {
    all,
    only: (key: Buffer, certificates: Buffer[]): SshIdentity => ({ ...all(certificates), only: base64(key) }),
    holds: (key: Buffer) => signers.some(({ blob }) => blob.equals(key) || certifies(blob, key)),
  };
}

async function certificatesOf({ certificateFiles, identityFiles }: HopConfig): Promise<Buffer[]> {
  const files = [...certificateFiles, ...identityFiles.map((file) => `${file}-cert.pub`)];
  const texts = await Promise.all(files.map(readIfThere));
  return texts.flatMap((text) => parsePublicLine(text) ?? []).filter(isCertificate);
}

function checkCertificate(text: string, key: KeyObject): string {
  const blob = parsePublicLine(text);
  const hint = 'Give the -cert.pub file that was issued for this key.';
  if (!blob || !isCertificate(blob)) throw invalid('That is not an SSH certificate.', hint);
  if (!certifies(blob, publicBlob(key))) throw invalid('The certificate is for another key.', hint);
  return base64(blob);
}

function matching(certificates: Buffer[], key: Buffer): string[] {
  return certificates.filter((certificate) => certifies(certificate, key)).map(base64);
}

function base64(blob: Buffer): string {
  return blob.toString('base64');
}

/** Like ssh, passes over a file that it cannot read: most default identity files do not exist. */
function readIfThere(file: string): Promise<string> {
  return readFile(file, 'utf8').catch(() => '');
}
