import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually';
import { findProgram, needsProgram } from './programs';
import { scratch } from './scratch';
import { freePorts } from './server-process';

/** Call inside `describe`. */
export const needsTinyproxy = () => needsProgram('tinyproxy', 'apt-get install tinyproxy');

/** A real proxy on loopback. With `login`, it demands that user and password, and `url` holds them. */
export async function startTinyproxy(login?: { user: string; password: string }) {
  const folder = scratch();
  const [config, logFile] = [join(folder, 'tinyproxy.conf'), join(folder, 'log')];
  const [port] = await freePorts(1);
  const settings = [`Port ${port}`, 'Listen 127.0.0.1', 'Allow 127.0.0.1', 'Timeout 600', 'MaxClients 100'];
  if (login) settings.push(`BasicAuth ${login.user} ${login.password}`);
  writeFileSync(config, [...settings, `LogFile "${logFile}"`, 'LogLevel Info', ''].join('\n'));

  const child = spawn(findProgram('tinyproxy')!, ['-d', '-c', config], { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const log = () => readFileSync(logFile, 'utf8');
  await eventually(() => assert.match(log(), /Accepting connections/));
  return {
    url: `http://${login ? `${login.user}:${login.password}@` : ''}127.0.0.1:${port}`,
    port,
    /** The `host:port` of each tunnel asked for. */
    tunnels: () => [...log().matchAll(/Request .*: CONNECT (\S+)/g)].map(([, authority]) => authority),
    async stop() {
      process.off('exit', kill);
      kill();
      await exited;
    },
  };
}
