import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Gitea, needsGitea, startGitea } from '../support/gitea';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type Kube, needsKube, needsKubectl, plantedSecret, shopPods, startKube } from '../support/kube';
import { type Minio, needsMinio, startMinio } from '../support/minio';
import { findProgram, repo } from '../support/programs';
import { needsPrometheus, type Prometheus, startPrometheus } from '../support/prometheus';
import { startRelay } from '../support/relay';
import { scratch } from '../support/scratch';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';

// Every target is production, where a call that is not known to be a read would wait for a person.
describe('service presets, through the real broker', function () {
  this.timeout(240_000);
  const own = stopAfterSuite();
  let store: Store;
  before(async () => own((store = await startStore())));

  function call(action: string, more = {}) {
    const [method, url] = action.split(' ');
    return store.admin.request('call/http', { method, url, wait_for_approval: false, ...more });
  }
  async function read(action: string, more = {}) {
    const { outcome, body = '', hint } = await call(action, more);
    assert.equal(outcome, 'ok', `${action}: ${hint ?? body}`);
    return body;
  }
  async function refuses(...actions: string[]) {
    for (const action of actions) assert.equal((await call(action)).reason, 'out_of_scope', action);
  }
  /** The long-lived record of a call, with its protected part. */
  async function recordOf(id: string) {
    const [record] = (await store.admin.request('log/read', { call: id })).records;
    const { records } = await store.admin.request('log/reveal', { seqs: [record.seq] });
    return { ...record, ...records[0].protected } as Record<string, unknown>;
  }
  async function run(program: string, words: string[], cwd = scratch()) {
    const env = { HOME: cwd, GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };
    return (await promisify(execFile)(findProgram(program)!, words, { env, cwd })).stdout;
  }

  describe('@kubernetes-read on kube-apiserver', () => {
    needsKube();
    needsKubectl();
    const own = stopAfterSuite();
    let kube: Kube, relay: Awaited<ReturnType<typeof startRelay>>, home: string;
    const kubectl = (line: string) =>
      run('kubectl', ['-s', relay.url, '-n', 'shop', ...line.split(' ')], home);

    before(async () => {
      own((kube = await startKube()), (relay = await startRelay(store.admin, 'k8s')));
      await store.addHttpTarget('k8s', kube, { secret: kube.token });
      await store.grant({ allow: ['k8s @kubernetes-read namespace=shop'] });
      home = scratch();
    });

    for (const [line, expected] of [
      ['get all', /CrashLoopBackOff[^]*deployment.apps\/checkout +11\/12/],
      ['get pods -l app=checkout -o wide', /node-1/],
      ['get configmap,pvc,ingress,hpa -o yaml', /POOL_SIZE/],
      [`describe pod ${shopPods[0]}`, /OOMKilled[^]*Back-off/],
      ['describe deployment checkout', /12 desired/],
      ['get deployment checkout --subresource=scale', /checkout/],
      ['events', /BackOff/],
      ['logs deployment/checkout --tail=5', /is listening/],
      ['explain pod.spec.nodeName', /NodeName/],
      ['api-resources', /deployments/],
      ['auth can-i delete pods', /yes/],
      ['auth can-i --list', /Verbs/],
      ['auth whoami', /admin/],
      ['version', /Server Version/],
    ] as const) {
      it(`carries kubectl ${line} with no prompt`, async () => {
        relay.stopped.length = 0;
        assert.match(await kubectl(line), expected);
        assert.deepEqual(relay.stopped, []);
      });
    }

    it('carries a watch, also by the legacy path', async () => {
      for (const path of ['namespaces/shop/pods?watch=true&', 'watch/namespaces/shop/pods?'])
        assert.match(await read(`GET k8s/api/v1/${path}timeoutSeconds=1`), /"ADDED"/);
    });

    it('refuses each path at which the server gives the Secret', async () => {
      for (const path of [
        'namespaces/shop/secrets',
        'namespaces/shop/secrets/',
        'namespaces/shop/secrets/db',
        'namespaces/shop/%73ecrets/db',
        'namespaces/shop/secrets%2Fdb',
        'namespaces/shop%2Fsecrets',
        'namespaces/shop/secrets?watch=true&timeoutSeconds=1',
        'watch/namespaces/shop/secrets?timeoutSeconds=1',
        'watch/secrets?timeoutSeconds=1',
        'secrets',
      ]) {
        assert.ok((await kube.api('GET', `/api/v1/${path}`)).includes(btoa(plantedSecret)), path);
        await refuses(`GET k8s/api/v1/${path}`);
      }
    });

    it('refuses ways into a pod or a node, other namespaces and writes', async () => {
      const pod = `k8s/api/v1/namespaces/shop/pods/${shopPods[1]}`;
      kube.kubeletRequests.length = 0;
      await refuses(
        ...['exec?command=id&stdout=true', 'attach', 'portforward', 'proxy', 'proxy/log'].flatMap((part) =>
          ['GET', 'POST'].flatMap((method) => [`${method} ${pod}/${part}`, `${method} ${pod}%2F${part}`]),
        ),
        'GET k8s/api/v1/nodes/node-1/proxy/pods',
        'GET k8s/api/v1/proxy/namespaces/shop/services/checkout',
        'GET k8s/api/v1/namespaces/billing/pods',
        'GET k8s/api/v1/pods',
        'POST k8s/api/v1/namespaces/shop/serviceaccounts/default/token',
        `DELETE ${pod}`,
      );
      assert.deepEqual(kube.kubeletRequests, []);
      await assert.rejects(kubectl('get secret db'), /no Secrets/);
    });

    it('records which resource was listed, and the selector in the protected part', async () => {
      const { call: id } = await call('GET k8s/api/v1/namespaces/shop/pods?labelSelector=app%3Dcheckout');
      const { operation, values } = await recordOf(id);
      assert.equal(operation, 'GET /api/v1/namespaces/shop/pods');
      assert.deepEqual(values, { resource: 'pods', labelSelector: 'app=checkout' });
    });

    it('warns on the card of a plain rule that does return the Secret', async () => {
      const terms = { task: 'INC-482', purpose: 'Look', duration: '5m', wait_ms: 0 };
      const allow = ['k8s GET /api/v1/namespaces/billing/**'];
      const { grant } = await store.admin.request('grant/request', { ...terms, allow });
      assert.match(
        JSON.stringify(await store.admin.request('request/show', { id: grant })),
        /can read Secrets/,
      );
      await store.approve(grant);
      assert.ok((await read('GET k8s/api/v1/namespaces/billing/secrets')).includes(btoa(plantedSecret)));
    });

    it('under namespace=*, carries kubectl get -A, and still no Secrets', async () => {
      await store.grant({ allow: ['k8s @kubernetes-read namespace=*'] });
      assert.match(await kubectl('get all,ingress,events -A'), /billing +pod\/invoices-0/);
      await assert.rejects(kubectl('get secrets -A'), /Forbidden/);
    });
  });

  describe('@prometheus-read on Prometheus', () => {
    needsPrometheus();
    const own = stopAfterSuite();
    let prometheus: Prometheus;
    const form = (body: string) => ({ body, headers: ['Content-Type: application/x-www-form-urlencoded'] });

    before(async () => {
      own((prometheus = await startPrometheus('checkout_errors_total{code="503"} 42')));
      await store.addHttpTarget('prom', prometheus);
      await store.grant({ allow: ['prom @prometheus-read'] });
    });

    it('reads by GET and by POST with no prompt', async () => {
      const range = `start=${Date.now() / 1000 - 60}&end=${Date.now() / 1000 + 60}&step=5`;
      for (const [api, query, expected] of [
        ['query', 'query=checkout_errors_total', /"42"/],
        ['query_range', `query=checkout_errors_total&${range}`, /"42"/],
        ['series', 'match[]=checkout_errors_total', /"503"/],
        ['labels', 'match[]=checkout_errors_total', /"code"/],
      ] as const) {
        assert.match(await read(`GET prom/api/v1/${api}?${query}`), expected);
        assert.match(await read(`POST prom/api/v1/${api}`, form(query)), expected);
      }
      for (const api of 'label/job/values targets targets/metadata rules alerts metadata status/tsdb'.split(
        ' ',
      ))
        assert.match(await read(`GET prom/api/v1/${api}`), /"success"/);
      assert.match(await read('GET prom/federate?match[]=up'), /^up/m);
    });

    it('logs the query of a form body, as a read', async () => {
      const { call: id } = await call('POST prom/api/v1/query', form('query=sum(up)+by+(job)&timeout=5s'));
      const record = await recordOf(id);
      assert.deepEqual(
        [record.operation, record.effect, record.values, record.query_omitted],
        ['POST /api/v1/query', 'read', { api: 'query', query: 'sum(up) by (job)' }, true],
      );
    });

    it('refuses to delete series, write, reload or quit', async () => {
      await refuses(
        'POST prom/api/v1/admin/tsdb/delete_series?match[]=checkout_errors_total',
        'POST prom/api/v1/write',
        'POST prom/-/reload',
        'POST prom/-/quit',
        'GET prom/debug/pprof/heap',
      );
      assert.deepEqual(await prometheus.query('checkout_errors_total'), [42]);
    });
  });

  describe('@s3-read on MinIO', () => {
    needsMinio();
    const own = stopAfterSuite();
    let minio: Minio;

    before(async () => {
      own(
        (minio = await startMinio({
          'logs/2026/app 1.log': 'out of memory',
          'logs-old/a': 'a',
          'payroll/b': 'b',
        })),
      );
      await store.addHttpTarget('s3', minio, { auth: minio.auth });
      await store.grant({ allow: ['s3 @s3-read bucket=logs'] });
    });

    it('carries what aws s3 ls and cp send', async () => {
      assert.match(await read('GET s3/logs?list-type=2&prefix=&delimiter=%2F&encoding-type=url'), /2026/);
      assert.match(await read('GET s3/logs/?versions&prefix=2026%2F'), /app 1.log/);
      assert.match(await read('GET s3/logs?location'), /LocationConstraint/);
      await read('HEAD s3/logs');
      assert.equal((await call('HEAD s3/logs/2026/app%201.log')).headers?.['content-length'], '13');
      assert.equal(await read('GET s3/logs/2026/app%201.log?x-id=GetObject'), 'out of memory');
    });

    it("refuses other buckets, a bucket's settings and writes", async () => {
      await refuses(
        ...[
          '',
          'payroll/b',
          'logs-old/a',
          'logs/../payroll/b',
          'logs?policy',
          'logs/?acl',
          'logs/?tagging',
          'logs//?policy',
        ].map((path) => `GET s3/${path}`),
        'PUT s3/logs/new',
        'POST s3/logs?delete',
        'DELETE s3/logs/2026/app%201.log',
      );
    });

    it("under bucket=*, refuses MinIO's admin API", async () => {
      const grant = await store.grant({ allow: ['s3 @s3-read bucket=*'] });
      assert.equal(await read('GET s3/payroll/b', { grant }), 'b');
      assert.match(await minio.api('GET', '/minio/admin/v3/info'), /"mode"/);
      assert.match((await call('GET s3/minio/admin/v3/info', { grant })).hint!, /leaves out \/minio/);
    });
  });

  describe('@git-read on Gitea', () => {
    needsGitea();
    const own = stopAfterSuite();
    let gitea: Gitea, relay: Awaited<ReturnType<typeof startRelay>>;

    before(async () => {
      own((gitea = await startGitea(['shop', 'payroll'])), (relay = await startRelay(store.admin, 'git')));
      await store.addHttpTarget('git', gitea, { auth: gitea.auth });
      await store.grant({ allow: ['git @git-read repo=acme/shop'] });
    });

    for (const [version, path] of [
      [2, 'acme/shop.git'],
      [0, 'acme/shop'],
    ]) {
      it(`carries a clone of ${path} and a fetch, in protocol ${version}`, async () => {
        const folder = scratch();
        const git = (...words: string[]) =>
          run('git', ['-c', `protocol.version=${version}`, ...words], folder);
        await git('clone', `${relay.url}/${path}`, '.');
        await gitea.api('POST', `/repos/acme/shop/contents/${version}.txt`, { content: btoa('new') });
        await git('pull');
        assert.equal(readFileSync(join(folder, `${version}.txt`), 'utf8'), 'new');
        assert.deepEqual(relay.stopped, []);
      });
    }

    it('refuses a push and another repository', async () => {
      const folder = scratch();
      await run('git', ['clone', `${relay.url}/acme/shop`, 'shop'], folder);
      writeFileSync(join(folder, '.gitconfig'), '[user]\nname = Test\nemail = test@example.invalid\n');
      await run('git', ['-C', 'shop', 'commit', '--allow-empty', '-m', 'Change'], folder);
      await assert.rejects(run('git', ['-C', 'shop', 'push'], folder), /service must be/);
      await assert.rejects(run('git', ['clone', `${relay.url}/acme/payroll`]), /403/);
      await refuses(
        'POST git/acme/shop.git/git-receive-pack',
        'GET git/acme/shop.git/info/refs?service=git-upload-pack&service=git-receive-pack',
      );
    });
  });

  describe('@github-read on a stand-in for GitHub', () => {
    const own = stopAfterSuite();
    let github: HttpsServer;
    const headers = ['Content-Type: application/json; charset=utf-8'];

    before(async () => {
      own((github = await startHttpsServer()));
      await store.addHttpTarget('gh', github);
      await store.grant({
        allow: ['gh @github-read repo=acme/shop'],
        ask: ['gh POST /graphql graphql=mutation'],
      });
    });
    beforeEach(() => (github.requests.length = 0));

    it('carries, byte for byte, the requests that were recorded from gh', async () => {
      const lines = readFileSync(join(repo, 'test/fixtures/gh-requests.jsonl'), 'utf8').trim().split('\n');
      const requests = lines.map((line) => JSON.parse(line));
      for (const { method, path, body } of requests) await read(`${method} gh${path}`, { body, headers });
      assert.deepEqual(
        github.requests.map(({ path, body }) => [path, body.toString()]),
        requests.map(({ path, body = '' }) => [path, body]),
      );
    });

    it('logs a query as a read, and holds a mutation for a person', async () => {
      const post = (query: string) => call('POST gh/graphql', { headers, body: JSON.stringify({ query }) });
      const query = '{ repository(owner: "acme", name: "shop") { pushedAt } }';
      const { operation, effect, values } = await recordOf((await post(query)).call);
      assert.deepEqual([operation, effect, values], ['POST /graphql graphql=query', 'read', { query }]);
      const { waiting_for } = await post(
        'mutation { closeIssue(input: { issueId: "7" }) { clientMutationId } }',
      );
      assert.deepEqual([waiting_for, github.requests.length], ['approval', 1]);
    });
  });
});
