/** One call against the peers and the floors. */
import { once } from 'node:events';
import { constants, open } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Client, type ClientChannel } from 'ssh2';
import { scratch } from '../support/scratch';
import { startSshd, type Sshd } from '../support/sshd';
import { cliScript, startStore } from '../support/store';
import { httpClient, startBridge } from './load';
import { cpuMsOf, interleave, memoryOf, runNode, throughput, timed, type Work } from './measure';
import { lendOrigin, path, startOrigin } from './origin';
import { startMitmproxy, startSshMcp } from './peers';
import { figure, medians, note, ratio, target } from './report';
import { staged } from './stage';

const command = 'uname';
const output = 'Linux';

const timing = (work?: Work) => work && (() => timed(work));

export async function ssh() {
  const sshd = await staged(startSshd({ unprivileged: true }));
  const store = await staged(startStore());
  await store.addSshTarget('worker', sshd);
  const grant = await store.grant({ allow: [`worker ${command}`] });
  const bridge = await staged(startBridge(store.env));
  const bare = await staged(bareSsh(sshd));
  const peer = await staged(startSshMcp(sshd));

  const quick = {
    'bare ssh2': timing(bare.exec),
    Curfew: timing(() => bridge.call('ssh', { grant, target: 'worker', command }, output)),
  };
  const all = { ...quick, 'ssh-mcp': timing(peer && (() => peer.call('read-command', { command }, output))) };
  await interleave(quick, { rounds: 0, warmUp: 500 });
  const p50 = medians(await interleave(all, { rounds: 30, warmUp: 2, turn: 10 }), 'ms');
  target('SSH call: Curfew ÷ bare ssh2', ratio(p50.Curfew, p50['bare ssh2']), '×', '≤', 1.5);
  target('SSH call: ssh-mcp ÷ Curfew', ratio(p50['ssh-mcp'], p50.Curfew), '×', '≥', 12);
}

async function bareSsh({ port, user, clientKey }: Sshd) {
  const client = new Client().connect({ host: '127.0.0.1', port, username: user, privateKey: clientKey });
  await once(client, 'ready');
  client.setNoDelay(true);
  return {
    exec: async () => {
      const channel = await new Promise<ClientChannel>((resolve, reject) =>
        client.exec(command, (error, opened) => (error ? reject(error) : resolve(opened))),
      );
      const [said] = await Promise.all([text(channel), once(channel, 'close')]);
      if (!said.includes(output)) throw new Error(`${command} said: ${said}`);
    },
    stop: () => client.end(),
  };
}

/** `scheme` is how the target is reached. */
export async function http(scheme: 'https' | 'http') {
  const name = scheme.toUpperCase();
  const origin = await staged(startOrigin(scheme));
  const store = await staged(startStore());
  const bridge = await staged(lendOrigin(store, origin));
  const direct = await staged(httpClient(origin.url, origin.ca, { authorization: `Bearer ${origin.token}` }));
  const proxy = await staged(startMitmproxy(origin));
  const { pid } = await store.admin.request('broker/status', {});

  const each = (sample: (work: Work) => Promise<number>) => ({
    direct: () => sample(() => direct.get(path)),
    mitmproxy: proxy && (() => sample(proxy.get)),
    Curfew: () => sample(bridge.get),
  });
  const disk = await staged(syncedFile());
  const alone = { ...each(timed), 'two synced writes': () => timed(disk.appendTwice) };
  const p50 = medians(await interleave(alone, { rounds: 200, warmUp: 200, turn: 10 }), 'ms');
  target(`${name} call, 1 KB: Curfew ÷ mitmproxy`, ratio(p50.Curfew, p50.mitmproxy), '×', '≤', 1);

  const loaded = each((work) => throughput(work, 32, 2000));
  const rate = medians(await interleave(loaded, { rounds: 7, warmUp: 1 }), 'calls/s, 32 in flight');
  target(`${name}, 32 in flight: Curfew ÷ mitmproxy`, ratio(rate.Curfew, rate.mitmproxy), '×', '≥', 3);

  await noteCpu(bridge.get, { broker: pid, bridge: bridge.pid });
  if (proxy) await noteCpu(proxy.get, { mitmproxy: proxy.pid });
  note('broker, peak memory', `${figure(memoryOf(pid).peak)} MB`);
}

/** What a call's two records cost before any work is done on them. */
async function syncedFile() {
  const { O_CREAT, O_DSYNC, O_WRONLY } = constants;
  const file = await open(join(scratch(), 'journal'), O_CREAT | O_DSYNC | O_WRONLY);
  const record = Buffer.alloc(2000, 'x');
  return { appendTwice: () => file.write(record).then(() => file.write(record)), stop: () => file.close() };
}

async function noteCpu(work: Work, pids: Record<string, number>) {
  const before = Object.values(pids).map(cpuMsOf);
  let calls = 0;
  await throughput(() => work().then(() => calls++), 32, 5000);
  for (const [index, [name, pid]] of Object.entries(pids).entries())
    note(`${name}, CPU for a call, 32 in flight`, `${figure((cpuMsOf(pid) - before[index]) / calls)} ms`);
}

export async function cli() {
  const origin = await staged(startOrigin());
  const store = await staged(startStore());
  const { grant } = await staged(lendOrigin(store, origin));
  const node = (...words: string[]) => timing(() => runNode(words, store.env));
  const contestants = {
    'node -e 0': node('-e', '0'),
    'curfew http': node(cliScript, 'http', '--grant', grant, 'GET', origin.url + path),
  };
  const p50 = medians(await interleave(contestants, { rounds: 100, warmUp: 5 }), 'ms');
  target('CLI call: Curfew ÷ node -e 0', ratio(p50['curfew http'], p50['node -e 0']), '×', '≤', 2);
}
