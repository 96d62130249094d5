/**
 * What a suite needs beyond Node. A suite whose need is missing is skipped, and says how to meet it.
 *
 * `.ci/run` sets CURFEW_TEST_PROGRAMS:
 * - `required`: a missing need fails the suite. Also, PATH holds only the base system and what the running suite
 *   has declared, so a suite that forgets to declare a program fails here, and not on someone's new machine.
 * - `hidden`: every need counts as missing, and PATH holds only the base system.
 */
import { chmodSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { scratch } from './scratch';

export const repo = join(__dirname, '..', '..');
export const dist = join(repo, 'dist');

/** Where `.ci/run` puts programs that Debian does not package, one prefix each. */
export const toolCache = process.env.CURFEW_TEST_TOOLS ?? join(homedir(), '.cache', 'curfew-test');

const mode = process.env.CURFEW_TEST_PROGRAMS;
const machinePath = (process.env.PATH ?? '').split(delimiter);

/** Node's own programs, and those that no Linux machine lacks. */
const baseSystem =
  `node npm npx sh bash rbash flock env true false test echo printf cat head tail tr cut sort uniq wc tee seq yes
  sleep timeout nice nohup setsid date id uname hostname pwd ls cp mv rm ln mkdir mkfifo mktemp touch chmod stat dd
  du df basename dirname readlink stty base64 sha256sum grep sed find xargs tar gzip mount umount unshare`.split(
    /\s+/,
  );

/** The conda-forge packages whose name is not their program's. */
const packageOf: Record<string, string> = {
  docker: 'docker-cli',
  helm: 'kubernetes-helm',
  'kube-apiserver': 'kubernetes-server',
  kubectl: 'kubernetes-client',
  minio: 'minio-server',
};

export function findProgram(name: string) {
  if (mode === 'hidden' && !baseSystem.includes(name)) return undefined;
  const folders = [join(toolCache, packageOf[name] ?? name, 'bin'), ...machinePath, '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

const narrowPath = mode ? scratch() : undefined;
if (narrowPath) {
  chmodSync(narrowPath, 0o755);
  baseSystem.forEach(putOnPath);
  process.env.PATH = narrowPath;
}

/** Returns what takes the program off PATH again. */
function putOnPath(name: string) {
  const [program, link] = [findProgram(name), narrowPath && join(narrowPath, name)];
  if (!program || !link || existsSync(link)) return undefined;
  symlinkSync(program, link);
  return () => rmSync(link);
}

/**
 * Call first inside `describe`: in a skipped suite, no hook that is declared later runs.
 * `how` is the step that meets the need, such as a command to type.
 */
export function needs(what: string, how: string, isThere: boolean | (() => boolean)) {
  if (mode !== 'hidden' && (typeof isThere === 'function' ? isThere() : isThere)) return;
  // Mocha returns the new hook, or the suite itself if that is skipped already.
  const added: Mocha.Hook | Mocha.Suite = before(() => {
    if (mode === 'required') throw new Error(`This suite needs ${what}: ${how}`);
  });
  if (mode === 'required') return;
  const suite = 'tests' in added ? added : added.parent!;
  if (suite.root) throw new Error(`Declare the need for ${what} inside describe.`);
  if (!suite.pending) suite.title += ' [skipped]';
  suite.pending = true;
  noteNeed(suite, what, how);
}

/** As `needs`, for a program. `others` come in the same package. */
export function needsProgram(name: string, install: string, others: string[] = []) {
  needs(name, install, findProgram(name) !== undefined);
  if (!narrowPath) return;
  before(function () {
    const removals = [name, ...others].map(putOnPath);
    // Added this late so that it follows the suite's own `after` hooks, which may use the program.
    this.runnable().parent!.afterAll(() => {
      for (const remove of removals) remove?.();
    });
  });
}

/** As `needsProgram`, for a program that comes from conda-forge. */
export function needsCondaProgram(name: string, version: string) {
  const from = packageOf[name] ?? name;
  needsProgram(name, `micromamba create -p ${join(toolCache, from)} -c conda-forge ${from}=${version}`);
}

/** Call inside a test or a hook. For what cannot be installed, such as another OS: it never fails `.ci/run`. */
export function skipWithout(context: Mocha.Context, what: string, how: string, isThere: boolean) {
  if (isThere) return;
  const running = context.runnable();
  noteNeed(running.type === 'hook' ? running.parent! : running, what, how);
  context.skip();
}

/** For the reporter, which lists these at the end. */
function noteNeed(skipped: object & { unmet?: string[] }, what: string, how: string) {
  (skipped.unmet ??= []).push(`${what}: ${how}`);
}
