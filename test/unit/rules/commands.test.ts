import assert from 'node:assert/strict';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { catalogOf, judge, parseCall, sshTarget, worker } from './fixtures';

function table(rule: string, runs: string[], refused: string[]) {
  describe(rule, () => {
    for (const command of runs) {
      it(`runs ${JSON.stringify(command)}`, () => {
        const decision = judge([`worker ${rule}`], `worker ${command}`);
        assert.equal(decision.verdict, 'allow', decision.hint);
      });
    }
    for (const command of refused) {
      it(`refuses ${JSON.stringify(command)}`, () => {
        assert.equal(judge([`worker ${rule}`], `worker ${command}`).reason, 'out_of_scope');
      });
    }
  });
}

describe('rules for commands', () => {
  const journal = "journalctl -u api --since '20 min ago' --no-pager";
  table(
    '@journal-read unit=api max-since=1h',
    [
      journal,
      'journalctl --since=-1h --unit=api.service -n50',
      'journalctl -xeu api -S "1 hour ago" -p err -o short-iso',
      'journalctl -u api --since -30m --until "5 min ago"',
    ],
    [
      ...['&&', '||', ';', '\n', '|', '&'].map((joint) => `${journal} ${joint} systemctl stop api`),
      ...['$(systemctl stop api)', '"`systemctl stop api`"', '<(id)', '$HOME', "$'x'"].map(
        (word) => `${journal} -g ${word}`,
      ),
      ...[
        '--vacuum-time=1s',
        '--rotate',
        '-u billing',
        '-ubilling',
        '--uni billing',
        '-D /x',
        '+ _UID=0',
      ].map((more) => `${journal} ${more}`),
      ...['yesterday', '"61 min ago"', '-1M', '-1y', '2020-01-01', '@0', '"1h 1s ago"', '""'].map(
        (since) => `journalctl -u api --since ${since}`,
      ),
      `${journal} --since yesterday`,
      'journalctl -u api',
      'journalctl --since -5m',
      "journalctl -u 'api*' --since -5m",
      'journalctl -g -u api --since -5m',
      `sudo -n ${journal}`,
    ],
  );

  table(
    '@kubectl-read namespace=checkout',
    [
      'kubectl -n checkout logs p',
      'kubectl logs p --namespace=checkout',
      'kubectl -n=checkout logs deploy/api -c app --tail=100 --previous=true',
      'kubectl -ncheckout get pods,svc -owide',
      "kubectl -n checkout get pod p -o 'jsonpath={.items[*].metadata.name}'",
      'kubectl -n checkout rollout status deployment/api',
      'kubectl -n checkout top pods --containers',
      'kubectl -n checkout logs p 2>&1 | grep -E "(ERROR|FATAL)" | tail -50',
    ],
    [
      ...['', '-A', '-nkube-system', '-n checkout -n billing', '-n checkout --all-namespaces'].map(
        (flags) => `kubectl get pods ${flags}`,
      ),
      'kubectl get pods -l -n checkout',
      'kubectl get pods -- -n checkout',
      ...[
        'get secret',
        'get Secrets',
        'get pods,secrets',
        'get pod/p secret/s',
        'get pod/p,secret/s',
        'describe secret s',
        'get nodes',
        'get --raw /api/v1/secrets',
        'get pods -o go-template-file=/etc/passwd',
        'get pods --context other',
        'delete pod p',
        '-p logs delete p',
        'exec p -- sh',
        'rollout restart deployment/api',
        "'rollout status' deployment/api",
        'logs p --kubeconfig x',
        'logs p --as admin',
        'logs p | sh',
        'logs p > /tmp/out',
        'logs p 2>/tmp/errors',
        'logs p <<< x',
      ].map((rest) => `kubectl -n checkout ${rest}`),
    ],
  );

  table(
    '@kubectl-read namespace=a,team-* context=eu max-since=1h sudo=yes',
    ['sudo -n kubectl --context eu -n a logs p --since=1h', 'kubectl --context=eu -n team-x get pods'],
    [
      'kubectl -n a get pods',
      'kubectl --context eu -n ab get pods',
      'kubectl --context eu -n a logs p',
      'kubectl --context eu -n a logs p --since=0s',
      'sudo -n -u root kubectl --context eu -n a get pods',
    ],
  );

  table(
    'uptime',
    [
      'LC_ALL=C uptime',
      'TZ=Europe/Oslo "up"\'time\' # now',
      'uptime; uptime |& wc -l',
      'uptime | grep -e a -e -b | sort -rn -k2 | uniq -c | cut -d" " -f1 | head -n 3',
    ],
    [
      ...['PATH=/tmp', 'LD_PRELOAD=x', 'LC_ALL=/tmp/x', 'TZ=/etc/shadow', 'PAGER=sh', 'sudo', 'env'].map(
        (start) => `${start} uptime`,
      ),
      ...[
        'grep x /etc/passwd',
        'grep -e x /etc/passwd',
        'grep /etc/passwd -e x',
        'grep -f /etc/passwd',
        'grep -r x',
        'sort -o /tmp/x',
        'sort --compress-program=sh',
        'uniq - /tmp/x',
        'head -- /etc/passwd',
        'wc --files0-from=-',
        'sudo -n grep x',
        'PATH=/tmp grep x',
        'tee x',
      ].map((filter) => `uptime | ${filter}`),
      ...['uptime; grep x', 'uptime -p', '/tmp/uptime', 'uptime &', 'A=1; uptime', 'uptime\r'],
    ],
  );

  table(
    'systemctl status *',
    ['systemctl status api', 'systemctl  \'status\' "a b"'],
    ['', '--all', '-Hhost', 'a b', '*', 'a*', '{a,b}', '~', '../x', "''"].map(
      (rest) => `systemctl status ${rest}`,
    ),
  );
  table('ls **', ['ls', 'ls -la /tmp'], ['ls *', 'ls $(id)', 'lsof']);
  table("echo '*' \\*\\*", ["echo '*' '**'"], ['echo a b', "echo '*' a"]);
  table(
    'RAILS_ENV=production bin/report',
    ['LANG=C RAILS_ENV=production bin/report'],
    ['bin/report', 'RAILS_ENV=test bin/report'],
  );

  table(
    '@file-read folder=/var/log/app/',
    ['ls -la /var/log/app', 'tail -100 /var/log/app/a.log', 'grep -rn /etc/passwd /var/log/app'],
    [
      ...['/var/log/app/../auth.log', '/var/log/apple', 'a.log', '', '/var/log/app/a /etc/passwd'].map(
        (rest) => `cat ${rest}`,
      ),
      'grep /etc/passwd -e x /var/log/app/a',
      'grep -R x /var/log/app',
    ],
  );
  table(
    '@systemd-read unit=api',
    ['systemctl status api.service --no-pager -l', 'systemctl --failed', 'systemctl show -p MainPID api'],
    [
      'systemctl restart api',
      'systemctl status billing',
      'systemctl -H x status api',
      'systemctl --failed reboot',
      'systemctl -p status restart api',
    ],
  );
  table(
    '@docker-read container=api max-since=2h',
    ['docker ps -a', 'docker logs --since 30m --tail 50 api', 'docker container inspect api'],
    [
      'docker logs api',
      'docker inspect db',
      'docker -H x ps',
      'docker container rm api',
      'docker top api e',
      'docker exec api sh',
    ],
  );
  table(
    '@host-health',
    ['df -h /var', 'ps aux --sort=-%mem | head', 'top -bn1', 'ss -tlnp', 'cat /proc/loadavg', 'date -u +%s'],
    [
      'date -s now',
      'date 0101',
      'hostname x',
      'dmesg -C',
      'ss -K',
      'ps auxe',
      'ps -ef -o pid',
      'cat /proc/1/environ',
      'top',
    ],
  );

  it('sends the parsed words, quoted afresh', () => {
    const { action } = judge(
      ['worker ls **'],
      'worker ls "a b"   \\$x 2>&1 | grep -E "(ERROR|FATAL)" # note',
    );
    assert.equal(action.command, "ls 'a b' '$x' 2>&1 | grep -E '(ERROR|FATAL)'");
  });

  for (const [command, message] of [
    ["echo 'a", /single quote/],
    ['echo "a', /double quote/],
    ['uptime |', /not valid shell/],
    [' # nothing', /empty/],
    ['echo a\0b', /NUL/],
  ] as const) {
    it(`calls ${JSON.stringify(command)} invalid, and says why`, () => {
      assert.throws(() => parseSshCall({ target: 'worker', command }, [worker]), {
        reason: 'invalid_request',
        message,
      });
    });
  }

  it('refuses a command or stdin past its limit, and a target outside the grant', () => {
    const call = (more) => () => parseSshCall({ target: 'worker', command: 'cat', ...more }, [worker]);
    assert.throws(call({ command: 'é'.repeat(32 * 1024 + 1) }), { reason: 'too_large' });
    assert.throws(call({ stdin: Buffer.alloc(8 * 1024 * 1024 + 1) }), { reason: 'too_large' });
    assert.throws(call({ target: 'db' }), { reason: 'out_of_scope' });
  });

  it('does not parse a command with thousands of substitutions, and leaves it to the catch-all', () => {
    const command = `worker ${'$('.repeat(30_000)}`;
    assert.match(judge([], command).hint, /this many substitutions/);
    assert.equal(judge(['?worker **'], command).verdict, 'ask');
  });

  it('never classes SQL as a read from its text', () => {
    for (const sql of ['WITH d AS (DELETE FROM t RETURNING 1) SELECT 1', 'SELECT 1']) {
      const decision = judge(['worker psql **'], `worker psql -c "${sql}"`);
      assert.equal(decision.class, 'unclassed');
      assert.match(decision.warnings[0], /outside the read presets/);
    }
  });

  it('flags nothing off production, and classes a plain rule inside the read presets as a read', () => {
    const staging = catalogOf([sshTarget('worker', { production: false })]);
    assert.deepEqual(judge(['worker reboot'], 'worker reboot', staging).warnings, []);
    assert.equal(judge(['worker systemctl status api'], 'worker systemctl status api').class, 'read');
  });

  it('asks for the whole if one part asks, and where allow and ask both match', () => {
    assert.equal(judge(['worker uptime', '?worker id'], 'worker uptime && id').verdict, 'ask');
    assert.equal(judge(['worker ls **', '?worker ls /root'], 'worker ls /root').verdict, 'ask');
    assert.equal(judge(['worker uptime', '?worker grep **'], 'worker uptime | grep x').verdict, 'ask');
  });

  it('leaves to the catch-all only what no other rule covers, byte for byte', () => {
    const rules = ['worker uptime', '?worker **'];
    assert.equal(judge(rules, 'worker uptime').verdict, 'allow');
    for (const command of ['for f in /tmp/*; do  echo "$f"; done\n', 'uptime  &&  "id"']) {
      const { verdict, action } = judge(rules, `worker ${command}`);
      assert.deepEqual([verdict, action.command], ['ask', command]);
    }
  });

  it('gives stdin only to commands whose rule has the option', () => {
    const stdin = Buffer.from('select 1');
    const call = (command) => parseSshCall({ target: 'worker', command, stdin }, [worker]);
    assert.equal(judge(['worker [stdin] psql'], call('psql | wc -l')).action.stdin, stdin);
    assert.deepEqual(judge(['worker psql'], call('psql')).missing, [
      { text: 'worker [stdin] psql', mode: 'ask' },
    ]);
    assert.equal(judge(['worker [stdin] id', 'worker psql'], call('id; psql')).verdict, 'refuse');
    assert.equal(judge(['?worker **'], call('psql')).verdict, 'refuse');
    assert.equal(judge(['?worker [stdin] **'], call('psql')).verdict, 'ask');
  });

  it('cancels at the end of the grant, unless it is an approved write or every rule says finish', () => {
    const rules = [
      'worker [finish] backup',
      '?worker deploy',
      '?worker [cancel] drain',
      '?worker id',
      'worker sync',
    ];
    const commands = ['backup | tail', 'backup; sync', 'sync', 'id', 'deploy && id', 'deploy; drain'];
    assert.deepEqual(
      commands.map((command) => judge(rules, `worker ${command}`).onEnd),
      ['finish', 'cancel', 'cancel', 'cancel', 'finish', 'cancel'],
    );
  });

  it('names the one approver, and refuses a list that would need two', () => {
    const rules = ['?worker [by=commander] deploy', 'worker uptime', '?worker [by=dba] migrate'];
    assert.equal(judge(rules, 'worker uptime; deploy').by, 'commander');
    assert.match(judge(rules, 'worker deploy; migrate').hint, /two approvers/);
  });

  it('refuses with the nearest rule, its objection, and rules that would cover the rest', () => {
    const rules = ['worker uptime', 'worker @journal-read unit=api'];
    const command = 'worker journalctl -u billing | tail && systemctl restart "a b"';
    const { nearest, hint, missing } = judge(rules, command);
    assert.equal(nearest, 'worker @journal-read unit=api');
    assert.match(hint, /-u must be api/);
    assert.deepEqual(missing, [
      { text: 'worker journalctl -u billing', mode: 'allow' },
      { text: "worker systemctl restart 'a b'", mode: 'ask' },
    ]);
  });

  it('logs program and verb, and keeps arguments apart as identifiers', () => {
    const facts = (command) => parseSshCall({ target: 'worker', command }, [worker]).facts;
    const command = 'sudo -n kubectl -n checkout logs pod-7 --container=app | grep card';
    assert.deepEqual(facts(command), {
      operation: 'kubectl logs',
      submitted: command,
      identifiers: ['checkout', 'pod-7', 'app'],
    });
    assert.equal(facts('/opt/acme/refund customer-42; echo status').operation, 'refund');
    assert.equal(facts('echo $(id)').operation, 'shell');
    assert.deepEqual(facts('tool --password hunter2 order-1').identifiers, ['order-1']);
  });
});

describe('a call in which its channel finds nothing that needs a rule', () => {
  it('is refused, with or without rules', () => {
    const call = parseCall('worker ls | head', [worker]);
    for (const parts of [[], call.parts.slice(1)])
      for (const rules of [[], ['worker ls']])
        assert.equal(judge(rules, { ...call, parts }).verdict, 'refuse');
  });
});
