import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { eventually } from './eventually';

/** Different ports of 127.0.0.1 that nothing listens on. */
export async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/**
 * Starts a server with an empty environment, and waits until `checkReady` stops throwing. If the server exits
 * first, or never gets ready, the error holds the end of its output. It is killed when the tests exit.
 */
export async function startServerProcess(
  [program, ...words]: string[],
  checkReady: () => unknown,
  options: SpawnOptions = {},
) {
  const child = spawn(program, words, { env: {}, ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const kill = () => void child.kill('SIGKILL');
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill);
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => (output = `${output}${chunk}`.slice(-4000)));
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  async function stop() {
    process.off('exit', kill);
    kill();
    await exited;
  }

  try {
    await eventually(() => hasExited() || checkReady(), 150_000);
    if (hasExited()) throw new Error('It exited.');
  } catch (cause) {
    await stop();
    throw new Error(`${program} did not start:\n${output}`, { cause });
  }
  return { stop };
}

/** The body of a successful answer. */
export async function fetchText(url: string, request?: RequestInit) {
  const response = await fetch(url, request);
  const text = await response.text();
  if (!response.ok) throw new Error(`${url} gave ${response.status}: ${text}`);
  return text;
}
