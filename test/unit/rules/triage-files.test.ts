import assert from 'node:assert/strict';
import { judge, rulesOf } from './fixtures';

const granted = 'worker @triage folder=/var/log,/srv/app sudo=yes';
const outcome = (command: string, rule = granted) => judge([rule], `worker ${command}`);

function expect(verdict: string, commands: string[], rule?: string) {
  for (const command of commands) assert.equal(outcome(command, rule).verdict, verdict, command);
}

describe("@triage's text tools and file readers", () => {
  it('read pipes, the granted folders and the listed system files', () => {
    expect('allow', [
      `awk -F: -v n=5 '$2 > n {print $1}' /var/log/a /srv/app/b`,
      `sed -n -e 1p -e '$p' /var/log/a`,
      `jq -r --arg level error 'select(.level == $level) | .msg' /var/log/a.json`,
      "zgrep -c -e 502 /var/log/a.gz | tr -d ' ' | column -t",
      'rg -n -g "*.js" pool /srv/app',
      'diff -u /var/log/a /srv/app/b; diff -rq /srv/app/v1 /srv/app/v2',
      'openssl x509 -in /srv/app/tls.crt -noout -dates',
      'cat /proc/meminfo /proc/12/status /proc/net/sockstat /proc/sys/fs/file-nr /etc/resolv.conf',
      'cd /srv/app && git log -5 --oneline --format=%h && git rev-parse --short HEAD',
      'for n in $(seq 1 3); do wc -l /var/log/app.$n; done',
    ]);
    assert.equal(outcome('wc -l /var/log/a $(seq 3 2)').verdict, 'refuse');
  });

  it('write no file, run no program, and read nothing else', () => {
    expect('refuse', [
      'awk -f /var/log/script',
      "awk '{print}' -F /etc/passwd",
      "gawk -i inplace '{print}' /var/log/a",
      'sed -i d /var/log/a',
      'sed -n p -e /etc/passwd',
      'jq -f /var/log/filter',
      'jq --rawfile x /etc/passwd -n .',
      'jq . /etc/docker/daemon.json',
      'sort -o /var/log/a /var/log/a',
      'uniq /var/log/a /var/log/b',
      'grep -r key',
      'grep -R key /var/log',
      'grep -f /etc/passwd /var/log/a',
      'rg --pre reboot x /var/log',
      'diff -r /srv/app/v1 /srv/app/v2',
      'openssl x509 -in /srv/app/tls.crt -out /srv/app/a',
      'git -C /srv/app log -p',
      'git -C /srv/app log --pretty --output=/srv/app/a',
      'git -C /srv/app -c core.pager=reboot log',
      'git -C /srv/app show HEAD:../secret',
    ]);
  });

  it("never reach a process's memory or environment, whatever the folder", () => {
    const paths = [
      'environ',
      'mem',
      'root/etc/passwd',
      'cwd/a',
      'fd/3',
      'task/1/environ',
      'status/../environ',
    ];
    const commands = [
      ...paths.flatMap((path) => [`cat /proc/1/${path}`, `cat //proc/self/${path}`]),
      ...['grep -r x /', 'cat /p*/1/environ', 'cat /dev/fd/3', 'cat /proc/sys/net/ipv4/tcp_fastopen_key'],
      "gawk '{print}' /inet/tcp/0/example.com/80",
    ];
    for (const folder of ['/var/log', '/', '*'])
      expect('refuse', commands, `worker @triage folder=${folder}`);
    assert.throws(() => rulesOf(['worker @triage folder=/var/log,/proc/1']), /cannot be in \/proc/);
  });

  it('refuse a file that is named like a secret, and say so', () => {
    for (const name of ['.env', '.env.production', 'ssl/site.key', 'privkey.pem', '.ssh/config', '*.key'])
      assert.match(
        outcome(`sudo cat /srv/app/${name}`).hint,
        /may hold a secret, so the preset leaves it out/,
        name,
      );
    expect('allow', ['cat /srv/app/environment.md /srv/app/keys.js /srv/app/fullchain.pem']);
  });
});
