import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, copyFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, needsCondaProgram, needsProgram } from './programs';
import { scratch } from './scratch';
import { fetchText, freePorts, startServerProcess } from './server-process';
import { isRoot } from './sshd';

export type Gitea = Awaited<ReturnType<typeof startGitea>>;

/** Call inside `describe`. */
export function needsGitea() {
  needsCondaProgram('gitea', '1.25.5');
  needsProgram('git', 'apt-get install git');
}

const nobody = { uid: 65534, gid: 65534 };

/** A real git server on loopback, over plain HTTP. The user `acme` owns each private repository, with one commit. */
export async function startGitea(repositories = ['shop']) {
  const folder = scratch();
  const [port] = await freePorts(1);
  const [url, user, password] = [`http://127.0.0.1:${port}`, 'acme', `made-up-${randomUUID()}`];
  // Gitea refuses to run as root, and another user may not reach the program where it is installed.
  const [program, config] = [join(folder, 'gitea'), join(folder, 'app.ini')];
  copyFileSync(findProgram('gitea')!, program);
  writeFileSync(config, settings(port));
  if (isRoot) for (const path of [folder, config]) chownSync(path, nobody.uid, nobody.gid);
  const env = { HOME: folder, GITEA_WORK_DIR: folder, PATH: `${dirname(findProgram('git')!)}:/usr/bin:/bin` };
  const options = { env, cwd: folder, ...(isRoot && nobody) };

  const gitea = [program, '--config', config];
  const { stop } = await startServerProcess(
    [...gitea, 'web'],
    () => fetchText(`${url}/api/healthz`),
    options,
  );
  const account = ['--username', user, '--password', password, '--email', 'acme@example.invalid'];
  await promisify(execFile)(program, [...gitea.slice(1), 'admin', 'user', 'create', ...account], options);

  /** Calls the API as that user, and gives the JSON of a successful answer. */
  async function api(method: string, path: string, body?: object) {
    const headers = {
      authorization: `Basic ${btoa(`${user}:${password}`)}`,
      'content-type': 'application/json',
    };
    return JSON.parse(
      await fetchText(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) }),
    );
  }
  for (const name of repositories)
    await api('POST', '/user/repos', { name, private: true, auto_init: true, readme: 'Default' });

  return {
    url,
    /** For `target/add`. */
    auth: [{ kind: 'basic' as const, secret: { value: `${user}:${password}` } }],
    api,
    stop,
  };
}

const settings = (port: number) => `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
`;
