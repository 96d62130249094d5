import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { needs, needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { isRoot } from '../../support/sshd';
import { judge } from './fixtures';

const namespaces = '--mount --net --pid --fork --kill-child'.split(' ');

describe('shell habits with a real sudo', () => {
  needsProgram('sudo', 'apt-get install sudo');
  needs(
    'root, with mount namespaces',
    'run the tests as root',
    () => isRoot && spawnSync('unshare', [...namespaces, 'true']).status === 0,
  );
  const folder = scratch();

  before(() => {
    chmodSync(folder, 0o755);
    for (const name of ['a', 'b']) writeFileSync(join(folder, `${name}.log`), `${name}\n`, { mode: 0o600 });
    const sudoers = [
      'Defaults !fqdn',
      'nobody ALL=(root) NOPASSWD: /usr/bin/cat, /usr/bin/tail, /usr/bin/test',
      'nobody ALL=(root) /usr/bin/id',
    ];
    writeFileSync(join(folder, 'sudoers'), `${sudoers.join('\n')}\n`, { mode: 0o440 });
  });

  /** Runs what Curfew sends as nobody, under a sudoers that only this run sees. */
  function run(line: string) {
    const { verdict, hint, action } = judge([`worker @triage folder=${folder} sudo=yes`], `worker ${line}`);
    assert.equal(verdict, 'allow', hint);
    const script = `mount -t tmpfs none /run && mount --bind "$0/sudoers" /etc/sudoers &&
      setpriv --reuid=nobody --regid=65534 --clear-groups bash -c "$1"`;
    return spawnSync('unshare', [...namespaces, 'sh', '-c', script, folder, action.command], {
      cwd: '/',
      encoding: 'utf8',
      env: { PATH: '/usr/bin:/bin', LC_ALL: 'C' },
    });
  }

  it("read root's files through a cd, a glob and a loop", () => {
    assert.match(run(`cat ${folder}/a.log`).stderr, /Permission denied/);
    for (const line of [
      `cd ${folder} && sudo cat *.log`,
      `for f in ${folder}/*.log; do sudo test -r "$f" && timeout 60 sudo /usr/bin/cat "$f"; done`,
    ])
      assert.equal(run(line).stdout, 'a\nb\n', line);
  });

  it('fail where sudo would ask for a password', () => {
    assert.match(run('sudo id').stderr, /a password is required/);
  });

  it("end root's command when its timeout does", () => {
    // wc prints only once tail has closed the pipe.
    assert.equal(run(`timeout 2 sudo tail -n 0 -f ${folder}/a.log | wc -c`).stdout, '0\n');
  });
});
