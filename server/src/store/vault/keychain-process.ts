import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import type { Clock } from '../../platform/clock';
import { SerialQueue } from '../../platform/queues';
import { messageOf } from '../../protocol/errors';

export type KeychainRequest =
  { action: 'get' | 'delete'; account: string } | { action: 'set'; account: string; value: string };
export type KeychainReply = { value: string | null } | { error: string };

/** Long enough for a person to answer an unlock prompt. */
export const keychainLimitMs = 45_000;
const silence = { error: `no answer in ${keychainLimitMs / 1000} s` };
/** A busy broker's anchors share one process, and an idle broker has none. */
const keptForMs = 15_000;

/** Asks the OS keychain, one request at a time, through `keychain.main.ts`. */
export class KeychainProcess {
  private child?: ChildProcess;
  private readonly queue = new SerialQueue();
  private cancelStop?: () => void;

  constructor(
    private readonly dist: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly clock: Clock,
  ) {}

  /** Never rejects. A null value means that there is no such entry, or that the keychain is locked. */
  ask(request: KeychainRequest): Promise<KeychainReply> {
    return this.queue.take(() => this.askNow(request));
  }

  private async askNow(request: KeychainRequest): Promise<KeychainReply> {
    this.cancelStop?.();
    const kept = this.child !== undefined;
    const reply = await this.exchange(request).catch((error: unknown) => ({ error: messageOf(error) }));
    if ('value' in reply) {
      this.cancelStop = this.clock.after(keptForMs, () => this.stop());
      return reply;
    }
    this.stop();
    // A kept process stays bound to a keychain service that may have restarted since.
    return kept && reply !== silence ? this.askNow(request) : reply;
  }

  private exchange(request: KeychainRequest): Promise<KeychainReply> {
    return new Promise((resolve) => {
      const child = this.child?.connected ? this.child : (this.child = this.start());
      const settle = (reply: KeychainReply) => {
        cancelLimit();
        child.off('message', settle).off('exit', exited).off('error', failed).unref();
        child.channel?.unref();
        resolve(reply);
      };
      const exited = () => settle({ error: 'the process that asks it ended without an answer' });
      const failed = (error: Error) => settle({ error: error.message });
      const cancelLimit = this.clock.after(keychainLimitMs, () => settle(silence));
      child.on('message', settle).on('exit', exited).on('error', failed).ref();
      child.send(request);
    });
  }

  private start(): ChildProcess {
    const child = spawn(process.execPath, [join(this.dist, 'keychain.js')], {
      env: { ...this.env, ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      windowsHide: true,
    });
    // Between requests nobody waits for an answer, and the next request starts another process.
    return child.on('error', () => undefined);
  }

  private stop(): void {
    this.child?.kill('SIGKILL');
    this.child = undefined;
  }
}
