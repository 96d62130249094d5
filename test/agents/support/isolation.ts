/**
 * Agents call their makers' hosts even with telemetry off, so each runs in a network namespace with loopback alone.
 * It has a pid namespace too, so that whatever it starts ends with it. The broker is still reached, by its socket.
 */
import { spawn, spawnSync } from 'node:child_process';
import type { Server } from 'node:http';
import type { Server as Listener } from 'node:net';
import { findProgram, needs, needsProgram } from '../../support/programs';

const modelPort = 8100;
/** The scripted model, as seen from inside. */
export const modelUrl = `http://127.0.0.1:${modelPort}`;

const namespaces = [
  ...(process.getuid?.() === 0 ? [] : ['--map-root-user']),
  ...['--net', '--pid', '--fork', '--kill-child', '--mount-proc'],
];

export function needsIsolation() {
  needsProgram('ip', 'apt-get install iproute2');
  const how = 'run the tests on Linux, as root or with user namespaces';
  const trial = [...namespaces, findProgram('ip') ?? 'ip', 'link', 'set', 'lo', 'up'];
  needs('network namespaces', how, () => spawnSync('unshare', trial).status === 0);
}

/** Opens the model's port inside, and hands it out to the test. It fails if there is a way to any other network. */
const openPort = `
  require('assert').deepEqual(Object.keys(require('os').networkInterfaces()), ['lo']);
  const port = require('net').createServer();
  port.listen(${modelPort}, '127.0.0.1', () => process.send('port', port, () => process.exit()));`;

/** The shell stays as the namespace's first process, which gets no signal that it does not handle. */
const enter = `"$1" link set lo up && "$2" -e "$3" || exit
  shift 3; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE; "$@" 3>&-; exit`;

/** Starts a command with `env` and nothing else. `model` serves `modelUrl` until it ends. */
export function startIsolated(words: string[], cwd: string, env: Record<string, string>, model?: Server) {
  const inside = ['sh', '-c', enter, 'sh', findProgram('ip')!, process.execPath, openPort, ...words];
  const child = spawn(findProgram('unshare')!, [...namespaces, ...inside], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  child.once('message', (_, port: Listener) => {
    port.on('connection', (socket) => (model ? model.emit('connection', socket) : socket.destroy()));
    child.once('close', () => port.close());
  });
  let output = '';
  for (const stream of [child.stdout!, child.stderr!])
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  const ended = new Promise<{ code: number | null; output: string }>((resolve, reject) => {
    child.once('error', reject).once('close', (code) => resolve({ code, output }));
  });
  return {
    ended,
    async stop() {
      child.kill('SIGKILL');
      await ended;
    },
  };
}
