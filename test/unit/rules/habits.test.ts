import assert from 'node:assert/strict';
import { decideByPolicy, underMatcher } from '../../../server/src/core/rules';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { catalog, judge, marked, parseCall, policyOf, rulesOf, worker } from './fixtures';

const triage = '@triage folder=/var/log,/etc/nginx sudo=yes';
const onWorker = (rules: string[]) => rules.map((rule) => rule.replace(/^\??/, '$&worker '));
const decided = (rules: string[], command: string, within = catalog) =>
  judge(onWorker(rules), `worker ${command}`, within);
const version1 = underMatcher(catalog, 1);

/** Each line, with what is sent if that differs. */
function sends(rules: string[], lines: (string | [string, string])[]) {
  for (const [command, sent = command] of lines.map((line) => [line].flat())) {
    it(`${rules.join(' + ')} runs ${JSON.stringify(command)}`, () => {
      const { verdict, hint, action } = decided(rules, command);
      assert.deepEqual([verdict, action?.command], ['allow', sent], hint);
    });
  }
}

/** Each line, with what its hint must say. */
function refuses(rules: string[], lines: [string, RegExp][]) {
  for (const [command, hint] of lines) {
    it(`${rules.join(' + ')} refuses ${JSON.stringify(command.slice(0, 100))}`, () => {
      const decision = decided(rules, command);
      assert.equal(decision.reason, 'out_of_scope');
      assert.match(decision.hint, hint);
    });
  }
}

describe('shell habits', () => {
  describe('around any covered command', () => {
    const lines: (string | [string, string])[] = [
      'deploy 2>/dev/null',
      'deploy >/dev/null 2>&1 </dev/null',
      'deploy 2>&1 >/dev/null | wc -l',
      ['deploy &>/dev/null', 'deploy >/dev/null 2>&1'],
      ['2>>"/dev/null" deploy 1>&2', 'deploy 2>/dev/null >&2'],
      'deploy || true',
      ['echo "== a =="; deploy || echo failed', "echo '== a =='; deploy || echo failed"],
      String.raw`printf '%-10s %s\n' a b; deploy`,
      ['# why\n\ndeploy \\\n  # and how\n', 'deploy'],
      ['set -euo pipefail\nexport LC_ALL=C\ndeploy', 'set -euo pipefail; export LC_ALL=C; deploy'],
      ['timeout 5 deploy', 'timeout --foreground 5 deploy'],
      ['timeout -k 1 -s INT 5s deploy', 'timeout --foreground -k 1 -s INT 5s deploy'],
      'time deploy',
      '! deploy',
      ['(deploy; sleep 1) | head', '( deploy; sleep 1 ) | head'],
      '{ echo a; deploy; } 2>&1 | tail',
      'if deploy; then echo a; elif deploy; then echo b; else exit 1; fi',
      ['for i in 1 2; do deploy; done', '{ deploy; deploy; }'],
      ['echo "now: $(deploy | wc -l)"', `echo 'now: '"$( deploy | wc -l )"`],
      ['deploy | grep [n]ginx', "deploy | grep '[n]ginx'"],
    ];
    sends(['deploy'], lines);

    it('gives a grant of matcher version 1 none of them', () => {
      const covered = lines
        .map((line) => [line].flat()[0])
        .filter((command) => decided(['deploy'], command, version1).verdict !== 'refuse');
      assert.deepEqual(covered, ['# why\n\ndeploy \\\n  # and how\n']);
    });

    refuses(
      ['deploy', 'psql'],
      [
        ['deploy >/tmp/out', /redirection.*comes back in the result/],
        ['deploy >/dev/null/../sda', /redirection/],
        ['deploy 3>/dev/null', /redirection/],
        ['deploy {PATH}>/dev/null', /redirection/],
        ['{ deploy; } >/tmp/out', /redirection/],
        ['psql </etc/shadow', /input from a file/],
        ['psql <<<x', /stdin/],
        ['echo "drop table a" | psql', /"echo".*its text is input/],
        ['{ echo "drop table a" >&2; } 2>&1 | grep . | psql', /its text is input/],
        ['echo "$(echo drop table a)" | psql', /its text is input/],
        ['echo hello', /only beside a command/],
        ['echo /root/*; deploy', /a pattern must lie in a granted folder/],
        ['echo "$(reboot)"; deploy', /"reboot"/],
        ['echo "`reboot`"; deploy', /"reboot"/],
        ['deploy "$(deploy)"', /inner command first/],
        ['printf -v PATH /tmp; deploy', /its format/],
        ['printf %n PATH; deploy', /its format/],
        ["printf %d 'a[$(reboot)]'; deploy", /its format/],
        ['printf "$(deploy)"', /"printf"/],
        ['set -k; deploy', /only -e, -u, -x/],
        ['export PATH=/tmp; deploy', /"export"/],
        ['PATH=/tmp; deploy; echo $PATH', /PATH= by itself/],
        ['RAILS_ENV=test; deploy', /just before it/],
        ['timeout 5 reboot', /"reboot"/],
        ['timeout -s HUP 5 deploy', /timeout SECONDS COMMAND/],
        ['timeout 5 -v deploy', /timeout SECONDS COMMAND/],
        ['sudo deploy', /no sudo/],
        ['/usr/bin/deploy', /deploy/],
        ['cd /tmp && deploy', /cd needs a rule of its own/],
        ['while deploy; do sleep 1; done', /compound command/],
        ['deploy &', /background/],
      ],
    );
  });

  describe('sudo', () => {
    sends(
      ['sudo -n systemctl restart api'],
      [
        ['sudo systemctl restart api 2>/dev/null', 'sudo -n systemctl restart api 2>/dev/null'],
        ['timeout 9 sudo systemctl restart api', 'timeout --foreground 9 sudo -n systemctl restart api'],
        ['sudo timeout 9 systemctl restart api', 'sudo -n timeout --foreground 9 systemctl restart api'],
      ],
    );
    sends(['sudo systemctl restart api'], ['sudo systemctl restart api', 'sudo -n systemctl restart api']);
    sends([triage], [['sudo /usr/bin/ss -ltn', 'sudo -n /usr/bin/ss -ltn']]);
    sends([triage], [['sudo timeout -s KILL 1 uptime', 'sudo -n timeout --foreground -s KILL 1 uptime']]);
    refuses(['sudo MODE=* deploy'], [['sudo timeout 5 MODE=a/b deploy', /timeout/]]);
    refuses(['@host-health'], [['sudo uptime', /sudo/]]);
    refuses(['@journal-read unit=api'], [['/usr/bin/journalctl -u db', /-u must be api/]]);
    refuses(
      [triage],
      [
        ['sudo -u postgres uptime', /sudo/],
        ...['-s KILL', '-s9', '--signal=SIGKILL', '-k 1', '--kill-after=1'].map((flag): [string, RegExp] => [
          `timeout ${flag} 1 sudo tail -f /var/log/a >/dev/null 2>&1`,
          /with no option/,
        ]),
        ['/tmp/bin/uptime', /uptime/],
        ["sudo sh -c 'uptime'", /send the commands themselves/],
      ],
    );
  });

  describe('rules that name a habit outright', () => {
    const rules = [
      'timeout 5 deploy',
      'cd /srv/app',
      'make',
      'cat notes',
      'echo **',
      'psql',
      'sudo -S id',
      'true',
    ];
    const lines = [
      'timeout 5 deploy',
      'cd /srv/app && make; cat notes',
      'echo a | psql',
      'sudo -S id',
      'true',
    ];
    sends(rules, lines);

    it('cover the same under matcher version 1', () => {
      assert.deepEqual(
        lines.map((line) => decided(rules, line, version1).action.command),
        lines,
      );
    });
  });

  describe('cd', () => {
    sends(
      [triage],
      [
        ['cd /var/log && tail -n 5 ./a b', 'cd /var/log && tail -n 5 /var/log/a /var/log/b'],
        ['cd /var/log; grep error syslog', 'cd /var/log; grep error /var/log/syslog'],
        ['cd /var/log; grep -e error syslog', 'cd /var/log; grep -e error /var/log/syslog'],
        ['cd /var/log/ && cd nginx && ls -l', 'cd /var/log/ && cd /var/log/nginx && ls -l /var/log/nginx'],
        ['cd /var/log || exit 1\ndu -sh *', 'cd /var/log || exit 1; du -sh /var/log/*'],
        ['cd /var/log && find -name a', 'cd /var/log && find /var/log -name a'],
        ['cd /var/log && sudo grep -r a .', 'cd /var/log && sudo -n grep -r a /var/log'],
        ['cd /var/log && uptime | grep up', 'cd /var/log && uptime | grep up'],
        ['[ -f /var/log/a ] && cat /var/log/a', 'test -f /var/log/a && cat /var/log/a'],
        ['cd /var/log && [[ -s a ]]', 'cd /var/log && test -s /var/log/a'],
      ],
    );
    refuses(
      [triage],
      [
        ['cd /root && ls', /"\/root" must be/],
        ['cd /root && uptime', /"\/root" must be in the folder=/],
        ['cd /var/log && cat ../../etc/shadow', /absolute path/],
        ['cd /var/log/.. && uptime', /one absolute path/],
        ['cd log && uptime', /one absolute path/],
        ['(cd /var/log); cat a', /absolute path/],
        ['cd /var/log | cat a', /absolute path/],
        ['cd /var/log || cat a', /absolute path/],
        ['cd /var/log || cd /etc/nginx; cat a', /absolute path/],
        ['if uptime; then cd /var/log; fi; cat a', /absolute path/],
        ["cd /var/log && find . -not -path './old/*'", /absolute path/],
        ['cd /var/log && docker compose down', /^No rule covers "docker"/],
        ['test -f /root/a && uptime', /folder=/],
        ["test -v 'a[$(reboot)]'", /one absolute path/],
      ],
    );
    refuses(
      ['@file-read folder=/var/log', 'bin/report', 'sudo cat notes', 'cat ../notes'],
      [
        ['cd /var/log && bin/report', /rule of its own/],
        ['true | cd /var/log; bin/report', /rule of its own/],
        ['cd /var/log && cat ../notes', /rule of its own/],
        ['cd /var/log && sudo cat notes', /sudo=yes/],
      ],
    );
  });

  describe('globs', () => {
    sends(
      [triage],
      [
        'grep -c a /var/log/*.log /etc/nginx/*/site?.[a-z]onf',
        ['ls "/var/log/a b"*\\*', "ls '/var/log/a b'*'*'"],
        ['cat /var/log/a{,.1}', 'cat /var/log/a /var/log/a.1'],
        [
          'for PATH in /var/log/*; do echo "# $PATH"; head $PATH; done',
          `{ for curfew_path1 in /var/log/*; do echo '# '"$curfew_path1"; head "$curfew_path1"; done; }`,
        ],
        ['kubectl get pods -o jsonpath={.items[*].kind}', "kubectl get pods -o 'jsonpath={.items[*].kind}'"],
      ],
    );
    sends(['gzip -t **'], ['gzip -t /srv/*.gz']);
    const misplaced = /where the program takes any number of files/;
    refuses(
      [triage, 'rm *', 'env **', 'sudo -n -u app **'],
      [
        ['cat *.log', /no absolute folder/],
        ['cat /var/lo*/a', /under \/var\/log/],
        ['cat /var/log*', /under \/var\/log/],
        ...['.*', '.?', '..*', '"."*', '.[a-z]', '[!a]*', '*/..'].map((glob): [string, RegExp] => [
          `cat /var/log/${glob}/shadow`,
          /could lead to \.\./,
        ]),
        ['cat /var/log/[.]*/shadow', /pattern beyond/],
        ['cat /var/log/[--0]*/shadow', /pattern beyond/],
        ['cat /var/log/**/a', /pattern beyond/],
        ['cat /var/log/{a,../shadow}', /under \/var\/log/],
        ['grep /etc/* /var/log/a', misplaced],
        ['grep /var/log/* /var/log/a', misplaced],
        ['grep -e /var/log/* /var/log/a', misplaced],
        ['uptime | grep /etc/*', misplaced],
        ['diff /var/log/a* /var/log/b', misplaced],
        ['cd /var/log && find . -name *.gz', misplaced],
        ['df /root/*', misplaced],
        ['rm /var/log/*', misplaced],
        ['env /sbin/reb*', misplaced],
        ['sudo -u app /sbin/reb*', misplaced],
        ['/sbin/reb*', /pattern for its program/],
        ['for f in /root/*; do echo "$f"; done; uptime', /folder=/],
        ['for f in /var/log/*; do cat "$f/../../a"; done', /could lead to/],
        ['for f in /var/log/*; do printf -v curfew_path1 /root/a; cat $f; done', /another name/],
      ],
    );
    refuses(
      ['sudo **', 'timeout 5 **', '@file-read folder=/sbin'],
      [
        'sudo /sbin/reb*',
        'timeout 5 /sbin/reb*',
        'timeout 5 sudo /sbin/reb*',
        'sudo A=1 /sbin/reb*',
        'for f in /sbin/reb*; do sudo $f; done',
      ].map((line) => [line, /^No rule covers/]),
    );
    refuses(['@triage folder=/'], [['cat /pro*/1/environ', misplaced]]);

    it('suggests a preset for the folder of a glob', () => {
      assert.deepEqual(decided([], 'sudo tail /srv/logs/*.log').missing, [
        { text: 'worker @file-read folder=/srv/logs sudo=yes', mode: 'allow' },
      ]);
    });
  });

  describe('variables and loops', () => {
    sends(
      [triage],
      [
        [
          'for x in a "b c"; do wc -l "/var/log/$x.log" /var/log/"${x}"; done | sort',
          "{ wc -l /var/log/a.log /var/log/a; wc -l '/var/log/b c.log' '/var/log/b c'; } | sort",
        ],
        ['NS=shop; K="kubectl -n $NS"\n$K get pods', 'kubectl -n shop get pods'],
        ['F=/var/log/*.gz; ls $F "$F"', "ls /var/log/*.gz '/var/log/*.gz'"],
        ['for n in {2..1}; do uptime | head -$n; done', '{ uptime | head -2; uptime | head -1; }'],
      ],
    );
    refuses(
      [triage],
      [
        ['for x in a ../../etc/shadow; do cat /var/log/$x; done', /under \/var\/log/],
        ['x="a /etc/shadow"; cat /var/log/$x', /"\/etc\/shadow"/],
        ['x=.; cat /var/log/$x*/shadow', /could lead to/],
        ['cat $HOME/a', /"\$HOME", whose value is not certain/],
        ['x=a; uptime && x=b; cat /var/log/$x', /not certain/],
        ['x=a; cat /var/log/${x:-b}', /not certain/],
        ['for x in a b; do uptime && break; done', /break or continue/],
        ['for a in {1..50}; do for b in {1..50}; do uptime; done; done', /over 100 commands/],
        [`cd /var/log/${'a'.repeat(30_000)} && cat ${'a '.repeat(15_000)}`, /over 128 KiB/],
        [`e=; for a in {1..50}; do uptime ${'$e '.repeat(20_000)}; done`, /over 128 KiB/],
        [`${'a=1 '.repeat(15_000)}; uptime`, /over 100 commands/],
        [`echo ${'{a,b}"$(echo '.repeat(50)}a${')"'.repeat(50)}; uptime`, /a substitution/],
        [`for a in {1..99}; do ${'{ '.repeat(20)}uptime${'; }'.repeat(20)}; done`, /over 20 deep/],
        ['x=a; cat /var/log/$x{1,2}', /variable in quotes/],
        [`uptime ${'{a,b}'.repeat(40)}`, /over 100 words/],
        [`a=1234; ${'a=$a$a; '.repeat(60)}echo $a`, /over 128 KiB/],
      ],
    );
  });

  describe('system files', () => {
    sends([triage], ['cat /sys/devices/system/node/node0/cpu0/online']);
    refuses(
      [triage],
      ['subsystem/devices/cpu1/online', 'firmware_node/subsystem/devices/a/physical_node/config'].map(
        (rest): [string, RegExp] => [`sudo cat /sys/devices/system/cpu/cpu0/${rest}`, /must be/],
      ),
    );
  });

  describe('paths in several folders', () => {
    const rules = ['@file-read folder=/a sudo=yes', '@file-read folder=/b'];
    sends(rules, ['grep -c x /a/1 /b/* /a/2']);
    refuses(rules, [
      ['cat /a/1 /b/1 /c/1', /"\/c\/1" must be/],
      ['sudo cat /a/1 /b/1', /sudo/],
    ]);

    it('asks if one of the folders does, and are not covered under matcher version 1', () => {
      assert.equal(decided([rules[0], `?${rules[1]}`], 'cat /a/1 /b/1').verdict, 'ask');
      assert.equal(decided(rules, 'cat /a/1 /b/1', version1).verdict, 'refuse');
    });
  });

  describe('what restricts a command', () => {
    const disguises = [
      'cat /var/log/secret/key 2>/dev/null || true',
      'timeout 5 sudo /bin/cat /var/log/secret/key',
      'cd /var/log/secret && cat key',
      'cd /var/log; cd secret; cat ./k*',
      'cat /var/log/*/key',
      'cat /var/log/s?cret/[j-l]ey /etc/nginx/a',
      'cat /var/log/{a,secret}/key',
      'for d in a secret; do cat /var/log/$d/key; done',
      'for d in /var/log/*; do cat "$d"/key; done',
      'F=/var/log/secret; if true; then (cat $F/key); fi',
      'echo "$(cat /var/log/secret/key)"',
    ];
    const others = ['cat /var/log/*.log', 'cd /var/log && cat app/k*', 'cat /etc/nginx/*/key'];
    const dropping = (rule: string, command: string, kept = [triage]) =>
      decideByPolicy(policyOf(onWorker(kept), onWorker([rule])), parseCall(`worker ${command}`, [worker]))
        .verdict;
    const file = 'cat /var/log/secret/key';
    const folder = '@file-read folder=/var/log/secret';
    const restrictions: [string, string, (command: string) => string][] = [
      [
        'a never mark',
        'refuse',
        (line) => decided([triage], line, marked(worker, { [file]: 'never' })).verdict,
      ],
      [
        'an always-ask mark',
        'ask',
        (line) => decided([triage], line, marked(worker, { [file]: 'always-ask' })).verdict,
      ],
      ['an ask rule', 'ask', (line) => decided([triage, `?${file}`], line).verdict],
      ['an ask preset', 'ask', (line) => decided([triage, `?${folder}`], line).verdict],
      ['a dropped rule', 'refuse', (line) => dropping(file, line)],
      ['a dropped preset', 'refuse', (line) => dropping(folder, line)],
    ];
    for (const [name, verdict, verdictOn] of restrictions) {
      it(`is seen through each habit by ${name}`, () => {
        for (const line of disguises) assert.equal(verdictOn(line), verdict, line);
        for (const line of others) assert.equal(verdictOn(line), 'allow', line);
      });
    }

    it('holds for a folder whichever program reads it, or reads down into it', () => {
      for (const line of [
        "awk '{print}' /var/log/secret/key",
        'zgrep a /var/log/secret/key.gz',
        'jq . /var/log//secret/key',
        'journalctl --directory=/var/log/secret',
        'journalctl -qD/var/log/secret',
        'find /var/log -name key',
        'tree /var/log',
        'cd /var/log && grep -r key',
        'ls /var/log/*',
      ])
        assert.deepEqual(
          [decided([triage], line).verdict, dropping(folder, line)],
          ['allow', 'refuse'],
          line,
        );
      assert.equal(dropping(folder, 'ls /var/log'), 'allow');
    });

    it("holds for a glob that takes all of a marked folder, or gives a marked option's path", () => {
      const verdictOn = (mark: string, line: string) =>
        decided([triage, 'rm **'], line, marked(worker, { [mark]: 'never' })).verdict;
      assert.deepEqual(
        [
          verdictOn('rm -rf /', 'rm -rf /*'),
          verdictOn('rm -rf /srv/db', 'rm -fr /srv/d?/*'),
          verdictOn('journalctl -D/var/log/a', 'for d in /var/log/*; do journalctl -D $d; done'),
          verdictOn('rm -rf /', 'rm -rf /tmp/*'),
          verdictOn('rm -rf /srv/db', 'rm -rf /srv/db/*.tmp'),
        ],
        ['refuse', 'refuse', 'refuse', 'allow', 'allow'],
      );
    });

    it('holds for the words that Curfew adds to what it sends', () => {
      for (const [mark, line] of [
        ['test **', '[ -f /var/log/a ]'],
        ['sudo -n **', 'timeout 5 sudo uptime'],
        ['timeout --foreground **', 'timeout 5 uptime'],
      ])
        assert.equal(decided([triage], line, marked(worker, { [mark]: 'never' })).reason, 'not_permitted');
    });

    it('follows a cd that a rule of its own covers', () => {
      const within = marked(worker, { 'rm /srv/db/data': 'never' });
      for (const line of [
        'cd /srv/db && rm data',
        'cd /srv/app; cd ../db; rm ./data',
        'cd /srv/db; cd /none; rm data',
        'true | cd /srv/db; rm data',
      ])
        assert.equal(decided(['cd **', 'rm **'], line, within).reason, 'not_permitted', line);
      assert.equal(
        decided(['cd /srv/db', 'rm data', '?rm /srv/db/data'], 'cd /srv/db && rm data').verdict,
        'ask',
      );
    });

    it('asks where a glob could give the arguments of an ask rule', () => {
      assert.equal(decided([triage, '?cat * *'], 'cat /var/log/*').verdict, 'ask');
    });

    it('keeps a line that expands from the catch-all beside a never mark', () => {
      const within = marked(worker, { reboot: 'never' });
      assert.equal(decided(['?**'], 'x=id; printf -v x re%s boot; $x', within).reason, 'not_permitted');
      assert.equal(
        decided(['?**'], 'cd /etc && cat shadow', marked(worker, { 'cat /etc/shadow': 'never' })).reason,
        'not_permitted',
      );
      assert.equal(decided(['?**'], 'deploy 2>/dev/null || true', within).verdict, 'ask');
    });
  });

  describe('roles of both matcher versions', () => {
    const roles = [
      ...rulesOf(onWorker(['uptime', 'id', '?free']), version1),
      ...rulesOf(onWorker(['free', 'nproc'])),
    ];
    const verdictOn = (command: string) =>
      decideByPolicy(
        { ...policyOf(onWorker([triage]), []), roles: { subject: 'a', rules: roles } },
        parseCall(`worker ${command}`, [worker]),
      ).verdict;

    it('give habits only to the commands of the newer one', () => {
      assert.deepEqual(
        ['uptime; nproc', 'nproc 2>/dev/null', 'uptime || true', 'timeout 5 id', 'free || true'].map(
          verdictOn,
        ),
        ['allow', 'allow', 'refuse', 'refuse', 'ask'],
      );
    });
  });

  it('suggests an ask rule, and no allow rule, for a file that may hold a secret', () => {
    const modeFor = (path: string) => decided([], `sudo cat ${path}`).missing[0].mode;
    for (const path of ['/proc/1/environ', '/proc/*/environ', '/var/../proc/1/mem', '/dev/sda', '/srv/.env'])
      assert.equal(modeFor(path), 'ask', path);
    for (const path of ['/srv/notes', '/srv/*.log', '/proc/1/status'])
      assert.equal(modeFor(path), 'allow', path);
  });

  it('logs the commands of a line, and not its habits', () => {
    const command = 'echo a; for u in api db; do timeout 5 sudo systemctl status $u || true; done';
    assert.deepEqual(parseSshCall({ target: 'worker', command }, [worker]).facts, {
      operation: 'systemctl status',
      submitted: command,
      identifiers: ['api', 'db'],
    });
  });

  it('does not repeat the message in the hint for invalid shell', () => {
    assert.throws(() => decided([], 'echo "a'), { message: /double quote/, hint: /^Check that each quote/ });
  });
});
