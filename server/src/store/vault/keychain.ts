import type { Clock } from '../../platform/clock';
import type { Anchor } from '../../platform/secrets';
import { systemClock } from '../../platform/system-clock';
import { CurfewError } from '../../protocol/errors';
import { newKey, parseKey, type EntryName, type KeySource, latestOnly } from './key-source';
import { KeychainProcess, type KeychainRequest } from './keychain-process';

interface KeychainOptions {
  /** The store's id. */
  store: string;
  /** The folder that holds `keychain.js`. */
  dist: string;
  /** On Linux this picks the keychain, through `DBUS_SESSION_BUS_ADDRESS`. */
  env?: NodeJS.ProcessEnv;
  clock?: Clock;
  /** The command that is making the store, to be run again with a key file if there is no keychain. */
  command?: string;
}

type KeychainEntry = 'master-key' | 'anchor' | 'probe' | EntryName;

/** After a failed anchor write, so that a locked keychain does not prompt at every checkpoint. */
const anchorRestMs = 60_000;

const unlockHint =
  process.platform === 'linux'
    ? 'Unlock the keychain and try again. Curfew needs libsecret and a Secret Service, such as GNOME Keyring, on the session bus.'
    : 'Unlock the keychain, allow Curfew to use it, and try again.';

/** Keeps the master key and the anchor in the OS keychain, under the service `curfew`. */
export class KeychainSource implements KeySource {
  readonly description = 'the OS keychain';
  readonly anchor = this.entry('anchor');
  private readonly store: string;
  private readonly setUpHint: string;
  private readonly clock: Clock;
  private readonly process: KeychainProcess;
  private anchorFailure?: { error: unknown; until: number };

  constructor({ store, dist, env = process.env, clock = systemClock, command = 'init' }: KeychainOptions) {
    this.store = store;
    this.setUpHint = `${unlockHint} Without a keychain, use: curfew ${command} --key-file FILE`;
    this.clock = clock;
    this.process = new KeychainProcess(dist, env, clock);
  }

  entry(name: EntryName | 'anchor'): Anchor {
    return { read: () => this.readEntry(name), write: latestOnly((text) => this.writeEntry(name, text)) };
  }

  async read(): Promise<Buffer> {
    const text = await this.get('master-key');
    if (text === null) {
      const message = "The OS keychain is locked, or does not hold this store's master key.";
      throw new CurfewError('vault_locked', message, `${unlockHint} If the key is lost, restore a backup.`);
    }
    const key = parseKey(text);
    if (key) return key;
    const message = `The keychain's entry ${this.account('master-key')} is not a key.`;
    throw new CurfewError('vault_locked', message, 'Put back its value, or restore a backup.');
  }

  async create(): Promise<Buffer> {
    // A locked keychain says that it has no key, but refuses a write.
    const probe = this.account('probe');
    await this.ask({ action: 'set', account: probe, value: 'probe' }, this.setUpHint);
    const absent = (await this.get('master-key')) === null;
    const unlocked = (await this.get('probe')) !== null;
    await this.ask({ action: 'delete', account: probe });
    if (absent && unlocked) await this.set('master-key', newKey().toString('base64'));
    return this.read();
  }

  async replace(next: Buffer, prepare: () => Promise<void>): Promise<void> {
    await this.read();
    await prepare();
    await this.set('master-key', next.toString('base64'));
    if ((await this.read()).equals(next)) return;
    const hint = `Delete the second entry ${this.account('master-key')} if another keyring holds one, and try again.`;
    throw new CurfewError('vault_locked', 'The OS keychain did not keep the new master key.', hint);
  }

  /** "None" is believed only from a keychain that gives the master key both before and after saying so. */
  private async readEntry(name: KeychainEntry): Promise<string | undefined> {
    await this.read();
    const text = await this.get(name);
    if (text === null) await this.read();
    return text ?? undefined;
  }

  private async writeEntry(name: KeychainEntry, text: string): Promise<void> {
    if (this.anchorFailure && this.clock.uptime() < this.anchorFailure.until) throw this.anchorFailure.error;
    try {
      await this.set(name, text);
    } catch (error) {
      this.anchorFailure = { error, until: this.clock.uptime() + anchorRestMs };
      throw error;
    }
  }

  private get(entry: KeychainEntry): Promise<string | null> {
    return this.ask({ action: 'get', account: this.account(entry) });
  }

  private async set(entry: KeychainEntry, value: string): Promise<void> {
    await this.ask({ action: 'set', account: this.account(entry), value });
  }

  private account(entry: KeychainEntry): string {
    return `${this.store}/${entry}`;
  }

  private async ask(request: KeychainRequest, hint = unlockHint): Promise<string | null> {
    const reply = await this.process.ask(request);
    if ('value' in reply) return reply.value;
    throw new CurfewError('vault_locked', `The OS keychain is locked or unavailable (${reply.error}).`, hint);
  }
}
