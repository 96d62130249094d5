import assert from 'node:assert/strict';
import { flagsOf } from '../../../server/src/channels/ssh/presets/reading';
import { builtInPresets, catalogOf, judge, readPreset, worker } from './fixtures';

const rule =
  '@triage folder=/var/log,/srv/shop url=http://localhost:8080/health,http://localhost:9090/api/* sudo=yes';
const ask = (line: string, action = rule) => judge([`worker ${action}`], `worker ${line}`);
const lines = (text: string) => text.trim().split(/\s*\n\s*/);

const families = {
  'the host': [
    `top -b -n 1 -o %MEM -w 200
    iostat -xz 1 3
    sar -n DEV -s 10:00:00 -f /var/log/sysstat/sa07
    pidstat -urd -p 42 1 5
    lsof -nP -iTCP -sTCP:LISTEN
    lsof -i :8080 -a -p 42
    lsof +D /var/lib/app +L1
    df -h --output=source,pcent /
    sysctl -a -r somaxconn
    sysctl net.ipv4
    sudo sysctl net.core net.ipv4.conf.all
    sysctl -n vm.swappiness net.core.somaxconn
    date -Iseconds -d '1 hour ago'
    last -x -20 reboot
    getent hosts db.internal
    mount -t ext4,xfs`,
    `sar -o /var/log/x 1 1
    sar -f /etc/shadow
    pidstat 1 -e reboot
    lsof -Db/tmp/cache
    fuser -k 8080/tcp
    prlimit --nofile=1 -p 1
    prlimit -n reboot
    sysctl vm.swappiness=1
    sysctl -p
    sysctl net.ipv4.tcp_fastopen_key
    sudo sysctl -a
    sudo sysctl net.ipv4
    sudo sysctl net.ipv6.conf.default
    dmesg -c
    dmesg -F /etc/shadow
    date -f /etc/shadow
    date -I 01010000
    last -f /etc/shadow
    getent shadow
    mount /mnt
    mount -a
    swapon -a
    ulimit -n 1`,
  ],
  ps: [
    `ps -eo pid,wchan:20,%cpu,cmd --sort=-%cpu
    ps -eLf
    ps -ef --forest
    ps -aux --sort -rss
    ps axo pid,user,args
    ps -fu postgres
    ps -o rss= -C nginx`,
    `ps eww 1
    ps -eo environ
    ps ax euser
    ps -u eve`,
  ],
  'the network': [
    `ss -tn state established '( dport = :443 )'
    netstat -tulpn
    ip -br -4 a
    ip -s link show dev eth0
    ip route get 10.0.0.1
    iptables -t nat -nvL PREROUTING
    dig +short +time=2 db.internal SRV
    dig -x 10.0.0.1
    nslookup -type=srv db.internal`,
    `ss -K dst 10.0.0.1
    ss -D /tmp/x
    nstat -az
    nstat -s
    ip link s eth0 down
    ip addr flush dev eth0
    ip -b /tmp/commands
    ip netns exec a sh
    ifconfig eth0 down
    ifconfig eth0 -a
    ethtool -s eth0
    route del default
    iptables -L -Z
    nft 'list ruleset; flush ruleset'
    nft list 'ruleset;' flush ruleset
    conntrack -L -z
    dig @10.0.0.1 a
    dig -f /etc/shadow
    dig +trace a
    dig -p 22 a
    host a 10.0.0.1
    host a -v
    nslookup a 10.0.0.1`,
  ],
  systemd: [
    `journalctl -b -1 -p err..alert -n
    journalctl -xeu 'shop*' --since '2026-01-01 10:00' _PID=42
    systemctl status
    systemctl --state=failed --type service
    systemctl show -P MainPID shop
    timedatectl
    coredumpctl info shop`,
    `journalctl -b --rotate
    journalctl -n --vacuum-size=1
    journalctl --cursor-file /var/log/x
    journalctl -D /root
    journalctl --file '/var/log/{..,a}/x.journal'
    systemctl -H other status
    systemctl --no-pager restart shop
    systemctl show-environment
    hostnamectl hostname other
    timedatectl set-ntp false
    resolvectl dns eth0 10.0.0.1
    coredumpctl dump shop
    chronyc makestep`,
  ],
  containers: [
    `docker inspect -f '{{.State.Status}}' shop
    docker logs --since 2026-01-01T10:00:00 shop
    docker compose -f /srv/shop/compose.yaml logs -f --tail 50 web
    docker-compose ps -a
    docker compose config --services
    crictl inspect -q -o json 3f2a
    crictl logs --tail=20 3f2a`,
    `docker -H tcp://other ps
    docker inspect ../secrets/db
    docker top shop axe
    docker compose -f /etc/shadow ps
    docker compose -f oci://other/x ps
    docker compose config
    docker compose down
    docker inspect -f '{{json .Config.Env}}' shop
    crictl inspect 3f2a
    crictl inspect 3f2a -q
    crictl info
    crictl -r tcp://other ps
    crictl exec 3f2a sh`,
  ],
  kubectl: [
    `kubectl top nodes --sort-by=memory
    kubectl top pods -A --containers
    kubectl get --raw /api/v1/nodes/node-1/proxy/stats/summary
    helm history shop -n shop
    kubectl wait --for=condition=Ready pod -l app=shop --timeout=30s`,
    `kubectl describe secret db
    kubectl get pods, secrets
    kubectl get sealedsecrets
    kubectl get pods -o go-template-file=/etc/shadow
    kubectl get pods -o jsonpath-file --template /etc/shadow
    kubectl get pods --server https://other
    kubectl get pods --kubeconfig /var/log/x
    kubectl get pods --as admin
    kubectl get pods -v 9
    kubectl get --raw /api/v1/nodes/a/proxy/pods
    kubectl get --raw /api/v1/nodes/a:22/proxy/metrics
    kubectl get --raw /apis/metrics.k8s.io/../../api/v1/secrets
    kubectl get pods --context other
    helm get values shop
    kubectl cluster-info dump
    kubectl config view
    kubectl auth reconcile
    kubectl rollout restart deploy/shop`,
  ],
  curl: [
    `curl -sS localhost:8080/health
    curl -s 'http://localhost:9090/api/v1/query?query=sum(up)'`,
    `curl localhost:8080/healthz
    curl localhost:8080@other/health
    curl localhost:9090/api/%2e%2e/-/quit
    curl 'localhost:9090/api/[1-9]'
    curl 'localhost:8080/health?_method=DELETE'
    curl -G --data-urlencode _method=DELETE localhost:8080/health
    curl -G --data-urlencode a@/etc/shadow localhost:8080/health
    curl -w @/etc/shadow localhost:8080/health
    curl -w '%output{/tmp/x}a' localhost:8080/health
    curl -H @/etc/shadow localhost:8080/health
    curl -H 'Host: admin' localhost:8080/health
    curl -H 'X-HTTP-Method-Override: DELETE' localhost:8080/health
    curl -K /var/log/x localhost:8080/health
    curl -o /var/log/x localhost:8080/health
    curl -O localhost:8080/health
    curl -x other:3128 localhost:8080/health
    curl --unix-socket /run/docker.sock localhost:8080/health`,
  ],
  find: [
    `find /var/log /srv/shop -xdev -newermt '1 hour ago' -newer /var/log/a
    find /var/log -type f -exec du -h {} +`,
    `find /etc -name a
    find -name a
    find -L /var/log
    find /var/log -delete
    find /var/log -fprint /var/log/x
    find /var/log -files0-from /var/log/x
    find /var/log -exec rm {} +
    find /var/log -execdir ls -l {} +
    find /var/log -exec grep a /etc/shadow {} +
    find /var/log -exec grep -f/etc/shadow {} +
    find /var/log -exec grep -l ';' {} +
    find /var/log -exec ls -l {} + -delete`,
  ],
  software: [
    `command -v jq
    dpkg -l 'nginx*'
    rpm -qa --last
    git -C /srv/shop branch --show-current
    gzip -dc /var/log/a.gz
    java -version`,
    `command reboot -v
    command reboot
    dpkg -i /var/log/x.deb
    rpm -q '%(reboot)'
    rpm -i x.rpm -q
    git -C /srv/shop log '--format=%h %G?'
    git -C /srv/shop branch other
    gzip -d /var/log/a.gz
    gunzip /var/log/a.gz
    python3 -v
    fdisk /dev/sda
    zpool status -c reboot
    node --version x.js
    nginx -s stop`,
  ],
};

describe("@triage's programs", () => {
  for (const [family, [reads, others]] of Object.entries(families)) {
    it(`runs the reads of ${family}`, () => {
      assert.deepEqual(
        lines(reads).filter((line) => ask(line).verdict !== 'allow'),
        [],
      );
    });
    it(`refuses what does more than read ${family}`, () => {
      assert.deepEqual(
        lines(others).filter((line) => ask(line).verdict !== 'refuse'),
        [],
      );
    });
  }
});

describe("@triage's settings", () => {
  it('takes true and false for sudo', () => {
    const verdicts = ['true', 'false'].map((value) => ask('sudo id', `@triage sudo=${value}`).verdict);
    assert.deepEqual(verdicts, ['allow', 'refuse']);
  });
});

describe('@triage beside the other built-in presets', () => {
  /** Each flag after its program and verb, such as `docker logs --tail`. */
  const flagsIn = (...names: string[]) =>
    builtInPresets
      .filter(({ name }) => names.includes(name))
      .flatMap(({ commands = [] }) => commands)
      .flatMap((command) =>
        (command.verbs ?? [{ names: [''] }]).flatMap((verb) =>
          verb.names.flatMap((name) =>
            ['', ...flagsOf(command).keys(), ...flagsOf(verb).keys()].map(
              (flag) => `${command.program} ${name} ${flag}`,
            ),
          ),
        ),
      );

  it('lists every program, verb and flag of theirs that the real program has', () => {
    const own = new Set(flagsIn('triage'));
    const theirs = flagsIn('kubectl-read', 'journal-read', 'systemd-read', 'docker-read', 'host-health');
    const unreal = /^docker image.* (-s|--size|-n|--last)$|^kubectl rollout history (-w|--watch|--timeout)/;
    assert.deepEqual(
      theirs.filter((flag) => !own.has(flag) && !unreal.test(flag)),
      [],
    );
  });
});

describe("an approver's own preset", () => {
  const presetOf = (command: object, more = {}) =>
    readPreset(
      JSON.stringify({ name: 'own', summary: 'Own', commands: [{ program: 'tool', ...command }], ...more }),
    );

  for (const [command, runs, refused] of [
    [
      { optional: { '-b': '<number>' }, flags: ['-q'] },
      ['-b', '-b -1', '-b2', '-b -q'],
      ['-bq', '-b x', '-b --rm'],
    ],
    [{ style: 'words', flags: ['-all', '-q', '-v'] }, ['-all -q'], ['-qv', '-al', '--']],
    [{ style: 'posix', flags: ['-q'], operands: { each: '<text>' } }, ['-q a b'], ['a -q']],
    [{ phrases: [['--arg', '<name>', '<text>']] }, ['--arg a -x --arg b c'], ['--arg a', '--arg -x a']],
  ] as const) {
    it(`reads ${JSON.stringify(command)}`, () => {
      const within = catalogOf([worker], [presetOf(command)]);
      const isAllowed = (rest: string) =>
        judge(['worker @own'], `worker tool ${rest}`, within).verdict === 'allow';
      assert.deepEqual([...runs, ...refused].filter(isAllowed), runs);
    });
  }

  it('cannot name a parameter in a phrase, where it would not be checked', () => {
    const parameters = { unit: { kind: 'name', words: 'for $' } };
    assert.throws(() => presetOf({ phrases: [['-u', '$unit']] }, { parameters }), /A phrase cannot name/);
  });
});

describe("a preset's objection names the real obstacle", () => {
  for (const [action, line, hint] of [
    ['@kubectl-read namespace=shop', 'kubectl get nodes', /"nodes" must be pods, /],
    [
      '@kubectl-read namespace=shop',
      'kubectl -n other delete pod a',
      /the verb "delete" is not one of get, /,
    ],
    ['@kubectl-read namespace=shop', 'kubectl get pods', /--namespace is required, and must be shop/],
    ['@systemd-read sudo=yes', 'sudo systemctl stop shop', /the verb "stop" is not one of status, /],
    ['@systemd-read', 'sudo -n systemctl status shop', /sudo needs sudo=yes in the rule/],
    [rule, 'kubectl get secrets -A', /"secrets" must be a listed kind .* never secrets/],
    [rule, 'kubectl rollout undo deploy/a', /"rollout undo" is not one of rollout status, rollout history\./],
    [rule, 'docker compose down', /"compose down" is not one of compose ps, /],
    [rule, 'find /var/log -delete', /"-delete" is not a permitted flag/],
    [rule, 'curl -sL localhost:8080/health', /"-L" is not a permitted flag/],
    [rule, 'jq env /var/log/a.json', /"env" must be /],
    [rule, 'psql -c x', /it may only have --version, -V/],
    [rule, 'ps -eo environ', /-o must be columns such as/],
    [rule, 'sudo sysctl -a', /only without sudo/],
    [rule, 'crictl inspect 3f2a', /-q is required/],
    [rule, 'docker inspect -f {{.Config.Env}} a', /does not name Env/],
    ['@triage folder=/etc', 'cat /etc/ssh/ssh_host_rsa_key', /may hold a secret/],
    ['@triage', 'find /var/log', /"\/var\/log" needs folder= in the rule/],
    ['@triage', 'curl localhost/health', /needs url= in the rule/],
  ] as const) {
    it(`${line}, under ${action.split(' ')[0]}`, () => assert.match(ask(line, action).hint, hint));
  }
});
