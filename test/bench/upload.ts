/** A 1 GiB file through `curfew http` and `curfew ssh`: time, memory, and how long a revoke takes meanwhile. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { testCa } from '../support/https-server';
import { startSshd } from '../support/sshd';
import { cliScript, startStore } from '../support/store';
import { cpuMsOf, memoryOf, quantile, run, timed } from './measure';
import { figure, medians, note, target } from './report';
import { staged } from './stage';

const size = 2 ** 30;
const terms = { allow: ['ops PUT /file', 'worker [stdin] wc -c'] };
/** Has a Node process say its peak memory, in KiB, as it exits. */
const tellPeak = `data:text/javascript,import { readFileSync } from 'node:fs';
  process.on('exit', () => console.error(/VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));`;

export async function upload() {
  const store = await staged(startStore());
  const url = await startCountingServer();
  await store.addHttpTarget('ops', { url, ca: testCa().cert }, { environment: 'staging' });
  await store.addSshTarget('worker', await staged(startSshd({ unprivileged: true })));
  const file = join(store.folder, 'input');
  // Synced, or the disk would still be busy with it during the measure.
  await writeFile(file, Array<Buffer>(size / 2 ** 20).fill(randomBytes(2 ** 20)), { flush: true });

  const { pid } = store.admin.broker;
  const grant = await store.grant(terms);
  const commands = {
    'curfew http, from a file': ['http', '-d', `@${file}`, 'PUT', `${url}/file`],
    'curfew ssh, from standard input': ['ssh', '--stdin', 'worker', 'wc -c'],
  };
  for (const [name, [command, ...rest]] of Object.entries(commands)) {
    const others: string[] = [];
    while (others.length < 50) others.push(await store.grant(terms));
    const words = [
      process.execPath,
      '--import',
      tellPeak,
      cliScript,
      command,
      '--grant',
      grant,
      '--timeout',
      '10m',
      ...rest,
    ];
    const [cpuBefore, start] = [cpuMsOf(pid), performance.now()];
    const sending = run('sh', ['-c', '"$@" < "$0"', file, ...words], store.env);
    const ended = sending.then(() => performance.now() - start);

    const revokes: number[] = [];
    for (const other of others) {
      if (await Promise.race([ended, sleep(200)])) break;
      revokes.push(await timed(() => store.admin.request('grant/revoke', { grant: other })));
    }
    const { stdout, stderr } = await sending;
    if (Number(stdout) !== size) throw new Error(`The target got ${stdout} bytes.`);
    const clientPeak = (Number(/(\d+)\s*$/.exec(stderr)![1]) * 1024) / 1e6;
    note(
      name,
      `${figure((await ended) / 1000)} s, broker's CPU ${figure((cpuMsOf(pid) - cpuBefore) / 1000)} s`,
    );
    note('client, peak memory', `${figure(clientPeak)} MB`);
    medians({ 'a revoke meanwhile': revokes }, 'ms');
    target(`Slowest revoke during 1 GiB by ${name}`, quantile(revokes, 1), 'ms', '≤', 100);
  }
  target("Broker's peak memory, 1 GiB uploads", memoryOf(pid).peak, 'MB', '<', 200);
}

/** Answers with the number of bytes that it got. */
async function startCountingServer() {
  const server = createServer(testCa().server, (request, response) => {
    let bytes = 0;
    request.on('data', (chunk: Buffer) => (bytes += chunk.length)).on('end', () => response.end(`${bytes}`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await staged({ stop: () => server.close().closeAllConnections() });
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
