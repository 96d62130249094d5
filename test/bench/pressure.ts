/** How long a revoke takes while another client, or a target, misbehaves. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { frame } from '../../server/src/json-rpc/frames';
import { openSocket } from '../../server/src/sdk/local';
import { startHttpsServer } from '../support/https-server';
import { dist } from '../support/programs';
import { startSshd } from '../support/sshd';
import { startStore } from '../support/store';
import { memoryOf, quantile, runNode } from './measure';
import { figure, medians, note, target } from './report';
import { staged } from './stage';

const revokes = 50;
const terms = { allow: ['ops GET /{kind}', 'worker yes'] };
const bomb = gzipSync(Buffer.alloc(64 << 20, 'x'));

export async function pressure() {
  const store = await staged(startStore());
  const server = await staged(
    startHttpsServer(({ path }, response) => {
      if (path === '/bomb') response.writeHead(200, { 'content-encoding': 'gzip' }).end(bomb);
      else if (path !== '/stall') response.end('ok');
    }),
  );
  await store.addHttpTarget('ops', server);
  await store.addSshTarget('worker', await staged(startSshd({ unprivileged: true })));

  const get = (grant: string, path: string) => ({
    grant,
    method: 'GET',
    url: server.url + path,
    max_bytes: 1000,
  });
  const abuses: Record<string, { params: (grant: string) => unknown; method?: string; reads?: false }> = {
    'a flood of calls': { params: (grant) => get(grant, '/logs') },
    'a flood that never reads': { params: (grant) => get(grant, '/logs'), reads: false },
    'closings that end nothing': { params: () => ({ task: 'INC-1' }), method: 'task/close' },
    'oversized messages': { params: () => 'x'.repeat(20 << 20) },
    'nested messages': { params: () => JSON.parse('['.repeat(2000) + ']'.repeat(2000)) },
    'a target that stalls': { params: (grant) => get(grant, '/stall') },
    'commands that never stop printing': {
      params: (grant) => ({ grant, target: 'worker', command: 'yes', max_bytes: 1000 }),
      method: 'call/ssh',
    },
    'compression bombs': { params: (grant) => get(grant, '/bomb') },
  };
  for (const [name, { params, method = 'call/http', reads = true }] of Object.entries(abuses)) {
    const grant = await store.grant(terms);
    const others: string[] = [];
    while (others.length < revokes) others.push(await store.grant(terms));
    const socket = await openSocket({ home: store.home, dist });
    if (reads) socket.resume();
    const json = JSON.stringify(params(grant));
    let id = 0;
    const pour = () => {
      while (
        socket.write(frame(`{"jsonrpc":"2.0","id":${++id},"method":"${method}","params":${json}}`)) &&
        id % 500
      );
      if (!socket.writableNeedDrain && !socket.destroyed) setImmediate(pour);
    };
    socket.on('drain', () => setImmediate(pour));
    pour();
    await sleep(1000);

    const { stdout } = await runNode(
      [join(__dirname, 'revoker.mjs'), join(dist, 'sdk.js'), ...others],
      store.env,
    );
    const samples = JSON.parse(stdout) as number[];
    socket.destroy();
    await store.admin.request('grant/revoke', { grant });
    medians({ [name]: samples }, 'ms');
    target(`Slowest revoke under ${name}`, quantile(samples, 1), 'ms', '≤', 100);
  }
  note('broker, peak memory', `${figure(memoryOf(store.admin.broker.pid).peak)} MB`);
}
