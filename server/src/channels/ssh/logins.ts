import { type KeyObject, randomBytes } from 'node:crypto';
import type { Clock } from '../../platform/clock';
import type { CertificateLog, Released, Sending } from '../../core/sender';
import { Scrubber } from '../../output/scrub';
import { type PinnedSecret, readSecret } from '../secret-source';
import { agentSigners } from './agent';
import { certifies, mint, wholeSecond } from './certificates';
import type { SshIdentity, StoredCredential, StoredKey } from './credential';
import { SshFailure } from './failure';
import { keySigner, type KeySigner, unlock } from './keys';

/** What is offered to one hop. */
export interface HopLogin {
  signers: KeySigner[];
  password?: string;
}

type Of<Kind> = Extract<SshIdentity, { kind: Kind }>;

/** A stored credential in use by one grant: it reads the secrets, and knows what to scrub. */
export class CredentialLogins {
  scrubber = new Scrubber([]);
  readonly derived: Released['derived'] = [];
  private readonly secrets = new Set<string>();
  private readonly minted = new Map<SshIdentity, KeySigner>();

  constructor(
    readonly stored: StoredCredential,
    private readonly grant: Sending['grant'],
    private readonly log: CertificateLog,
    private readonly clock: Clock,
  ) {}

  /** For the hop at `index` along the route. A password or a minted certificate goes only to the target. */
  async login(index: number, user: string): Promise<HopLogin> {
    const { jumps, target } = this.stored;
    const own = jumps[index] ?? target;
    const identities = own.length > 0 ? own : target.filter(({ kind }) => kind === 'key' || kind === 'agent');
    const login: HopLogin = { signers: [] };
    let failure: unknown;
    for (const identity of identities) {
      try {
        if (identity.kind === 'password') login.password = await this.read(identity.secret);
        else login.signers.push(...(await this.signers(identity, user)));
      } catch (error) {
        failure ??= error;
      }
    }
    if (login.signers.length > 0 || login.password !== undefined) return withoutRepeats(login);
    throw SshFailure.from(failure ?? 'There is no key to log in with.', 'auth');
  }

  private async signers(identity: Of<'key' | 'agent' | 'authority'>, user: string): Promise<KeySigner[]> {
    if (identity.kind === 'authority') return [await this.certificate(identity, user)];
    const signers =
      identity.kind === 'key' ? [keySigner(await this.key(identity.key))] : await inAgent(identity);
    const certificates = identity.certificates.map((text) => Buffer.from(text, 'base64'));
    return signers.flatMap((signer) => [
      ...certificates.filter((blob) => certifies(blob, signer.blob)).map((blob) => ({ ...signer, blob })),
      signer,
    ]);
  }

  private async certificate(authority: Of<'authority'>, user: string): Promise<KeySigner> {
    const earlier = this.minted.get(authority);
    if (earlier) return earlier;
    const { run, subject, endsAt } = this.grant;
    const serial = randomBytes(8);
    const signer = mint(await this.key(authority.key), {
      serial,
      keyId: run,
      principals: authority.principals.length > 0 ? authority.principals : [...new Set([user, subject])],
      forceCommand: authority.force_command,
      now: this.clock.now(),
      endsAt,
    });
    const issued = { serial: serial.readBigUInt64BE().toString(), lapsesAt: wholeSecond(endsAt) };
    await this.log.certificate({ ...issued, keyId: run });
    this.minted.set(authority, signer);
    this.derived.push({ kind: 'ssh_certificate', ...issued });
    return signer;
  }

  private async key({ secret, unlocked }: StoredKey): Promise<KeyObject> {
    const given = await this.read(secret);
    const key = await unlock(unlocked ?? given, []);
    if (key) return key;
    throw new SshFailure('auth', 'The key is now locked.', 'An approver runs `curfew target rotate`.');
  }

  private async read(secret: PinnedSecret): Promise<string> {
    const text = await readSecret(secret);
    if (!this.secrets.has(text)) this.scrubber = new Scrubber([...this.secrets.add(text)]);
    return text;
  }
}

async function inAgent({ socket, only }: Of<'agent'>): Promise<KeySigner[]> {
  const signers = await agentSigners(socket);
  if (only === undefined) return signers;
  const key = Buffer.from(only, 'base64');
  return signers.filter(({ blob }) => blob.equals(key) || certifies(blob, key));
}

/** A server allows only a few tries. */
function withoutRepeats(login: HopLogin): HopLogin {
  const isFirst = ({ blob }: KeySigner, at: number) =>
    login.signers.findIndex((s) => s.blob.equals(blob)) === at;
  return { ...login, signers: login.signers.filter(isFirst) };
}
