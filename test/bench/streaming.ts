/** Output that streams: a large download against mitmproxy, and the delay of a line. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { cliScript, startStore } from '../support/store';
import { cpuMsOf, interleave, memoryOf, quantile, timed } from './measure';
import { startOrigin } from './origin';
import { startMitmproxy } from './peers';
import { figure, medians, note, ratio, target } from './report';
import { staged } from './stage';

const MiB = 2 ** 20;
const downloadMiB = 1024;
/** mitmproxy's client. Like `curfew http`, it is a Node process that writes the body to a pipe. */
const plainClient = "require('http').get(process.argv[1], (response) => response.pipe(process.stdout))";

async function lend() {
  const origin = await staged(startOrigin('http'));
  const store = await staged(startStore());
  await store.addHttpTarget('api', origin, { secret: origin.token });
  const grant = await store.grant({ allow: ['api GET /**'], duration: '2h' });
  const node = (words: string[]) =>
    spawn(process.execPath, words, { env: store.env, stdio: ['ignore', 'pipe', 'inherit'] });
  const curfew = (path: string) =>
    node([cliScript, 'http', '--grant', grant, '--timeout', '10m', 'GET', origin.url + path]);
  return { origin, node, curfew, pid: store.admin.broker.pid };
}

export async function download() {
  const { origin, node, curfew, pid } = await lend();
  const proxy = await staged(startMitmproxy(origin, ['stream_large_bodies=1']));
  const cpuMs: Record<string, number[]> = {};

  /** In MB/s. */
  async function rate(name: string, server: number, start: () => ReturnType<typeof node>) {
    const cpuBefore = cpuMsOf(server);
    let bytes = 0;
    const ms = await timed(async () => {
      const child = start();
      child.stdout.on('data', (chunk: Buffer) => (bytes += chunk.length));
      const [code] = await once(child, 'close');
      if (code !== 0 || bytes !== downloadMiB * MiB)
        throw new Error(`${name} gave ${bytes} bytes, and code ${code}.`);
    });
    (cpuMs[name] ??= []).push(cpuMsOf(server) - cpuBefore);
    return bytes / 1000 / ms;
  }

  for (const kind of ['binary', 'text']) {
    const path = `/download/${kind}/${downloadMiB}`;
    const contestants = {
      mitmproxy:
        proxy &&
        (() => rate(`mitmproxy, ${kind}`, proxy.pid, () => node(['-e', plainClient, proxy.url + path]))),
      Curfew: () => rate(`broker, ${kind}`, pid, () => curfew(path)),
    };
    const p50 = medians(await interleave(contestants, { rounds: 3, warmUp: 0 }), `MB/s of ${kind}`);
    target(`1 GiB of ${kind}: Curfew ÷ mitmproxy`, ratio(p50.Curfew, p50.mitmproxy), '×', '≥', 1);
  }
  medians(cpuMs, 'ms of CPU');
  target('Broker’s peak memory during those', memoryOf(pid).peak, 'MB', '<', 200);
}

export async function line() {
  const { curfew } = await lend();
  const delays: number[] = [];
  // Both processes read the machine's one monotonic clock.
  for await (const text of createInterface(curfew('/lines/200').stdout))
    delays.push(Number(process.hrtime.bigint() - BigInt(text.replace('sent at ', ''))) / 1e6);
  medians({ 'from the target to the pipe': delays }, 'ms');
  note('slowest', `${figure(quantile(delays, 1))} ms`);
  target('A line’s delay, p99', quantile(delays, 0.99), 'ms', '≤', 100);
}
