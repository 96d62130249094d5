import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign } from 'node:crypto';
import type { Secrets } from '../../platform/secrets';
import { CurfewError } from '../../protocol/errors';
import { generateKey } from '../../protocol/signing';
import { formatVerifierKey } from '../../verify/checkpoint';

const secretName = 'ledger/keys';

interface SavedKeys {
  version: 1;
  store: string;
  org: string;
  part_key_id: string;
  part_key: string;
  cache_key: string;
  pseudonym_key: string;
  /** Private keys in PEM, by verifier key, oldest first. There are two only while one replaces the other. */
  signing: Record<string, string>;
  /** The old ledger's anchor at the time of a succession. The successor, named by `origin`, ignores it. */
  answered_anchor?: { origin: string; note: string | undefined };
  /** The origin of the ledger that came out of a backup. */
  restored?: string;
}

/** The symmetric keys, in a form that can be sent to a worker. */
export interface DataKeys {
  partKeyId: string;
  part: Uint8Array;
  cache: Uint8Array;
  pseudonym: Uint8Array;
}

/** The ledger's keys, which it keeps in the vault. */
export class LedgerKeys {
  readonly data: DataKeys;
  /** The signing key last used. Parsing one takes far longer than signing with it. */
  private parsed: { pem: string; key: KeyObject } | undefined;

  private constructor(
    private readonly secrets: Secrets,
    private saved: SavedKeys,
  ) {
    const bytes = (key: string) => new Uint8Array(Buffer.from(key, 'base64'));
    this.data = {
      partKeyId: saved.part_key_id,
      part: bytes(saved.part_key),
      cache: bytes(saved.cache_key),
      pseudonym: bytes(saved.pseudonym_key),
    };
  }

  static async create(secrets: Secrets, store: string, org: string): Promise<LedgerKeys> {
    const key = () => randomBytes(32).toString('base64');
    const keys = new LedgerKeys(secrets, {
      version: 1,
      store,
      org,
      part_key_id: randomBytes(4).toString('hex'),
      part_key: key(),
      cache_key: key(),
      pseudonym_key: key(),
      signing: {},
    });
    await keys.addSigningKey();
    return keys;
  }

  static load(secrets: Secrets): LedgerKeys {
    const saved = secrets.get(secretName);
    if (saved) return new LedgerKeys(secrets, JSON.parse(saved) as SavedKeys);
    throw new CurfewError(
      'ledger_unavailable',
      "The vault lacks the ledger's keys.",
      'Restore the store from a backup.',
    );
  }

  get owner(): { store: string; org: string } {
    return { store: this.saved.store, org: this.saved.org };
  }

  /** The name of every signing key, and the origin of the store's first ledger. */
  get name(): string {
    return `curfew/${encodeURIComponent(this.saved.store)}`;
  }

  /** `preferred` if its private key is here, or else the newest that is. */
  usable(preferred?: string): string {
    const held = Object.keys(this.saved.signing);
    return held.find((key) => key === preferred) ?? (held.at(-1) as string);
  }

  /** Makes `text` a signed note. */
  sign(verifierKey: string, text: string): string {
    const [, id = ''] = verifierKey.split('+');
    const signature = sign(null, Buffer.from(text), this.privateKey(verifierKey));
    return `${text}\n— ${this.name} ${Buffer.concat([Buffer.from(id, 'hex'), signature]).toString('base64')}\n`;
  }

  /** Resolves with the new key's verifier key. */
  async addSigningKey(): Promise<string> {
    const pem = generateKey().export({ type: 'pkcs8', format: 'pem' }).toString();
    const raw = createPublicKey(pem).export({ type: 'spki', format: 'der' }).subarray(-32);
    const verifierKey = formatVerifierKey(this.name, raw);
    await this.change({ signing: { ...this.saved.signing, [verifierKey]: pem } });
    return verifierKey;
  }

  async dropSigningKeysBut(verifierKey: string): Promise<void> {
    const kept = Object.entries(this.saved.signing).filter(([key]) => key === verifierKey);
    await this.change({ signing: Object.fromEntries(kept) });
  }

  async retireAnchor(origin: string, note: string | undefined): Promise<void> {
    await this.change({ answered_anchor: { origin, note } });
  }

  isRetiredAnchor(origin: string | undefined, note: string): boolean {
    const answered = this.saved.answered_anchor;
    return answered?.note === note && answered.origin === origin;
  }

  async markRestored(origin: string): Promise<void> {
    await this.change({ restored: origin });
  }

  isRestored(origin: string): boolean {
    return this.saved.restored === origin;
  }

  private privateKey(verifierKey: string): KeyObject {
    const pem = this.saved.signing[verifierKey] ?? '';
    if (this.parsed?.pem !== pem) this.parsed = { pem, key: createPrivateKey(pem) };
    return this.parsed.key;
  }

  private async change(changes: Partial<SavedKeys>): Promise<void> {
    const saved = { ...this.saved, ...changes };
    await this.secrets.put(secretName, JSON.stringify(saved));
    this.saved = saved;
  }
}
