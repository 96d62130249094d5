import { join, parse } from 'node:path';
import { CurfewError } from '../protocol/errors';
import { logFile } from '../machine/paths';
import { fromRpcError, type RpcError } from '../json-rpc/messages';
import { explainUnreachable } from './socket';

/** The one line that `broker.js` prints for whoever started it. */
export type BrokerReport<T> = { result: T } | { error: RpcError };

/** `busy`: another process holds the store's lock. */
export type ServeOutcome = 'ready' | 'busy';

/** What the keychain needs. An agent may be the one who starts the broker, so nothing else passes. */
const inherited = [
  ...['HOME', 'USER', 'LOGNAME'],
  ...['DBUS_SESSION_BUS_ADDRESS', 'XDG_RUNTIME_DIR', 'DISPLAY', 'WAYLAND_DISPLAY', 'XAUTHORITY'],
  ...['SystemRoot', 'SystemDrive', 'USERPROFILE', 'USERNAME', 'APPDATA', 'LOCALAPPDATA', 'TEMP'],
];

/**
 * What keeps a busy broker small, and can only be set as it starts: V8's room for new objects, and
 * that glibc gives back the large buffers that sealing frees.
 */
const memorySettings = {
  flags: ['--max-semi-space-size=8'],
  env: { MALLOC_ARENA_MAX: '2', MALLOC_MMAP_THRESHOLD_: String(1 << 20) },
};

export function cleanEnvironment(from: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const system = `${from.SystemRoot ?? 'C:\\Windows'}\\System32`;
  const PATH =
    process.platform === 'win32'
      ? `${system};${system}\\OpenSSH;${system}\\WindowsPowerShell\\v1.0`
      : '/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin';
  const kept = inherited.filter((name) => from[name] !== undefined);
  return { ...Object.fromEntries(kept.map((name) => [name, from[name]])), PATH, ELECTRON_RUN_AS_NODE: '1' };
}

/** Starts one of the package's programs so that it outlives the caller and holds none of its folders. */
export function spawnDetached(script: string, args: string[], env: NodeJS.ProcessEnv, flags: string[] = []) {
  const { spawn } = process.getBuiltinModule('node:child_process');
  return spawn(process.execPath, [...flags, script, ...args], {
    cwd: parse(process.execPath).root,
    env: { ...cleanEnvironment(), ...env },
    stdio: ['pipe', 'pipe', 'ignore'],
    detached: true,
    windowsHide: true,
  });
}

/** Runs `broker.js` and waits for its report. `input` goes by stdin, out of sight of other processes. */
export function runBroker<T>(
  { home, dist }: { home: string; dist: string },
  command: 'serve' | 'init' | 'restore' | 'set-aside',
  input = '',
): Promise<T> {
  return new Promise((resolve, reject) => {
    const script = join(dist, 'broker.js');
    const child = spawnDetached(
      script,
      [command],
      { CURFEW_HOME: home, ...memorySettings.env },
      memorySettings.flags,
    );
    let output = '';
    child.stdin.on('error', () => undefined).end(input);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (!output.endsWith('\n')) return;
      child.stdout.destroy();
      child.unref();
      const report = JSON.parse(output) as BrokerReport<T>;
      if ('error' in report) reject(fromRpcError(report.error));
      else resolve(report.result);
    });
    child.on('error', (error) => reject(explainUnreachable(error, home)));
    child.on('close', (code, signal) => {
      const message = `The broker ended as it started (${signal ?? `exit code ${code ?? 0}`}).`;
      const hint = `See ${logFile(home)}, or run \`node "${script}" serve\` to see why.`;
      reject(new CurfewError('broker_unreachable', message, hint));
    });
  });
}
