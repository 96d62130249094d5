import assert from 'node:assert/strict';
import { toInput } from '../../../../server/src/core/input';
import type { Sending, Sent } from '../../../../server/src/core/sender';
import { createHttpSender } from '../../../../server/src/channels/http/sender';
import type { Input } from '../../../../server/src/protocol/action';
import { FakeClock } from '../../../support/fake-clock';
import { startHttpsServer, testCa } from '../../../support/https-server';
import { scratch } from '../../../support/scratch';
import { sendAndKeep, type SentWithOutput } from '../../../support/send';
import type { HttpAction, HttpEndpoint } from '../../../../server/src/channels/http/schema';
import type { ConnectionSpec } from '../../../../server/src/protocol/channel';

export const token = 'pl4nted/Tok3n+9fKq7ZrLm2VbN4hT8wYc0Ue';
export const bearer = { kind: 'bearer', secret: { value: token } } as const;
export const surroundings = { home: scratch(), path: process.env.PATH ?? '' };

export const grant = (id: string) => ({ id, run: 'run', subject: 'on-call', endsAt: Infinity });
export const bodyOf = (sent: SentWithOutput) => sent.output.body?.head.toString();
export const summary = ({ outcome, sent, error }: Sent) => [outcome, sent, error?.class];

type CallOptions = Partial<
  Sending<HttpEndpoint, HttpAction> & Pick<HttpAction, 'headers'> & { body: Buffer | Input }
>;

/** Call inside `describe`. Gives each test a new channel and clock, and stops the servers that it starts. */
export function useRig() {
  const stops: (() => Promise<unknown>)[] = [];
  const fresh = (clock = new FakeClock()) => ({ clock, channel: createHttpSender({ clock }) });

  const rig = {
    ...fresh(),
    own<T extends { stop(): Promise<unknown> }>(started: T) {
      stops.push(() => started.stop());
      return started;
    },
    serve: async (...args: Parameters<typeof startHttpsServer>) => rig.own(await startHttpsServer(...args)),
    /** A target with a bearer token and the test CA, unless `spec` says otherwise. */
    async target(url: string, spec: Partial<ConnectionSpec> = {}) {
      const prepared = await rig.channel.prepare({
        url,
        auth: [bearer],
        ca: testCa().cert,
        surroundings,
        ...spec,
      });
      assert('endpoint' in prepared);
      const send = (line = 'GET /', { headers = [], body, ...rest }: CallOptions = {}) => {
        const [method = '', path = ''] = line.split(' ');
        const url = prepared.endpoint.origin + path;
        return sendAndKeep(rig.channel, {
          ...prepared,
          action: {
            channel: 'http',
            target: prepared.endpoint.origin,
            method,
            path,
            url,
            headers,
            input: toInput(body),
          },
          grant: grant('g1'),
          timeoutMs: 60_000,
          signal: new AbortController().signal,
          maySend: () => true,
          ...rest,
        });
      };
      return { ...prepared, send, test: () => rig.channel.test(prepared.endpoint, prepared.credential) };
    },
  };

  afterEach(async () => {
    await rig.channel.close();
    await Promise.all(stops.splice(0).map((stop) => stop()));
    Object.assign(rig, fresh());
  });
  return rig;
}
