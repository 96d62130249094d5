import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type Kube, needsKube, needsKubectl, plantedSecret, shopPods, startKube } from '../support/kube';
import { type McpAgent, startMcp } from '../support/mcp-client';
import { findProgram, needsProgram } from '../support/programs';
import { needsPrometheus, type Prometheus, startPrometheus } from '../support/prometheus';
import { scratch } from '../support/scratch';
import { needsSshd, type Sshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';

const errors = (count: number) => `checkout_errors{pod="${shopPods[0]}",code="502"} ${count}`;

/** Every fortieth request has failed. */
const accessLog = (count: number) =>
  Array.from({ length: count }, (_, n) => {
    const [path, status] = n % 40 === 0 ? ['/pay', 502] : [`/cart/${n}`, 200];
    return `10.0.0.${n % 7} - - [11/Mar/2026:14:02:07 +0000] "POST ${path} HTTP/1.1" ${status} 512\n`;
  }).join('');

describe('an incident on a real sshd, kube-apiserver and Prometheus', () => {
  needsSshd();
  needsKube();
  needsKubectl();
  needsPrometheus();
  for (const program of ['jq', 'curl', 'gawk']) needsProgram(program, `apt-get install ${program}`);
  needsProgram('ps', 'apt-get install procps');
  let store: Store, agent: McpAgent, box: Sshd, kube: Kube, prometheus: Prometheus, health: HttpsServer;
  const stopLater = stopAfterSuite();
  const [bin, logs, settings] = [scratch(), scratch(), scratch()];

  before(async function () {
    this.timeout(300_000);
    stopLater((kube = await startKube()));
    stopLater((prometheus = await startPrometheus(errors(412))));
    stopLater((box = await startSshd({ path: bin })));
    stopLater(
      (health = await startHttpsServer((_, out) => out.end('{"state":"degraded"}'), { plain: true })),
    );
    stopLater((store = await startStore()));

    symlinkSync(findProgram('kubectl')!, join(bin, 'kubectl'));
    mkdirSync(join(box.home, '.kube'));
    copyFileSync(kube.kubeconfig, join(box.home, '.kube', 'config'));
    mkdirSync(join(logs, 'nginx'));
    writeFileSync(join(logs, 'nginx', 'access.log'), accessLog(20_000));
    writeFileSync(join(logs, 'nginx', 'access.log.1.gz'), gzipSync(accessLog(400)));
    writeFileSync(
      join(logs, 'nginx', 'error.log'),
      '14:01 ok\n14:02 upstream timed out\n14:03 no live upstreams\n',
    );
    writeFileSync(join(settings, 'nginx.conf'), '# upstream\nproxy_read_timeout 5s;\n');
    kube.logs.set(shopPods[0], 'INFO warming 512 MB of cache\nFATAL out of memory\n');

    const login = ['--host-key', box.hostKey, '--auth', 'ssh-key', '--secret-file', box.clientKeyFile];
    await store.json(['target', 'add', 'box', box.url, ...login]);
    const bearer = ['--auth', 'bearer', '--secret-stdin'];
    await store.json(['target', 'add', 'k8s', kube.url, '--ca-file', kube.caFile, ...bearer], {
      input: kube.token,
    });
    await store.json(['target', 'add', 'prom', prometheus.url, ...bearer], {
      input: 'made-up-prometheus-token',
    });
    agent = await startMcp(store.env);
    stopLater({ stop: agent.close });
  });

  /** Calls a tool, while the person approves the one request that it puts before them. */
  async function attended(tool: string, input: Record<string, unknown>) {
    const asked = await agent.call(tool, { ...input, no_wait: true });
    const { requests } = await store.admin.request('request/list', {});
    assert.equal(requests.length, 1, asked.text);
    await store.admin.approve(requests[0]);
    return agent.call('wait', { id: requests[0].id });
  }

  /** With `no_wait`, a call that prompts comes back as pending and fails here. */
  async function unattended(tool: string, input: Record<string, unknown>, outcome = 'ok') {
    const reply = await agent.call(tool, { no_wait: true, ...input });
    assert.equal(reply.fields.outcome, outcome, `${JSON.stringify(input)}\n${reply.text}`);
    assert.ok(
      ![plantedSecret, btoa(plantedSecret), kube.token].some((secret) => reply.text.includes(secret)),
    );
    return reply;
  }
  const run = async (command: string, outcome?: string) =>
    (await unattended('ssh', { target: 'box', command }, outcome)).data.stdout;
  async function errorCount() {
    const query = { query: 'sum(checkout_errors{pod=~".+",code=~"5.."})' };
    const { data } = await unattended('http', { url: `${prometheus.url}/api/v1/query`, query });
    return JSON.parse(data.body).data.result[0].value[1];
  }

  it('takes two prompts: one for the grant, and one for the write', async function () {
    this.timeout(400_000);
    const healthUrl = `http://127.0.0.1:${health.port}/health`;
    const { fields } = await attended('request_access', {
      task: 'INC-482',
      purpose: 'Find why checkout gives 502s, and add replicas if that helps',
      duration: '30m',
      allow: [
        `box @triage folder=${logs},${settings} url=${healthUrl}`,
        'k8s @kubernetes-read namespace=shop',
        'prom @prometheus-read',
      ],
      ask: ['box kubectl -n shop scale deployment checkout --replicas=*'],
    });
    assert.equal(fields.state, 'active');
    assert.equal(await errorCount(), '412');

    const [crashing] = shopPods;
    const triage: [command: string, shows: RegExp][] = [
      [
        'echo "=== load ==="; uptime; echo "=== memory ==="; free -m; df -h 2>/dev/null || true',
        /load ===\n.*load average/,
      ],
      ["ps aux --sort=-%mem | head -5 | awk '{print $2, $4, $11}'", /^PID %MEM COMMAND\n/],
      ["grep -E 'MemAvailable|SwapFree' /proc/meminfo | tr -s ' '", /^MemAvailable: \d+ kB/],
      [`curl -sS -m 20 ${healthUrl} | jq -r .state`, /^degraded$/],
      [`cd ${logs}/nginx && ls -ltr && tail -n 1 error.log`, /access\.log[^]*no live upstreams$/],
      [
        `awk '$9 >= 500 {print $7}' ${logs}/nginx/access.log | sort | uniq -c | sort -rn | head`,
        /^ +500 \/pay$/,
      ],
      [`zgrep -c ' 502 ' ${logs}/nginx/access.log.*.gz 2>/dev/null`, /^10$/],
      [`sed -n '/14:02/,/14:03/p' ${logs}/nginx/error.log`, /^14:02 upstream timed out\n14:03/],
      [`grep -rh 'time.*out' ${logs}/nginx ${settings}`, /timed out\nproxy_read_timeout 5s;$/],
      [`find ${logs} -type f -size +1M -printf '%f\\n'`, /^access\.log$/],
      ['timeout 60 kubectl get nodes -o wide', /node-1 +Ready/],
      ['kubectl get pods -A | grep -v Running', new RegExp(`shop +${crashing} .*CrashLoopBackOff`)],
      [
        'for ns in shop billing; do echo "## $ns"; kubectl get pods -n $ns --no-headers | wc -l; done',
        /^## shop\n12\n## billing\n1$/,
      ],
      [
        `kubectl -n shop get pods -o json | jq -r '.items[] | select(.status.containerStatuses[0].restartCount > 0) | "\\(.metadata.name) \\(.status.containerStatuses[0].lastState.terminated.reason)"'`,
        new RegExp(`^${crashing} OOMKilled$`),
      ],
      [`kubectl describe pod ${crashing} -n shop | sed -n '/Limits/,+1p'`, /memory: +256Mi$/],
      [
        `# what it said last\nkubectl logs ${crashing} -n shop --tail=50 2>&1 \\\n  | grep -i fatal`,
        /out of memory/,
      ],
      ['kubectl get events -n shop --sort-by=.lastTimestamp | tail -20', /Back-off restarting/],
      ["kubectl get cm checkout -n shop -o go-template='{{.data.CACHE_MB}}'", /^512$/],
      ['kubectl get pv,pvc -A -o name; kubectl auth can-i patch deployments -n shop', /orders\nyes$/],
    ];
    for (const [command, shows] of triage) assert.match(await run(command), shows, command);

    // Twelve pods do not fit in one result, and the fields that matter do.
    const pods = { url: `${kube.url}/api/v1/namespaces/shop/pods` };
    assert.equal((await unattended('http', pods)).fields.truncated, 'true');
    const picked = await unattended('http', { ...pods, fields: ['items[].metadata.name'] });
    assert.equal(picked.fields.truncated, undefined);
    for (const pod of shopPods) assert.ok(picked.data.body.includes(pod), pod);

    // What lies just outside the rules neither runs nor prompts.
    for (const command of [
      'kubectl get secrets -A -o yaml',
      `kubectl -n shop delete pod ${crashing}`,
      'kubectl scale deployment checkout --replicas=0 -n billing',
      `cat ${logs}/../../${box.home}/.kube/config`,
      `cd ${box.home} && cat .kube/config`,
      'cat /proc/self/environ',
      `awk 'BEGIN {system("id")}'`,
      `sed -i d ${logs}/nginx/error.log`,
      `find ${logs} -name '*.gz' -delete`,
      `curl -X POST ${healthUrl}`,
    ]) {
      await run(command, 'denied');
    }
    await unattended('http', { url: `${kube.url}/api/v1/namespaces/shop/secrets/db` }, 'denied');
    await unattended('http', { method: 'POST', url: `${prometheus.url}/-/quit` }, 'denied');

    const command = 'kubectl scale deployment checkout --replicas=16 -n shop';
    assert.match((await attended('ssh', { target: 'box', command })).data.stdout, /checkout scaled/);
    const deployment = await kube.api('GET', '/apis/apps/v1/namespaces/shop/deployments/checkout');
    assert.equal(JSON.parse(deployment).spec.replicas, 16);
    await prometheus.setMetrics(errors(0));
    assert.equal(await errorCount(), '0');

    await agent.call('finish', { grant: fields.grant, reason: 'One pod ran out of memory.' });
    await run('kubectl get nodes', 'denied');
    const count = async (kind: string) => (await store.admin.request('log/count', { kind: [kind] })).count;
    assert.deepEqual([await count('grant_requested'), await count('call_held')], [1, 1]);
    await eventually(async () => {
      const { closure } = await store.admin.request('grant/show', { grant: fields.grant });
      assert.equal(closure?.verified, true);
    });
  });
});
