import { randomUUID } from 'node:crypto';
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import type { Machine } from '../../server/src/broker/assemble';
import type { Peer, Service } from '../../server/src/fronts/rpc/service';
import { setUpStore } from '../../server/src/broker/set-up';
import { startService } from '../../server/src/broker/start';
import { http } from '../../server/src/channels/http';
import { createHttpSender } from '../../server/src/channels/http/sender';
import { ssh } from '../../server/src/channels/ssh';
import { createSshSender } from '../../server/src/channels/ssh/sender';
import type { Channel, Channels } from '../../server/src/core/channel';
import { Duty } from '../../server/src/protocol/approver';
import type { Params } from '../../server/src/protocol/methods';
import type { LogFilter } from '../../server/src/protocol/methods/log';
import { publicKeyOf, signEnrolment } from '../../server/src/protocol/signing';
import type { Narrowing } from '../../server/src/protocol/terms';
import { generateKey, logIn } from '../../server/src/sdk/approver';
import type { Client } from '../../server/src/sdk/client';
import { FakeClock } from './fake-clock';
import { dist } from './programs';
import { scratch } from './scratch';

/** Bytes in `raw` travel beside the JSON. */
function overTheWire(value: unknown) {
  const { raw } = (value ?? {}) as { raw?: unknown };
  if (!Buffer.isBuffer(raw)) return JSON.parse(JSON.stringify(value));
  return { ...overTheWire({ ...(value as object), raw: undefined }), raw };
}

/** The product's channels, with another sender for HTTP. */
export function withHttpSender(openSender: Channel['openSender']): Channels {
  return [
    { ...http, openSender },
    { ...ssh, openSender: (clock) => Promise.resolve(createSshSender({ clock })) },
  ];
}

/** The product's channels. Their senders are loaded already, because `import()` cannot load source here. */
export const channels = withHttpSender((clock) => Promise.resolve(createHttpSender({ clock })));

/**
 * The real service on a scratch store, in this process, with a clock and processes that the test
 * controls. Clients outlive a restart, as reconnecting ones do. Call `close` when done.
 */
export async function startInProcess(given: Partial<Machine> & { clock?: FakeClock } = {}) {
  const folder = scratch();
  const home = join(folder, 'store');
  const keyFile = join(folder, 'master.key');
  const clock = given.clock ?? new FakeClock();
  const exited = new Set<number | undefined>();
  const machine: Machine = {
    files,
    channels,
    processes: {
      find: (pid = 0) => ({
        key: `${clock.boot}:${pid}`,
        pid,
        boot: clock.boot,
        start: '1',
        parent: { pid: 1 },
      }),
      describe: (run) => Promise.resolve({ attested: true, pid: run?.pid, executable: '/usr/bin/agent' }),
      isAlive: ({ pid }) => !exited.has(pid),
    },
    ...given,
    clock,
  };

  const key = generateKey();
  const store = randomUUID();
  const enrolee = {
    public_key: publicKeyOf(key),
    person: 'on-call',
    duties: Duty.options,
    label: 'terminal',
  };
  const request = { store, org: 'example', key_file: keyFile, enrolment: signEnrolment(key, store, enrolee) };
  await files.mkdir(home);
  await setUpStore({ home, dist, request }, machine);

  /** Failures that the broker would have put in broker.log. */
  const reported: unknown[] = [];
  const notified: { method: string; params: unknown }[] = [];
  let service: Promise<Service>;
  const start = () => {
    const host = {
      stop: () => undefined,
      listenWs: () => Promise.resolve(undefined),
      connectToSelf: () => Promise.resolve(connect(0)),
      connectToOwnWs: (token: string) => Promise.resolve(connect(token)),
      report: (error: unknown) => void reported.push(error),
    };
    return startService({ home, dist, host }, machine);
  };

  /** `from` is a pid on the socket, or a token over WebSocket. */
  function connect(from: number | string, greet?: (client: Client) => Promise<unknown>) {
    const peer = {
      ...(typeof from === 'number'
        ? { transport: 'socket', pid: from }
        : { transport: 'ws', token: from, address: '127.0.0.1' }),
      notify: (method: string, params: unknown) => notified.push({ method, params }),
    } as unknown as Peer;
    const open = async (served: Service) => {
      const session = served.connect(peer);
      const request = async (method: string, params: unknown, signal?: AbortSignal) => {
        const cancellation = new AbortController();
        if (signal?.aborted) cancellation.abort();
        signal?.addEventListener('abort', () => cancellation.abort());
        return overTheWire(await session.request(method, overTheWire(params), cancellation));
      };
      await greet?.({ request } as Client);
      return { request, session };
    };
    const sessions = new WeakMap<Service, ReturnType<typeof open>>();
    const request = async (method: string, params: unknown, signal?: AbortSignal) => {
      const served = await service;
      if (!sessions.has(served)) sessions.set(served, open(served));
      return (await sessions.get(served)!).request(method, params, signal);
    };
    const disconnect = async () => (await sessions.get(await service))?.session.close();
    return Object.assign({ request, close: () => undefined } as unknown as Client, { disconnect });
  }

  await (service = start());
  const person = connect(2, (client) => logIn(client, key));
  const approver = await logIn(person, key);
  let lastPid = 100;

  const approve = async (id: string, narrowing?: Narrowing) =>
    approver.approve(await person.request('request/show', { id }), narrowing);
  const close = async () => (await service).close();

  return {
    ...{ home, keyFile, store, key, clock, machine, reported, notified, connect, approve, close },
    /** A client that is logged in with the first key, and that key. */
    person,
    approver,
    /** Adds an HTTP target with a bearer token. */
    addTarget: (name: string, { url, ca }: { url: string; ca?: string }, token = 'planted-token') =>
      person.request('target/add', {
        ...{ name, url, ca },
        auth: [{ kind: 'bearer', secret: { value: token } }],
        surroundings: { home: folder, path: '' },
      }),
    /** A new process. */
    agent() {
      const pid = ++lastPid;
      return { ...connect(pid), exit: () => void exited.add(pid) };
    },
    /** Requests a grant and approves it. */
    async grant(agent: Client, terms: Params<'grant/request'>) {
      const usual = { task: 'INC-482', purpose: 'Find why checkout fails', duration: '30m', wait_ms: 0 };
      const { grant } = await agent.request('grant/request', { ...usual, ...terms });
      await approve(grant);
      return grant;
    },
    log: async (filter: LogFilter = {}) => (await person.request('log/read', filter)).records,
    /** Stops the broker, does what happens while it is down, and starts another. */
    async restart(meanwhile?: () => unknown) {
      await (service = close().then(meanwhile).then(start));
    },
  };
}
export type InProcess = Awaited<ReturnType<typeof startInProcess>>;
