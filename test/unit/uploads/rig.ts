import assert from 'node:assert/strict';
import { hash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { basename } from 'node:path';
import type { Files } from '../../../server/src/platform/files';
import type { Params } from '../../../server/src/protocol/methods';
import { callWithInput } from '../../../server/src/sdk/input';
import { eventually } from '../../support/eventually';
import { startHttpsServer } from '../../support/https-server';
import { startInProcess } from '../../support/in-process';

export const MiB = 2 ** 20;
export const secret = 'planted-7d20c1e9aa';
/** Too large for one message. */
export const large = randomBytes(9 * MiB + 5);
export const sha256 = (bytes: Buffer) => hash('sha256', bytes);

export type Rig = Awaited<ReturnType<typeof startRig>>;
type More = Partial<Params<'call/http'>>;

/** A broker in this process with one HTTPS target, whose spool files and free space the test can reach. */
export async function startRig() {
  const spooled: fs.FileHandle[] = [];
  const disk = { freeBytes: undefined as number | undefined };
  const files = {
    ...fs,
    async open(path: string, flags: string, mode?: number) {
      const handle = await fs.open(path, flags, mode);
      if (basename(path).startsWith('upload-')) spooled.push(handle);
      return handle;
    },
    statfs: async (path: string) =>
      disk.freeBytes === undefined ? fs.statfs(path) : { bavail: disk.freeBytes, bsize: 1 },
  } as Files;
  const server = await startHttpsServer();
  const broker = await startInProcess({ files });
  await broker.person.request('target/add', {
    ...{ name: 'ops', url: server.url, ca: server.ca, environment: 'staging' },
    auth: [{ kind: 'bearer', secret: { value: secret } }],
    surroundings: { home: broker.home, path: '' },
  });
  const agent = broker.agent();
  const grant = await broker.grant(agent, {
    allow: ['ops PUT /files/**', 'ops POST /import?index=logs', 'ops POST /forms'],
    ask: ['ops PUT /releases/**'],
  });

  const params = (line: string, more: More) => {
    const [method, path] = line.split(' ');
    return { grant, method, url: server.url + path, wait_for_approval: false, ...more };
  };
  let uploads = 0;

  return {
    ...{ ...broker, server, agent, grantId: grant, spooled, disk },
    newAgent: () => broker.agent(),
    /** As the SDK does it. */
    send: (line: string, input: Parameters<typeof callWithInput>[3] = [large], more: More = {}) =>
      callWithInput(agent, 'call/http', params(line, more), input),

    /** Makes the call, and leaves its pieces to the test. */
    begin(
      line: string,
      {
        size,
        client = agent,
        signal,
        ...more
      }: More & { size?: number; client?: typeof agent; signal?: AbortSignal } = {},
    ) {
      const id = `u${++uploads}`;
      const answer = client.request('call/http', { ...params(line, more), upload: { id, size } }, signal);
      let offset = 0;
      const write = (bytes: Buffer, piece: Partial<Params<'upload/write'>> = {}, from = client) => {
        const written = from.request('upload/write', {
          upload: id,
          offset,
          data: bytes.toString('base64'),
          ...piece,
        });
        if (from === client) offset += bytes.length;
        return written;
      };
      /** Enough that some is on disk. */
      const writeSome = async () => {
        for (let count = 0; count < 4; count++) await write(large.subarray(0, MiB));
      };
      return { answer, write, writeSome };
    },

    result: async (id: string) => (await agent.request('request/wait', { id })).call!,
    openFiles: (count: number) =>
      eventually(() => assert.equal(spooled.filter(({ fd }) => fd >= 0).length, count)),

    async stop() {
      await broker.close();
      await server.stop();
      assert.deepEqual(broker.reported, []);
      assert.ok(spooled.every(({ fd }) => fd < 0));
    },
  };
}
