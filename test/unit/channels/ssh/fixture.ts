import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import type { Sending, TestLog } from '../../../../server/src/core/sender';
import { createSshSender } from '../../../../server/src/channels/ssh/sender';
import { toInput } from '../../../../server/src/core/input';
import type { Input } from '../../../../server/src/protocol/action';
import { eventually } from '../../../support/eventually';
import { FakeClock } from '../../../support/fake-clock';
import { scratch } from '../../../support/scratch';
import { sendAndKeep, type SentWithOutput } from '../../../support/send';
import { startSshAgent } from '../../../support/ssh-agent';
import type { Sshd } from '../../../support/sshd';
import type { SshAction, SshEndpoint } from '../../../../server/src/channels/ssh/schema';
import type { ConnectionSpec } from '../../../../server/src/protocol/channel';

export type Target = { endpoint: SshEndpoint; credential: string };
type CallOptions = Partial<Sending<SshEndpoint, SshAction>> & { stdin?: Buffer | Input };

/** An approver with a scratch home, and a channel on a clock that stands still at the real time. */
export class Fixture {
  clock = new FakeClock();
  channel = createSshSender({ clock: this.clock });
  surroundings: ConnectionSpec['surroundings'] = { home: scratch(), path: process.env.PATH! };
  grant = { id: 'grant-1', run: 'run-1', subject: 'on-call', endsAt: Date.now() + 1_800_000 };
  log: TestLog = { login: () => Promise.resolve(), certificate: () => Promise.resolve() };
  private cleanups: (() => unknown)[] = [() => this.channel.close()];

  constructor() {
    this.clock.jump(Date.now() - this.clock.now());
  }

  /** Writes a file below the approver's `.ssh`. */
  write(name: string, ...lines: string[]) {
    const file = join(this.surroundings.home, '.ssh', name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${lines.join('\n')}\n`, { mode: 0o600 });
    return file;
  }

  prepare(url: string, spec: Partial<ConnectionSpec> = {}) {
    return this.channel.prepare(
      {
        url,
        auth: [{ kind: 'ssh-config' }],
        surroundings: this.surroundings,
        ...spec,
      },
      this.log,
    );
  }

  async save(url: string, spec: Partial<ConnectionSpec> = {}): Promise<Target> {
    const prepared = await this.prepare(url, spec);
    assert.ok('endpoint' in prepared, JSON.stringify(prepared));
    return prepared;
  }

  /** By its client key and fingerprint, unless `spec` says otherwise. */
  add(sshd: Sshd, spec: Partial<ConnectionSpec> = {}) {
    return this.save(spec.url ?? sshd.url, {
      auth: [keyAuth(sshd.clientKey)],
      host_keys: [sshd.hostKey],
      ...spec,
    });
  }

  send(target: Target, command: string, { stdin, ...options }: CallOptions = {}) {
    return sendAndKeep(this.channel, {
      ...target,
      action: { channel: 'ssh', target: 'worker', command, input: toInput(stdin) },
      grant: this.grant,
      log: this.log,
      timeoutMs: 60_000,
      signal: new AbortController().signal,
      maySend: () => true,
      ...options,
    });
  }

  async assertWorks(target: Target) {
    const sent = await this.send(target, 'echo in');
    assert.deepEqual([sent.outcome, sent.error, stdout(sent)], ['ok', undefined, 'in\n']);
  }

  /** Starts an ssh-agent that holds these key files, and makes it the approver's. */
  async agent(...files: string[]) {
    const { socket, add, stop } = startSshAgent();
    this.cleanups.push(stop);
    await add(...files);
    this.surroundings.ssh_auth_sock = socket;
    return { stop };
  }

  /** A TCP relay to a loopback port, to play the network with. */
  async relay(port: number) {
    const sockets = new Set<Socket>();
    const server = createServer((near) => {
      if (relay.dropNext-- > 0) return void near.destroy();
      const far = connect(relay.to, '127.0.0.1');
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        sockets.add(from.setNoDelay(true));
        from
          .on('error', () => to.destroy())
          .on('close', () => (sockets.delete(from), to.destroy()))
          .pipe(to);
      }
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const relay = {
      port: (server.address() as AddressInfo).port,
      to: port,
      dropNext: 0,
      connections: () => sockets.size / 2,
      cut: () => sockets.forEach((socket) => socket.destroy()),
      silence: () => sockets.forEach((socket) => socket.unpipe().resume()),
    };
    this.cleanups.push(() => (relay.cut(), server.close()));
    return relay;
  }

  /** Stops a server when the test ends. */
  keep<T extends { stop(): unknown }>(server: T) {
    this.cleanups.push(() => server.stop());
    return server;
  }

  async close() {
    for (const cleanup of this.cleanups) await cleanup();
  }
}

export function keyAuth(value: string, more: { passphrase?: string; certificate?: string } = {}) {
  return { kind: 'ssh-key' as const, secret: { value }, ...more };
}

export function knownHostsLine(sshd: Sshd, key = sshd.hostKeys[0]) {
  return `[127.0.0.1]:${sshd.port} ${key.publicKey}`;
}

export function stdout(sent: SentWithOutput) {
  return sent.output.stdout?.head.toString();
}

export function logins(sshd: Sshd) {
  return sshd.log().match(/^Accepted \S+ for/gm)?.length ?? 0;
}

export function appears(file: string) {
  return eventually(() => assert.ok(existsSync(file), `${file} is missing`));
}
