import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { killWaitMs } from '../../../../server/src/channels/ssh/command';
import { eventually } from '../../../support/eventually';
import { scratch } from '../../../support/scratch';
import { needsSshd, type Sshd, startSshd } from '../../../support/sshd';
import { appears, Fixture, stdout, type Target } from './fixture';

describe('an SSH command', () => {
  needsSshd();
  let sshd: Sshd, f: Fixture, target: Target;
  before(async () => {
    const path = scratch();
    chmodSync(path, 0o755);
    const complaint = 'sudo: a terminal is required to read the password; either use the -S option';
    writeFileSync(join(path, 'sudo'), `#!/bin/sh\necho '${complaint}' >&2\nexit 1\n`, { mode: 0o755 });
    sshd = await startSshd({ unprivileged: true, path });
    f = new Fixture();
    target = await f.add(sshd);
  });
  after(async () => {
    await f.close();
    await sshd.stop();
  });

  const newFile = () => join(sshd.home, randomBytes(6).toString('hex'));
  const isGone = (pid: string) =>
    !existsSync(`/proc/${pid}`) || readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');

  it('gives both streams and the exit code', async () => {
    const sent = await f.send(target, 'echo out; echo err >&2; exit 3');
    assert.deepEqual([sent.outcome, sent.sent, sent.exitCode], ['remote_error', true, 3]);
    assert.deepEqual([stdout(sent), sent.output.stderr?.head.toString()], ['out\n', 'err\n']);
  });

  it('that dies of a signal names it', async () => {
    const sent = await f.send(target, 'kill -TERM $$');
    assert.deepEqual([sent.outcome, sent.signal, sent.remote], ['remote_error', 'SIGTERM', undefined]);
  });

  it('keeps Latin-1 bytes, and a character that was written in two halves', async () => {
    const sent = await f.send(target, String.raw`printf 'caf\351 \303'; sleep 0.05; printf '\251'; exit 2`);
    assert.deepEqual([sent.output.stdout?.head.toString('latin1'), sent.exitCode], ['caf\xe9 \xc3\xa9', 2]);
  });

  it('gets input that is larger than the window, whole', async () => {
    const stdin = randomBytes(3 * 1024 * 1024);
    assert.ok((await f.send(target, 'cat', { stdin })).output.stdout?.head.equals(stdin));
  });

  it('that reads input and has none ends', async () => {
    const sent = await f.send(target, 'cat');
    assert.deepEqual([sent.outcome, stdout(sent)], ['ok', '']);
  });

  it('that leaves its input unread still ends well', async () => {
    assert.equal((await f.send(target, 'true', { stdin: Buffer.alloc(4 * 1024 * 1024) })).outcome, 'ok');
  });

  it('whose input cannot be read to its end is killed, and is given no end of input', async () => {
    const [started, finished] = [newFile(), newFile()];
    const start = Buffer.from('the start');
    async function* read() {
      yield start;
      await appears(started);
      throw new Error('EIO');
    }
    const stdin = { size: 100, sha256: '', start, read };
    const sent = await f.send(target, `echo > ${started}; cat; echo > ${finished}`, { stdin });
    assert.deepEqual([sent.outcome, sent.error?.class, sent.remote], ['unknown', 'input_cut', 'stopped']);
    assert.equal(existsSync(finished), false);
  });

  it('that prints the login key returns none of it', async () => {
    const sent = await f.send(target, 'cat', { stdin: Buffer.from(sshd.clientKey), keepInput: true });
    assert.deepEqual(sent.input, sent.output.stdout?.head);
    assert.match(stdout(sent)!, /\[redacted\]/);
    for (const line of sshd.clientKey.split('\n').slice(2, 5)) assert.ok(!stdout(sent)!.includes(line));
  });

  it('whose sudo wants a password says so', async () => {
    const sent = await f.send(target, 'sudo uptime');
    assert.deepEqual([sent.outcome, sent.error?.class], ['remote_error', 'sudo']);
    assert.match(sent.error!.hint!, /NOPASSWD/);
  });

  it('is not sent when the gate says no at the last moment', async () => {
    const marker = newFile();
    let asked = 0;
    const sent = await f.send(target, `touch ${marker}`, { maySend: () => (asked++, false) });
    assert.deepEqual([sent.outcome, sent.sent, asked], ['cancelled', false, 1]);
    await f.assertWorks(target);
    assert.ok(!existsSync(marker));
  });

  it('that is cancelled before or while its session opens is not sent', async () => {
    const maySend = () => assert.fail('asked to send');
    const later = new AbortController();
    const calls = [AbortSignal.abort(), later.signal].map((signal) =>
      f.send(target, 'true', { signal, maySend }),
    );
    later.abort();
    for (const sent of await Promise.all(calls))
      assert.deepEqual([sent.outcome, sent.sent], ['cancelled', false]);
  });

  it('is stopped whole by a cancel, even after its input has ended and though it ignores TERM', async () => {
    const file = newFile();
    const cancel = new AbortController();
    const line = `cat; sh -c 'trap "" TERM; echo $$ > ${file}.new; mv ${file}.new ${file}; exec sleep 600' | cat; touch ${file}.after`;
    const call = f.send(target, line, { signal: cancel.signal, stdin: Buffer.from('so far') });
    await appears(file);
    cancel.abort();
    const sent = await call;
    assert.deepEqual([sent.outcome, sent.remote, stdout(sent)], ['cancelled', 'stopped', 'so far']);
    await eventually(() => assert.ok(isGone(readFileSync(file, 'utf8').trim())));
    assert.ok(!existsSync(`${file}.after`));
  });

  for (const [first, outcome] of [
    ['true', 'timeout'],
    ['echo line', 'partial'],
  ]) {
    it(`that starts with \`${first}\` and meets its time limit is stopped, as ${outcome}`, async () => {
      const file = newFile();
      const call = f.send(target, `${first}; touch ${file}; sleep 600`, { timeoutMs: 1000 });
      await appears(file);
      f.clock.advance(1000);
      const sent = await call;
      assert.deepEqual([sent.outcome, sent.remote, sent.sent], [outcome, 'stopped', true]);
    });
  }

  it('that has sent its output elsewhere is stopped all the same', async () => {
    const file = newFile();
    const cancel = new AbortController();
    const line = `cat; exec > /dev/null 2>&1; echo $$ > ${file}.new; mv ${file}.new ${file}; exec sleep 20`;
    const call = f.send(target, line, { signal: cancel.signal });
    await appears(file);
    // By now the end of its output has come down the same connection.
    await f.assertWorks(target);
    cancel.abort();
    const sent = await call;
    assert.deepEqual([sent.outcome, sent.remote], ['cancelled', 'stopped']);
    await eventually(() => assert.ok(isGone(readFileSync(file, 'utf8').trim())));
  });

  it('is not called stopped while a part of it has escaped the kill', async () => {
    const file = newFile();
    const cancel = new AbortController();
    const escape = `setsid sh -c 'touch ${file}; while [ -e ${file} ]; do sleep 0.05; done'`;
    const call = f.send(target, `echo $$ > ${file}.shell; ${escape} | cat`, { signal: cancel.signal });
    await appears(file);
    cancel.abort();
    await eventually(() => assert.ok(isGone(readFileSync(`${file}.shell`, 'utf8').trim())));
    f.clock.advance(killWaitMs);
    assert.equal((await call).remote, 'may_still_run');
    await f.send(target, `rm ${file}`);
  });

  describe('on a server that ignores the kill', () => {
    async function pastItsLimit() {
      const file = join(scratch(), 'running');
      const forced = `ForceCommand touch ${file}; while [ -e ${file} ]; do sleep 0.05; done`;
      const call = f.send(await f.add(f.keep(await startSshd({ config: [forced] }))), 'true', {
        timeoutMs: 1000,
      });
      await appears(file);
      f.clock.advance(1000);
      return { call, finish: () => rmSync(file) };
    }

    it('may still run', async () => {
      const { call, finish } = await pastItsLimit();
      f.clock.advance(killWaitMs);
      const sent = await call;
      finish();
      assert.deepEqual([sent.outcome, sent.remote], ['timeout', 'may_still_run']);
      assert.match(sent.error!.message, /may still be running/);
    });

    it('is not called stopped when it ends by itself', async () => {
      const { call, finish } = await pastItsLimit();
      finish();
      const sent = await call;
      assert.deepEqual([sent.outcome, sent.remote, sent.exitCode], ['timeout', undefined, 0]);
    });
  });
});
