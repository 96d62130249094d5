/** Stores with a long past. One real task is the pattern, and the real ledger code writes its copies. */
import assert from 'node:assert/strict';
import { createPrivateKey } from 'node:crypto';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { BrokerProcess } from '../../server/src/fronts/rpc/broker-process';
import { assemble } from '../../server/src/broker/assemble';
import type { Draft, Entry, Ledger } from '../../server/src/store/ledger';
import { newId } from '../../server/src/platform/ids';
import { storeFile } from '../../server/src/machine/paths';
import { MerkleTree } from '../../server/src/verify/merkle';
import { eventually } from '../support/eventually';
import { FakeClock } from '../support/fake-clock';
import { startHttpsServer } from '../support/https-server';
import { type InProcess, startInProcess } from '../support/in-process';
import { dist } from '../support/programs';
import { startSshd } from '../support/sshd';
import { emptyStore } from '../support/store';

/** Inside the shortest retention period, so that nothing is erased until the benchmark asks for it. */
export const historyDays = 10;
const historyMs = historyDays * 86_400_000;
const callsInTask = 50;
const invoice = 'in_pattern';

/** Writes a store of at least `records` records into `folder`, ending about now. */
export async function writeHistory(records: number, folder: string) {
  const clock = new FakeClock();
  clock.jump(Date.now() - historyMs - clock.now());
  const service = await startInProcess({ clock });
  await playTask(service);
  await service.close();

  const host = { report: (error) => assert.fail(error as Error) } as BrokerProcess;
  const place = { home: service.home, dist, host };
  const { ledger, deadlineTimer } = await assemble(place, service.machine);
  // The copies bring their own ends.
  deadlineTimer.close();
  const pattern: Entry[] = [];
  for await (const entry of ledger.read({})) if (entry.class !== 'governance') pattern.push(entry);

  const tick = () => clock.sleep(Math.floor((historyMs * 0.98) / records));
  for (let number = 1000; ledger.size < records; number++) {
    await copyTask(pattern, `INC-${number}`, ledger, clock.now() - Date.parse(pattern[0].time), tick);
    clock.advance(1000);
  }
  await ledger.close();
  cpSync(dirname(service.home), folder, { recursive: true });
  writeFileSync(join(folder, 'approver.pem'), service.key.export({ type: 'pkcs8', format: 'pem' }));
}

export const hasHistory = (folder: string) => existsSync(join(folder, 'approver.pem'));

/** A scratch copy of a history, with no broker yet. */
export function copyHistory(folder: string) {
  const place = emptyStore();
  cpSync(folder, place.folder, { recursive: true, preserveTimestamps: true });
  const file = storeFile(place.home);
  const moved = { ...JSON.parse(readFileSync(file, 'utf8')), key_file: join(place.folder, 'master.key') };
  writeFileSync(file, JSON.stringify(moved));
  return { place, key: createPrivateKey(readFileSync(join(folder, 'approver.pem'))) };
}

/** A run, its grant, 35 HTTP calls, 13 commands, two refusals, the end and its closure. */
async function playTask(service: InProcess) {
  const [server, sshd] = await Promise.all([startHttpsServer(), startSshd()]);
  await service.addTarget('billing', server);
  await service.person.request('target/add', {
    ...{ name: 'worker', url: sshd.url, host_keys: [sshd.hostKey] },
    auth: [{ kind: 'ssh-key', secret: { value: sshd.clientKey } }],
    surroundings: { home: sshd.home, path: process.env.PATH ?? '' },
  });
  const agent = service.agent();
  const grant = await service.grant(agent, { allow: ['billing GET /v2/invoices/{invoice}', 'worker ls *'] });
  for (let call = 0; call < callsInTask; call++) {
    const method = call % 25 === 13 ? 'DELETE' : 'GET';
    const url = `${server.url}/v2/invoices/${invoice}${call}`;
    if (call % 4 === 0) await agent.request('call/ssh', { grant, target: 'worker', command: 'ls /etc' });
    else await agent.request('call/http', { grant, method, url });
  }
  await agent.request('grant/finish', { grant });
  await eventually(async () => assert.ok((await service.log({ kind: ['grant_closed'] })).length));
  agent.exit();
  await eventually(async () => {
    service.clock.advance(1000);
    assert.ok((await service.log({ kind: ['run_ended'] })).length);
  });
  await Promise.all([server.stop(), sshd.stop()]);
}

/** Each copy has its own ids, task, invoices and times, and a closure that commits to its own records. */
async function copyTask(pattern: Entry[], task: string, ledger: Ledger, laterMs: number, tick: () => void) {
  const ids = new Map<string, string>();
  const renamed = (id: string) => ids.get(id) ?? ids.set(id, newId(id[0])).get(id)!;
  const json = JSON.stringify(pattern)
    .replace(/\b[cgr]_[0-9A-Z]{26}\b/gi, renamed)
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => new Date(Date.parse(time) + laterMs).toISOString())
    .replaceAll('INC-482', task)
    .replaceAll(invoice, `in_${task}_`);
  const drafts = JSON.parse(json) as Draft[];
  const append = (some: Draft[]) =>
    Promise.all(
      some.map(async (draft) => {
        tick();
        return (await ledger.commit([draft], ledger.head))[0];
      }),
    );

  const closing = drafts.findIndex(({ event }) => event.kind === 'grant_closed');
  const { grant, closure } = drafts[closing].event;
  const tree = new MerkleTree();
  for (const entry of await append(drafts.slice(0, closing)))
    if (entry.event?.grant === grant) tree.add(entry.hash);
  const root = Buffer.from(tree.root(), 'hex').toString('base64');
  Object.assign(closure as object, { records: { before: ledger.size, count: tree.size, root } });
  await append(drafts.slice(closing));
}
