import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { describeRun } from '../../../../server/src/platform/process/describe-run';
import { findRun, isAlive } from '../../../../server/src/platform/process/find-run';
import { linux } from '../../../../server/src/platform/process/linux';
import { ProcessInfo } from '../../../../server/src/protocol/run';
import { processLabel } from '../../../../server/src/words/labels';
import { eventually } from '../../../support/eventually';
import { dist, needsProgram } from '../../../support/programs';
import { scratch } from '../../../support/scratch';

const stay = 'console.log(process.pid); setInterval(() => {}, 1e6);';
const startArguments = `const [program, ...args] = process.argv.slice(process.argv.indexOf('--', 2) + 1);
  require('node:child_process').spawn(program, args, { stdio: 'inherit' });`;

describe('the run behind a peer', () => {
  let root: string;
  const groups: number[] = [];

  function put(path: string, content: string) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  }

  before(function () {
    if (process.platform !== 'linux') this.skip();
    root = scratch();
    // Another install's CLI, which prints its pid where the real one would connect.
    put(
      'other é/dist/curfew.js',
      `#!/usr/bin/env node\nif (process.argv[2] === 'run') { ${startArguments} } else { ${stay} }`,
    );
    put('node_modules/@acme/agent/package.json', '{"name":"@acme/agent","version":"2.0.1"}');
    put('node_modules/@acme/agent/lib/package.json', '{"type":"commonjs"}');
    put(
      'node_modules/@acme/agent/lib/cli.js',
      `#!/usr/bin/env node\n${startArguments} if (process.env.TITLE) process.title = process.env.TITLE;`,
    );
    put('plain.js', startArguments);
    put('job.sh', '#!/bin/bash\n(curfew; true); true');
    put('launcher/curfew', '#!/bin/sh\nnode "other é/dist/curfew.js" "$@"; true');
    mkdirSync(join(root, 'node_modules/.bin'));
    symlinkSync(join(root, 'other é/dist/curfew.js'), join(root, 'node_modules/.bin/curfew'));
    symlinkSync(join(root, 'node_modules/@acme/agent/lib/cli.js'), join(root, 'node_modules/.bin/agent'));
  });

  afterEach(() => {
    for (const group of groups.splice(0)) process.kill(-group, 'SIGKILL');
  });

  /** Starts a process group under this process, and waits for the first pid that it prints. */
  async function start([program, ...args]: string[], input = '') {
    const PATH = [join(root, 'node_modules/.bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');
    const env = { PATH, HOME: root, npm_config_update_notifier: 'false' };
    const child = spawn(program, args, { cwd: root, env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
    groups.push(child.pid!);
    if (input) child.stdin.write(input);
    const [line] = await once(createInterface(child.stdout), 'line');
    return { child, top: child.pid!, peer: Number(line) };
  }

  for (const command of [
    ['curfew'],
    ['node', '--no-warnings', '-r', 'node:os', 'other é/dist/curfew'],
    ['sh', '-c', 'curfew | cat'],
    ['bash', '--noprofile', '-lc', '(node_modules/.bin/curfew; true); true'],
    ['timeout', '--foreground', '60', 'env', 'A=1', 'nice', 'nohup', 'sh', '-c', 'curfew; true'],
    ['npx', '--offline', '--no', 'curfew'],
    ['launcher/curfew'],
  ]) {
    it(`is the program that ran: ${command.join(' ')}`, async () => {
      const { peer } = await start(command.map((word) => word.replace(/^launcher/, join(root, 'launcher'))));
      assert.equal(findRun(peer, dist)?.key, findRun(process.pid, dist)!.key);
    });
  }

  it("is found when Curfew runs under an editor's own executable", async () => {
    copyFileSync(process.execPath, join(root, 'code) 1 (x'));
    const { peer } = await start([join(root, 'code) 1 (x'), 'other é/dist/curfew.js', 'mcp']);
    assert.equal(findRun(peer, dist)?.pid, process.pid);
  });

  it('is a script, and not its subshell', async () => {
    const { top, peer } = await start([join(root, 'job.sh')]);
    assert.equal(processLabel(await describeRun(findRun(peer, dist))), `job.sh (bash, pid ${top})`);
  });

  it('is an interactive shell', async () => {
    const { top, peer } = await start(['bash', '--norc', '+m', '-i'], 'set +m; curfew\n');
    assert.equal(findRun(peer, dist)?.pid, top);
  });

  it('is the command of `curfew run`, even `sh -c`', async () => {
    const { top, peer } = await start(['curfew', 'run', '--', 'sh', '-c', 'curfew; true']);
    const run = findRun(peer, dist)!;
    assert.equal(run.parent.pid, top);
    assert.notEqual(run.pid, peer);
  });

  it('is the peer itself when it is not Curfew', async () => {
    const { peer } = await start(['node', '-e', stay, 'other é/dist/curfew.js']);
    assert.equal(findRun(peer, dist)?.pid, peer);
  });

  it('is marked when it is an extension host', async () => {
    const { peer } = await start(['node', 'plain.js', '--type=extensionHost', '--', 'curfew', 'mcp']);
    assert.equal((await describeRun(findRun(peer, dist))).editor_host, true);
  });

  describe('that is an orphan', () => {
    needsProgram('tini', 'apt-get install tini');

    // An init of the test's own, since whatever runs the tests may adopt orphans itself.
    it('is never the init that adopts it', async () => {
      const { top, peer } = await start(['tini', '-s', '--', 'sh', '-c', '(curfew &); exec sleep 600']);
      // tini gives its command a process group of its own.
      groups.push(Number(readFileSync(`/proc/${peer}/stat`, 'utf8').split(') ')[1].split(' ')[2]));
      await eventually(() => assert.equal(linux.entry(peer)?.parent, top));
      assert.throws(() => findRun(peer, dist), { reason: 'wrong_run', hint: /curfew run --/ });
    });
  });

  it("is not a stranger that took the parent's pid during the walk", async () => {
    const { top, peer } = await start(['sh', '-c', 'curfew; true']);
    let reused = false;
    const entry = (pid: number) => {
      if (pid === top) reused = true;
      if (pid === top) return { ...linux.entry(process.pid)!, pid };
      return { ...linux.entry(pid)!, ...(pid === peer && reused && { parent: 1 }) };
    };
    assert.throws(() => findRun(peer, dist, { ...linux, entry }), { reason: 'wrong_run' });
  });

  it('is unattested without a pid, and refused for a peer that has exited', async () => {
    assert.deepEqual(await describeRun(findRun(undefined, dist)), { attested: false });
    assert.equal(findRun(0, dist), undefined);
    const gone = spawn('true');
    await once(gone, 'exit');
    assert.throws(() => findRun(gone.pid, dist), { reason: 'wrong_run' });
  });

  it('is described by its executable, package, parent and user, and by none of its arguments', async () => {
    const { top, peer } = await start(['node', 'node_modules/.bin/agent', '--token=hunter2', '--', 'curfew']);
    const info = await describeRun(findRun(peer, dist));
    assert.deepEqual(ProcessInfo.parse(info), info);
    assert.equal(info.pid, top);
    assert.equal(info.sha256, createHash('sha256').update(readFileSync(process.execPath)).digest('hex'));
    assert.equal(info.script, join(root, 'node_modules/@acme/agent/lib/cli.js'));
    assert.equal(info.npm_package, '@acme/agent@2.0.1');
    assert.deepEqual(info.parent, { pid: process.pid, executable: process.execPath });
    assert.equal(info.user, userInfo().username);
    assert.ok(Math.abs(Date.parse(info.started_at!) - Date.now()) < 120_000);
    assert.doesNotMatch(JSON.stringify(info), /hunter2/);
  });

  it('keeps its package when it replaces its arguments with its name', async () => {
    const { peer } = await start(['bash', '-c', 'TITLE=agent agent -- curfew; true']);
    await eventually(async () => {
      const info = await describeRun(findRun(peer, dist));
      assert.deepEqual(linux.entry(info.pid!)?.args, ['agent']);
      assert.equal(info.npm_package, '@acme/agent@2.0.1');
    });
  });

  it('has the package that owns its executable', async function () {
    if (!existsSync('/var/lib/dpkg/info/bash.list')) this.skip();
    const { peer } = await start(['bash', '-c', 'echo $$; read']);
    assert.equal((await describeRun(findRun(peer, dist))).os_package, 'bash');
  });

  it('has the hash of what it runs, though the file has been replaced', async () => {
    const path = join(root, 'replaced');
    copyFileSync('/bin/bash', path);
    const { peer } = await start([path, '-c', 'echo $$; read']);
    rmSync(path);
    writeFileSync(path, 'something else');
    const { sha256 } = await describeRun(findRun(peer, dist));
    assert.equal(sha256, createHash('sha256').update(readFileSync('/bin/bash')).digest('hex'));
  });

  it('is alive by its stored record, but not with another start or boot, or as a zombie', async () => {
    const { top, peer } = await start(['sh', '-c', 'sleep 600 & echo $!; exec sleep 600']);
    // Until then, the child is still a shell, and its parent would collect it.
    for (const pid of [top, peer]) await eventually(() => assert.equal(linux.entry(pid)?.args[0], 'sleep'));
    const info = JSON.parse(JSON.stringify(await describeRun(findRun(peer, dist))));
    assert.equal(isAlive(info), true);
    assert.equal(isAlive({ ...info, start_ticks: '1' }), false);
    assert.equal(isAlive({ ...info, boot: 'earlier' }), false);
    process.kill(peer, 'SIGKILL');
    await eventually(() => assert.match(readFileSync(`/proc/${peer}/stat`, 'utf8'), /\) Z /));
    assert.equal(isAlive(info), false);
  });

  it('has another key when its pid is reused', () => {
    const entry = (pid: number) => ({ ...linux.entry(pid)!, start: '1' });
    assert.notEqual(findRun(process.pid, dist, { ...linux, entry })!.key, findRun(process.pid, dist)!.key);
  });
});
