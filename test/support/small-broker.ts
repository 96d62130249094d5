import { buildSync } from 'esbuild';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from '../../server/src/sdk/connect';
import { frame, Frames } from '../../server/src/json-rpc/frames';
import { openSocket, stopBroker } from '../../server/src/sdk/local';
import { eventually } from './eventually';
import { dist, repo } from './programs';
import { scratch } from './scratch';

export interface LooseClient {
  request(method: string, params?: unknown, signal?: AbortSignal): Promise<unknown>;
}

let built: string | undefined;

/** A dist folder with the real SDK, whose `broker.js` is the real listener around small-service.ts. */
export function smallDist() {
  if (built) return built;
  built = scratch();
  symlinkSync(join(repo, 'node_modules'), join(built, 'node_modules'), 'junction');
  for (const part of ['sdk.js', 'run-keeper.js', 'lib'])
    cpSync(join(dist, part), join(built, part), { recursive: true });
  buildSync({
    entryPoints: [join(__dirname, 'small-service.ts')],
    outfile: join(built, 'broker.js'),
    bundle: true,
    platform: 'node',
    supported: { 'dynamic-import': false },
    external: ['koffi', 'bufferutil', 'utf-8-validate'],
  });
  return built;
}

/** Call inside `describe`. Gives a maker of stores, whose clients and brokers end with each test. */
export function smallStores() {
  const undo: (() => unknown)[] = [];
  afterEach(async () => {
    for (const step of undo.splice(0).reverse()) await step();
  });
  return (settings = {}, home = scratch()) => {
    mkdirSync(home, { recursive: true });
    writeFileSync(join(home, 'store.json'), JSON.stringify(settings));
    const place = { home, dist: smallDist() };
    const diary = join(home, 'diary');
    undo.push(() => existsSync(join(home, 'store.json')) && stopBroker(place).catch(() => undefined));
    const keep = <T extends { close(): void }>(client: T) => {
      undo.push(() => client.close());
      return client as T & LooseClient;
    };
    return {
      ...place,
      keep,
      connect: async (options = {}) => keep(await connect({ ...place, ...options })),
      raw: async () => keep(rawClient(await openSocket(place))),
      diary: () => (existsSync(diary) ? readFileSync(diary, 'utf8').trim().split('\n') : []),
    };
  };
}

/** Writes whatever bytes it is given, and collects what comes back. */
function rawClient(socket) {
  const answers: ReturnType<typeof JSON.parse>[] = [];
  const frames = new Frames(() => {
    const parts: Buffer[] = [];
    return { add: (bytes) => parts.push(bytes), finish: () => Buffer.concat(parts).toString() };
  });
  socket.on('data', (chunk) => {
    for (const json of frames.read(chunk)) answers.push(JSON.parse(json!));
  });
  const next = async () => {
    while (answers.length === 0) await once(socket, 'data');
    return answers.shift();
  };
  const send = (message) => socket.write(frame(JSON.stringify({ jsonrpc: '2.0', ...message })));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  return { socket, answers, next, send, closed, close: () => socket.destroy() };
}

/** Runs `code` in a new process, with the built SDK as `sdk`, and parses what it returns. */
export async function inProcess(code: string, env: NodeJS.ProcessEnv) {
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', program(code)], { env });
  return JSON.parse(stdout);
}

export function program(code: string) {
  return `const sdk = require(${JSON.stringify(join(smallDist(), 'sdk.js'))});
    (async () => { ${code} })()
      .catch(({ reason, message, hint }) => ({ reason, message, hint }))
      .then((result) => { console.log(JSON.stringify(result)); process.exit(); });`;
}

export async function gone(pid: number) {
  await eventually(() => {
    try {
      process.kill(pid, 0);
    } catch {
      return;
    }
    throw new Error(`process ${pid} is still there`);
  });
}
