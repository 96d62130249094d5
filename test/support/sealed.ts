import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, needs } from './programs';
import { scratch } from './scratch';

const namespaces = '--map-root-user --net --mount --uts --ipc --pid --fork --kill-child --mount-proc'.split(
  ' ',
);

/** Call inside `describe`. */
export function needsSealing() {
  const works = () => spawnSync('unshare', [...namespaces, 'true']).status === 0;
  needs('user namespaces', 'run on Linux, with unprivileged user namespaces on', works);
}

/**
 * Runs shell scripts with no network, an empty environment and home, none of the machine's processes or daemons, and
 * no power over its kernel. Each gives what it printed, errors included.
 */
export function sealedShell(variables = {}) {
  const home = scratch();
  const kubeconfig = {
    clusters: [{ name: 'none', cluster: { server: 'https://127.0.0.1:1' } }],
    users: [{ name: 'none', user: { token: 'made-up' } }],
    contexts: [{ name: 'none', context: { cluster: 'none', user: 'none' } }],
    'current-context': 'none',
  };
  const env = {
    ...variables,
    HOME: home,
    PATH: process.env.PATH,
    KUBECONFIG: join(home, 'kubeconfig'),
    DOCKER_HOST: `unix://${join(home, 'docker.sock')}`,
  };
  writeFileSync(env.KUBECONFIG, JSON.stringify(kubeconfig));
  return (script: string) => {
    const input = `exec 2>&1; ${findProgram('mount')} -t tmpfs none /run || exit\n${script}`;
    const options = { input, env, cwd: home, encoding: 'utf8', maxBuffer: 1 << 28 } as const;
    return spawnSync('unshare', [...namespaces, 'sh'], options).stdout;
  };
}
