import { newId } from '../../platform/ids';
import { messageOf } from '../../protocol/errors';
import type { ReceiverStatus } from './protocol/schema';
import type { TrackerContext } from './context';
import { deliver } from './deliveries';
import { type Place, type Receiver, receiverUrl, startReceiver } from './receiver';
import type { Watcher } from './watcher';

/** Keeps the receiver as the ledger says it should be. The caller makes one change at a time. */
export class Reception {
  private receiver: Receiver | undefined;
  private problem: string | undefined;

  constructor(
    private readonly context: TrackerContext,
    private readonly watcher: Watcher,
  ) {}

  /** A port that has been taken meanwhile is shown as a problem, and does not stop the broker. */
  async resume(): Promise<void> {
    this.close();
    const saved = this.context.book.receiver;
    if (!saved) return;
    try {
      const tls = saved.secret
        ? (JSON.parse(this.context.vault.get(saved.secret) ?? '{}') as Place['tls'])
        : undefined;
      await this.listen({ ...saved, tls });
    } catch (error) {
      this.problem = messageOf(error);
    }
  }

  /** If this fails, the receiver is as it was. Without a port, it keeps its own or takes a free one. */
  async turnOn(by: string, { host = '127.0.0.1', port, tls }: Partial<Place>): Promise<{ url: string }> {
    const { book, vault, recorder, changed } = this.context;
    const before = book.receiver;
    const secret = tls && newId('receiver');
    try {
      this.close();
      const place = { host, port: await this.listen({ host, port: port ?? before?.port ?? 0, tls }) };
      if (secret) await vault.put(secret, JSON.stringify(tls));
      await recorder.record({ kind: 'receiver_started', by, ...place, secret });
      return { url: receiverUrl(place, tls !== undefined) };
    } catch (error) {
      await this.resume();
      throw error;
    } finally {
      await this.discard(book.receiver === before ? secret : before?.secret);
      changed();
    }
  }

  async turnOff(by: string): Promise<void> {
    const { book, recorder, changed } = this.context;
    const before = book.receiver;
    if (!before) return;
    await recorder.record({ kind: 'receiver_stopped', by });
    this.close();
    await this.discard(before.secret);
    changed();
  }

  get isListening(): boolean {
    return this.receiver !== undefined;
  }

  status(): ReceiverStatus | undefined {
    const saved = this.context.book.receiver;
    return saved && { url: receiverUrl(saved, saved.secret !== undefined), problem: this.problem };
  }

  close(): void {
    this.receiver?.close();
    this.receiver = this.problem = undefined;
  }

  private async listen(place: Place): Promise<number> {
    const { context, watcher } = this;
    this.receiver = await startReceiver(
      place,
      (delivery) => deliver(context, watcher, delivery),
      context.report,
    );
    return this.receiver.port;
  }

  private async discard(secret: string | undefined): Promise<void> {
    if (secret) await this.context.vault.remove(secret).catch(this.context.report);
  }
}
