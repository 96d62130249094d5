/** The unguarded alternatives. One that cannot be installed is undefined, and its targets are not run. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../server/src/protocol/errors';
import { eventually } from '../support/eventually';
import { toolCache } from '../support/programs';
import { scratch } from '../support/scratch';
import { freePort, type Sshd } from '../support/sshd';
import { httpClient, startMcpServer } from './load';
import { type Origin, path } from './origin';
import { note } from './report';

function installed(file: string, [program, ...words]: string[]) {
  try {
    if (!existsSync(file)) execFileSync(program, words, { stdio: 'pipe' });
    return true;
  } catch (error) {
    note('not run', messageOf(error).split('\n')[0]);
    return false;
  }
}

export async function startSshMcp({ port, user, clientKeyFile }: Sshd) {
  const prefix = join(toolCache, 'ssh-mcp');
  const script = join(prefix, 'node_modules/ssh-mcp/build/index.js');
  if (!installed(script, ['npm', 'install', '--prefix', prefix, '--ignore-scripts', 'ssh-mcp@2.11.0']))
    return;
  const login = ['--host=127.0.0.1', `--port=${port}`, `--user=${user}`, `--key=${clientKeyFile}`];
  const env = { PATH: process.env.PATH, HOME: scratch() };
  return startMcpServer([script, ...login, '--group=dev', '--auditTamperEvident'], env);
}

/** A reverse proxy that adds the token, and checks and logs nothing. Its own client speaks plain HTTP. */
export async function startMitmproxy(origin: Origin, settings: string[] = []) {
  const prefix = join(toolCache, 'mitmproxy');
  const program = join(prefix, 'bin/mitmdump');
  const create = ['micromamba', 'create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'mitmproxy=12.2.1'];
  if (!installed(program, create)) return;
  const port = await freePort();
  const words = [
    ...['-q', '--mode', `reverse:${origin.url}@127.0.0.1:${port}`],
    ...['--modify-headers', `/~q/Authorization/Bearer ${origin.token}`],
    ...['--set', `confdir=${scratch()}`, '--set', `ssl_verify_upstream_trusted_ca=${origin.caFile}`],
    ...settings.flatMap((setting) => ['--set', setting]),
  ];
  const child = spawn(program, words, { stdio: 'ignore' });
  const exited = once(child, 'exit');
  process.once('exit', () => child.kill());
  const client = httpClient(`http://127.0.0.1:${port}`);
  await eventually(() => client.get(path), 120_000);
  return {
    pid: child.pid!,
    url: `http://127.0.0.1:${port}`,
    get: () => client.get(path),
    async stop() {
      await client.stop();
      child.kill();
      await exited;
    },
  };
}
