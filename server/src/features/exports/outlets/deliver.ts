/** Hands a checkpoint to a witness, and reads back what it holds. It runs in a worker. */
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../../protocol/errors';
import type { Witness } from '../protocol/schema';
import { readCheckpoint } from '../../../verify/bundle/checkpoints';
import { ifPresent, numbered } from '../../../verify/folder';
import type { WithSecrets } from './definition';
import { deliveryLimitMs, isAccepted, post } from './http';
import { requestTimestamp } from './timestamp';

export interface CheckpointDelivery {
  note: string;
  verifierKey: string;
}

export interface WitnessContents {
  /** Of the ledger that was asked about, smallest first. The size is the file's name. */
  checkpoints: { size: number; note: string }[];
  /** The folders of the same store's other ledgers. */
  otherLedgers: string[];
}

/** Only for a folder or git witness. */
export function readWitness(witness: WithSecrets<Witness>, origin: string): Promise<WitnessContents> {
  const { kind, address } = witness.definition;
  return kind === 'git'
    ? inClone(witness, (clone) => fromFolder(clone, origin))
    : fromFolder(address, origin);
}

const folderName = (origin: string) => origin.replace(/[^\w-]+/g, '-');

async function fromFolder(root: string, origin: string): Promise<WitnessContents> {
  const folders = await ifPresent(readdir(root));
  if (!folders) throw new Error('The folder is not there.');
  const own = folderName(origin);
  const checkpoints = [];
  for (const name of ((await ifPresent(readdir(join(root, own)))) ?? []).sort()) {
    if (!/^\d{12}\.checkpoint$/.test(name)) continue;
    checkpoints.push({ size: parseInt(name, 10), note: await readFile(join(root, own, name), 'utf8') });
  }
  // A store's first ledger is curfew/STORE, and each successor is curfew/STORE/ID.
  const ofStore = new RegExp(`^${folderName(origin.split('/', 2).join('/'))}(-[0-9a-f]{8})?$`);
  return { checkpoints, otherLedgers: folders.filter((name) => name !== own && ofStore.test(name)) };
}

/** Resolves with the token, for a timestamp authority. */
export async function deliverCheckpoint(
  witness: WithSecrets<Witness>,
  delivery: CheckpointDelivery,
): Promise<string | undefined> {
  const { kind, address } = witness.definition;
  if (kind === 'timestamp') return requestTimestamp(witness, delivery.note);
  if (kind === 'folder') await toFolder(address, delivery);
  if (kind === 'git') await toGit(witness, delivery);
  if (kind === 'http') {
    const answer = await post(witness, 'text/plain; charset=utf-8', Buffer.from(delivery.note));
    if (!isAccepted(answer)) throw new Error(`It answered with status ${answer.status}.`);
  }
  return undefined;
}

/** Only ever adds. `root` is not made if it is missing, since that is how an unmounted share looks. */
async function toFolder(root: string, { note, verifierKey }: CheckpointDelivery): Promise<void> {
  const { origin, size } = readCheckpoint(note);
  const folder = join(root, folderName(origin));
  await mkdir(folder).catch((error: unknown) => {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST') throw code === 'ENOENT' ? new Error('The folder is not there.') : error;
  });
  // The first key stays, since it vouches for every later one.
  await writeOnce(join(folder, 'verifier.key'), `${verifierKey}\n`);
  if ((await writeOnce(join(folder, `${numbered(size)}.checkpoint`), note)) !== note) {
    throw new Error(
      `It holds a different checkpoint of ${size} records. Verify the ledger against that one.`,
    );
  }
}

/** Writes the file unless it is there, and gives what it holds. */
async function writeOnce(path: string, text: string): Promise<string> {
  const held = await ifPresent(readFile(path, 'utf8'));
  if (held !== undefined) return held;
  await rm(`${path}.tmp`, { force: true });
  await writeFile(`${path}.tmp`, text, { flag: 'wx', flush: true });
  await rename(`${path}.tmp`, path);
  return text;
}

/** One commit on the branch's tip. It never forces a push. */
function toGit(witness: WithSecrets<Witness>, delivery: CheckpointDelivery): Promise<void> {
  const { address, branch = '' } = witness.definition;
  return inClone(witness, async (clone, git) => {
    await toFolder(clone, delivery);
    await git('add', '--all', '--force');
    if (!(await git('status', '--porcelain'))) return;
    await git(
      'commit',
      '--quiet',
      '--message',
      `Checkpoint of ${readCheckpoint(delivery.note).size} records`,
    );
    await git('push', '--quiet', '--', address, `HEAD:refs/heads/${branch}`);
  });
}

/** Calls `use` with a temporary clone of the branch's tip, which is empty if there is no such branch yet. */
async function inClone<T>(
  { definition: { address, branch = '' }, secrets: { surroundings } }: WithSecrets<Witness>,
  use: (clone: string, git: (...words: string[]) => Promise<string>) => Promise<T>,
): Promise<T> {
  const cwd = await mkdtemp(join(tmpdir(), 'curfew-witness-'));
  const env = {
    ...process.env,
    ...(surroundings && {
      HOME: surroundings.home,
      PATH: surroundings.path,
      SSH_AUTH_SOCK: surroundings.ssh_auth_sock,
    }),
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'file:https:ssh',
  };
  // Nothing in the repository may run, redirect a write or change a note's bytes.
  const settings = [
    `core.hooksPath=${devNull}`,
    'core.symlinks=false',
    'core.autocrlf=false',
    'commit.gpgSign=false',
  ];
  const options = [...settings, 'user.name=Curfew', 'user.email=curfew@localhost'].flatMap((each) => [
    '-c',
    each,
  ]);
  const git = (...words: string[]) =>
    promisify(execFile)('git', [...options, ...words], {
      cwd,
      env,
      timeout: deliveryLimitMs,
      windowsHide: true,
    }).then(
      ({ stdout }) => stdout,
      (error: unknown) => {
        const { stderr, killed } = error as { stderr?: string; killed?: boolean };
        throw new Error(
          `git ${words[0] ?? ''} failed: ${killed ? 'it took too long' : stderr?.trim() || messageOf(error)}`,
        );
      },
    );
  try {
    const ref = `refs/heads/${branch}`;
    await git('init', '--quiet');
    if (await git('ls-remote', '--', address, ref)) {
      await git('fetch', '--quiet', '--depth=1', '--', address, ref);
      await git('checkout', '--quiet', 'FETCH_HEAD');
    }
    return await use(cwd, git);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
