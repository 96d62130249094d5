/** A store with a long past: verifying, starting, searching and calling. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { connect } from '../../server/src/sdk/connect';
import { dist } from '../support/programs';
import { cliScript, serveStore, startStore } from '../support/store';
import { chores } from './chores';
import { copyHistory, hasHistory, writeHistory } from './history';
import { diskMbOf, interleave, median, memoryOf, runNode, timed, type Work } from './measure';
import { lendOrigin, startOrigin } from './origin';
import { figure, medians, note, ratio, target } from './report';
import { staged } from './stage';

type Place = ReturnType<typeof copyHistory>['place'];

/** `shelf` holds a history for each size, which is written if it is not there. */
export async function scale(records: number, shelf: string) {
  const at = `${figure(records)} records`;
  const folder = join(shelf, String(records));
  if (!hasHistory(folder))
    note('writing the history', seconds(await timed(() => writeHistory(records, folder))));
  const { place, key } = copyHistory(folder);
  await staged(place);
  for (const name of ['ledger', 'cache'])
    note(`disk, ${name}/`, `${figure(diskMbOf(join(place.home, name)))} MB`);
  await verify(place, at);

  // The snapshot does not vouch for files that have been copied.
  note('first start of a copy, checking every record', seconds(await start(place)));
  // A broker that had never verified would do so a minute from its start, under some other measure.
  const earlier = await serveStore(place, { key });
  await earlier.admin.request('audit/verify', {}).finally(() => earlier.stop());
  const starts = [];
  for (let count = 0; count < 5; count++) starts.push(await start(place));
  target(`${at}: start`, median(starts), 'ms', '≤', 1000);

  const store = await staged(serveStore(place, { key }));
  const { pid } = await store.admin.request('broker/status', {});
  note('broker, memory once started', `${figure(memoryOf(pid).now)} MB`);
  const page = { newest_first: true, limit: 100 };
  const newest = await firstAndMedian('newest 100 records', () => store.admin.request('log/read', page));
  target(`${at}: newest page`, newest, 'ms', '≤', 50);

  const { grants } = await store.admin.request('grant/list', { limit: 1000 });
  let next = 0;
  const oneGrant = await firstAndMedian("one grant's records", async () => {
    const { grant } = grants[(next += 37) % grants.length];
    assert.ok((await store.admin.request('log/read', { grant })).records.length > 100);
  });
  target(`${at}: one grant`, oneGrant, 'ms', '≤', 200);

  const origin = await staged(startOrigin());
  const full = await staged(lendOrigin(store, origin));
  const empty = await staged(lendOrigin(await staged(startStore()), origin));
  const contestants = {
    'call, empty store': () => timed(empty.get),
    'call, this store': () => timed(full.get),
  };
  const p50 = medians(await interleave(contestants, { rounds: 200, warmUp: 100, turn: 10 }), 'ms');
  target(
    `${at}: call ÷ empty store's`,
    ratio(p50['call, this store'], p50['call, empty store']),
    '×',
    '≤',
    1.1,
  );
  target(`${at}: broker's peak memory`, memoryOf(pid).peak, 'MB', '<', 200);

  await chores(store, full.get, pid, at);
  target(`${at}: broker's peak memory, with chores`, memoryOf(pid).peak, 'MB', '<', 200);
}

const seconds = (ms: number) => `${figure(ms / 1000)} s`;

/** From no process to the first answer. */
async function start(place: Place) {
  const ms = await timed(async () => {
    const client = await connect({ home: place.home, dist });
    assert.equal((await client.request('broker/status', {})).ledger_fault, undefined);
    client.close();
  });
  await place.stop();
  return ms;
}

async function firstAndMedian(label: string, work: Work) {
  const samples = [];
  for (let count = 0; count < 21; count++) samples.push(await timed(work));
  note(label, `${figure(median(samples))} ms (the first after a start: ${figure(samples[0])} ms)`);
  return median(samples);
}

/** Has the CLI draw its progress bar as on a terminal, and say at its end what it used. `maxRSS` would count its parent. */
const onTerminal = `data:text/javascript,
  import { readFileSync } from 'node:fs';
  import { isMainThread } from 'node:worker_threads';
  process.stderr.isTTY = true;
  const peak = () => parseInt(readFileSync('/proc/self/status', 'utf8').split('VmHWM:')[1]);
  const usage = () => JSON.stringify({ ...process.resourceUsage(), peakKiB: peak() });
  if (isMainThread) process.on('exit', () => console.error('usage ' + usage()));`;

async function verify({ home, env }: Place, at: string) {
  let said = { stdout: '', stderr: '' };
  const words = ['--import', onTerminal, cliScript, '--json', 'audit', 'verify', join(home, 'ledger')];
  const ms = await timed(async () => (said = await runNode(words, env)));
  assert.match(said.stderr, /\[#+\.*\] \d+ of \d+ records/);
  const { peakKiB, userCPUTime, systemCPUTime } = JSON.parse(said.stderr.split('usage ')[1]);
  note('keyless verify', `${seconds(ms)}, CPU ${seconds((userCPUTime + systemCPUTime) / 1000)}`);
  target(
    `${at}: keyless verify`,
    (JSON.parse(said.stdout).records_checked * 1000) / ms,
    'a second',
    '≥',
    100_000,
  );
  target(`${at}: keyless verify's memory`, (peakKiB * 1024) / 1e6, 'MB', '<', 250);
}
