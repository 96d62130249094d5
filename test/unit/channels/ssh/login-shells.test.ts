import fc from 'fast-check';
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sent } from '../../../../server/src/core/sender';
import { ssh } from '../../../../server/src/channels/ssh';
import { printSteps } from '../../../../server/src/channels/shell-words';
import { eventually } from '../../../support/eventually';
import { findProgram, needs, needsProgram } from '../../../support/programs';
import { scratch } from '../../../support/scratch';
import { runs } from '../../../support/soak';
import { isRoot, needsSshd, type Sshd, startSshd } from '../../../support/sshd';
import { stopAfterSuite } from '../../../support/stop-after-suite';
import { judge } from '../../rules/fixtures';
import { Fixture, stdout, type Target } from './fixture';

/** `args` prints each argument and ends it with a NUL. */
function programs() {
  const folder = scratch();
  chmodSync(folder, 0o755);
  for (const [name, script] of Object.entries({
    args: `for word; do printf '%s\\0' "$word"; done`,
    parent: 'cat /proc/$PPID/cmdline',
    fail: 'echo failed >&2; exit "$1"',
    linger: 'echo $$ > "$HOME/pid.new"; mv "$HOME/pid.new" "$HOME/pid"; exec sleep 600',
  }))
    writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return folder;
}

function logFolder() {
  const folder = scratch();
  chmodSync(folder, 0o755);
  for (const name of ['a.log', 'b c.log', '-n'])
    writeFileSync(join(folder, name), `${name.replace('.log', '')}\n`);
  return folder;
}

const rules = ['args **', 'echo **', 'fail *', '[stdin] cat', 'printenv *', 'nice **'].map(
  (rule) => `worker ${rule}`,
);
/** What the gate hands the channel for an agent's command. */
const approved = (command: string) => judge([...rules, '?worker **'], `worker ${command}`).action.command;

const awkward = [
  ...Array.from(`'"\\!$\`*?[]{}()<>|&;#~^%=@ \t\n\r\x01\x7fé日😀\uf641`),
  '\\\\',
  '!!',
  '%self',
  '=ls',
  '\\n',
  '-n',
  'a',
];
const word = fc.array(fc.constantFrom(...awkward), { maxLength: 4 }).map((parts) => parts.join(''));
const argsCommand = (words: string[]) =>
  printSteps([{ joint: '', variables: [], words: ['args', ...words], mergesErrors: false }]);

function withLoginShell(shell: string, inPackage = shell.replace('bsd-', '')) {
  needsSshd();
  needs(
    'root, with mount namespaces',
    'run the tests as root',
    () => isRoot && spawnSync('unshare', ['--mount', 'true']).status === 0,
  );
  needsProgram(shell, `apt-get install ${inPackage}`);
  const stopLater = stopAfterSuite();
  const host = {} as { sshd: Sshd; f: Fixture; target: Target };
  before(async () => {
    host.sshd = await startSshd({
      unprivileged: true,
      shell: shell === 'bsd-csh' ? '/bin/csh' : findProgram(shell),
      path: programs(),
    });
    host.f = new Fixture();
    stopLater(host.sshd, { stop: () => host.f.close() });
    host.target = await host.f.add(host.sshd);
  });
  const send = (command: string, options = {}) => host.f.send(host.target, command, options);
  return { host, send, run: (command: string, options = {}) => send(approved(command), options) };
}

for (const shell of ['tcsh', 'bsd-csh', 'fish', 'zsh', 'dash', 'bash']) {
  describe(`a command for an account whose shell is ${shell}`, () => {
    const { host, send, run } = withLoginShell(shell);

    it('merges its errors with 2>&1, and writes no file named 1', async () => {
      assert.equal(stdout(await run('echo hi 2>&1')), 'hi\n');
      assert.ok(!existsSync(join(host.sshd.home, '1')));
      const sent = await run('fail 3 2>&1');
      assert.deepEqual([stdout(sent), sent.exitCode], ['failed\n', 3]);
    });

    it('keeps the meaning that bash gives it', async () => {
      for (const [command, output, exitCode = 0] of [
        ['LANG=C printenv LANG', 'C\n'],
        ['fail 1 | wc -l', '0\n'],
        ['echo a || echo b && echo c', 'a\nc\n'],
        ['fail 1; echo a && fail 7', 'a\n', 7],
        [String.raw`echo 'a\nb'`, 'a\\nb\n'],
        ['echo -e a', 'a\n'],
        ['nice -n 5 echo a', 'a\n'],
        ['words="a b"; args $words no-such-* {c,d} 2>/dev/null # done', 'a\0b\0no-such-*\0c\0d\0'],
        ["cat <<EOF\nit's $((1 + 1))!\nEOF\n", "it's 2!\n"],
        ['echo $(echo a) \\\n', 'a\n'],
      ] as const) {
        const sent = await run(command);
        assert.deepEqual([stdout(sent), sent.exitCode], [output, exitCode], command);
      }
    });

    it('runs shell habits as they were matched', async () => {
      const logs = logFolder();
      const grant = [`worker @triage folder=${logs}`, 'worker fail *', 'worker args **'];
      for (const [command, output, exitCode = 0] of [
        ['echo "== a =="; fail 3 &>/dev/null || echo no', '== a ==\nno\n'],
        ['fail 4 2>/dev/null </dev/null', '', 4],
        [`cd ${logs} && cat *.log ./-n`, 'a\nb c\n-n\n'],
        [`cd ${logs}/none 2>/dev/null; cat a.log 2>/dev/null`, '', 1],
        [`for f in ${logs}/*.log; do head -1 $f; done | sort -r`, 'b c\na\n'],
        [`D=${logs}; for x in a 'b c'; do [ -f "$D/$x.log" ] && cat "$D/\${x}.log"; done`, 'a\nb c\n'],
        [`set -e; if ! timeout 60 grep -q z ${logs}/a.log; then printf '%s\\n' none; fi`, 'none\n'],
        [`(echo "lines: $(cat ${logs}/{a.log,-n} | wc -l)")`, 'lines: 2\n'],
        [`args ${logs}/none* "${logs}/*"`, `${logs}/none*\0${logs}/*\0`],
      ] as const) {
        const { verdict, hint, action } = judge(grant, `worker ${command}`);
        assert.equal(verdict, 'allow', hint);
        const sent = await send(action.command);
        assert.deepEqual(
          [stdout(sent) ?? '', sent.output.stderr?.head ?? '', sent.exitCode].map(String),
          [output, '', exitCode].map(String),
          command,
        );
      }
    });

    it('gets every argument as it was approved', async () => {
      const arrives = async (words: string[]) =>
        assert.equal(stdout(await send(argsCommand(words))), words.map((each) => `${each}\0`).join(''));
      await arrives(awkward);
      await fc.assert(fc.asyncProperty(fc.array(word, { minLength: 1, maxLength: 2 }), arrives), runs(15));
    });

    it(shell === 'bsd-csh' ? 'fails at 64 KiB, which is too long for it' : 'may be 64 KiB long', async () => {
      const sent = await send(argsCommand(['é'.repeat(32_700), '!']));
      if (shell === 'bsd-csh') assertNotStarted(sent);
      else assert.ok(stdout(sent) === `${'é'.repeat(32_700)}\0!\0`);
    });

    it('leaves no shell with one program’s arguments, where pgrep -f would find it', async () => {
      assert.match(stdout(await send("parent 'nginx|haproxy'"))!, /^sshd/);
    });

    it('gets its input', async () => {
      assert.equal(stdout(await run('cat 2>&1', { stdin: Buffer.from('a\0b\n') })), 'a\0b\n');
    });

    it('is killed when it is cancelled, under timeout too', async () => {
      const cancel = new AbortController();
      const call = send(judge(['worker linger'], 'worker timeout 600 linger 2>&1 | head').action.command, {
        signal: cancel.signal,
      });
      const pid = await eventually(() => readFileSync(join(host.sshd.home, 'pid'), 'utf8').trim());
      cancel.abort();
      const { outcome, remote } = await call;
      assert.deepEqual([outcome, remote], ['cancelled', 'stopped']);
      await eventually(() =>
        assert.ok(!existsSync(`/proc/${pid}`) || readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ')),
      );
    });
  });
}

describe('a glob for an account whose startup file sets nullglob', () => {
  const { host, run } = withLoginShell('bash');

  it('still gives one word when it matches nothing', async () => {
    writeFileSync(join(host.sshd.home, '.bashrc'), 'shopt -s nullglob\n');
    assert.match(stdout(await run('shopt nullglob'))!, /\bon\b/);
    assert.equal(stdout(await run('args /none/*')), '/none/*\0');
    assert.equal(stdout(await run(': "$(:)"; args /none/*; : "$(:)"')), '/none/*\0');
    assert.equal(stdout(await run('printf %s "$(args /none/* | wc -c)"')), '8');
  });
});

describe('a command for an account whose shell is a restricted bash', () => {
  const { run } = withLoginShell('rbash', 'bash');

  it('runs, pipes and all, and stays restricted', async () => {
    assert.equal(stdout(await run("echo 'hi!' 2>&1 | head -1")), 'hi!\n');
    assert.equal(stdout(await run("args 'a|b'")), 'a|b\0');
    const sent = await run('/bin/echo hi 2>&1');
    assert.equal(sent.outcome, 'remote_error');
    assert.match(`${stdout(sent)}${sent.output.stderr?.head}`, /restricted/);
  });
});

describe('a command for an account whose shell is a restricted zsh', () => {
  const { run } = withLoginShell('rzsh', 'zsh');

  it('runs if it is one program, and otherwise fails with the next step', async () => {
    assert.equal(stdout(await run("args a 'b c'")), 'a\0b c\0');
    assertNotStarted(await run('args a | cat'));
  });
});

describe('a host that gives its commands to something other than a shell', () => {
  needsSshd();
  let f: Fixture;
  beforeEach(() => void (f = new Fixture()));
  afterEach(() => f.close());
  const forcing = async (command: string) =>
    f.add(f.keep(await startSshd({ config: [`ForceCommand ${command}`] })));

  it('gets one program with plain arguments just as it was approved', async () => {
    const target = await forcing('printenv SSH_ORIGINAL_COMMAND');
    for (const command of [
      'status',
      'sudo -n systemctl restart checkout@1.service',
      "journalctl --since '1 hour ago' --unit=api -g 'a.*b' 'é'",
    ])
      assert.equal(stdout(await f.send(target, command)), `${command}\n`);
  });

  it('fails any other command with the next step, even if the host exits with 0', async () => {
    const sent = await f.send(
      await forcing('echo "% Invalid input: $SSH_ORIGINAL_COMMAND"'),
      'show log | head',
    );
    assertNotStarted(sent);
    assert.match(stdout(sent)!, /^% Invalid input/);
  });

  it('gets no character of an argument that cmd or PowerShell would act on', async () => {
    const target = await forcing('printenv SSH_ORIGINAL_COMMAND');
    for (const character of '&|<>^%"\'$;\n\u2019')
      assert.doesNotMatch(
        stdout(await f.send(target, argsCommand([`before ${character}after`])))!,
        /before .after/s,
      );
  });

  it('runs any command if a forced command passes it on to a shell', async () => {
    const sent = await f.send(
      await forcing('echo welcome; sh -c "$SSH_ORIGINAL_COMMAND"'),
      "printf 'a\\036' | cat",
    );
    assert.deepEqual([sent.outcome, stdout(sent)], ['ok', 'welcome\na\x1e']);
  });
});

describe('a command that is too long once it is wrapped', () => {
  it('is refused unsent, with the next step', () => {
    const action = { channel: 'ssh', target: 'worker', command: `echo '${'!'.repeat(30_000)}'` };
    const refusal = ssh.refusal?.({ action, endpoint: { channel: 'ssh' } } as never, 0);
    assert.equal(refusal?.reason, 'invalid_request');
    assert.match(refusal.hint, /as stdin/);
  });
});

function assertNotStarted({ outcome, exitCode, error }: Sent) {
  assert.deepEqual([outcome, exitCode, error?.class], ['remote_error', undefined, 'no_posix_shell']);
  assert.match(error!.hint!, /curfew target shell worker none/);
}
