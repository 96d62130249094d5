import assert from 'node:assert/strict';
import { needsKube, shopPods, startKube } from '../support/kube';
import { type McpAgent, startMcp } from '../support/mcp-client';
import { needsPrometheus, startPrometheus } from '../support/prometheus';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';

describe('query and fields, on a real Prometheus and API server', () => {
  needsPrometheus();
  needsKube();
  const stopLater = stopAfterSuite();
  const promql = 'up{job=~".+"}';
  const pods = 'k8s/api/v1/namespaces/shop/pods';
  let store: Store, agent: McpAgent;

  before(async function () {
    this.timeout(240_000);
    stopLater((store = await startStore()));
    const prometheus = await startPrometheus();
    stopLater(prometheus);
    const kube = await startKube();
    agent = await startMcp(store.env);
    stopLater(kube, { stop: agent.close });
    await store.addHttpTarget('prom', prometheus);
    await store.addHttpTarget('k8s', kube, { secret: kube.token });
    await store.grant({
      allow: [
        'prom GET /api/v1/query',
        'prom GET /api/v1/series?match[]=up',
        'k8s GET /api/v1/namespaces/shop/pods',
      ],
    });
  });

  it('finds a series by a pattern with a plus, from MCP, the command line and the SDK', async () => {
    const url = 'prom/api/v1/query';
    const { fields, data } = await agent.call('http', { url, query: [`query=${promql}`] });
    const quoted = await store.cli(['http', url, '--query', `query=${promql}`]);
    const curled = await store.cli(['http', '-sG', url, '--data-urlencode', `query=${promql}`]);
    const own = await (
      await store.agent()
    ).request('call/http', { method: 'GET', url, query: [`query=${promql}`] });
    for (const body of [data.body, quoted.stdout, curled.stdout, own.body!])
      assert.equal(JSON.parse(body).data.result[0].metric.job, 'checkout');
    assert.deepEqual(
      [fields.warning, quoted.stderr, curled.stderr, own.warning],
      [undefined, '', '', undefined],
    );
  });

  it('warns when the same text, straight in the URL, finds nothing', async () => {
    const url = `prom/api/v1/query?query=${promql}`;
    const { fields, data } = await agent.call('http', { url });
    assert.deepEqual(JSON.parse(data.body).data.result, []);
    assert.match(fields.warning, /\+ is read as a space/);
    assert.match((await store.cli(['http', url])).stderr, /^warning=.*--query/);
    assert.equal((await store.json(['http', url])).warning, fields.warning);
  });

  it('posts a form that has no method, and says why one with a method and no type was not read', async () => {
    const grant = await store.grant({ allow: ['prom @prometheus-read'] });
    const call = { url: 'prom/api/v1/query', body: 'query=up', grant };
    assert.match((await agent.call('http', call)).data.body, /"job":"checkout"/);
    const { fields } = await agent.call('http', { ...call, method: 'POST' });
    assert.deepEqual([fields.status, /Content-Type: .*urlencoded/.test(fields.warning)], ['400', true]);
    await agent.call('finish', { grant });
  });

  it('shows the person who approves a call the query as it is sent', async () => {
    const grant = await store.grant({ ask: ['prom GET /api/v1/labels'] });
    const call = { url: 'prom/api/v1/labels', query: ['match[]=a+b'], no_wait: true, grant };
    const { fields } = await agent.call('http', call);
    const card = await store.admin.request('request/show', { id: fields.call });
    assert.ok(JSON.stringify(card).includes('/api/v1/labels?match%5B%5D=a%2Bb'));
    await agent.call('finish', { grant });
  });

  it('holds a query to the rules', async () => {
    const outcomeOf = async (url: string, ...query: string[]) =>
      (await agent.call('http', { url, query })).fields.outcome;
    assert.equal(await outcomeOf('prom/api/v1/series', 'match[]=up'), 'ok');
    assert.equal(await outcomeOf('prom/api/v1/series', 'match[]=down'), 'denied');
    assert.equal(await outcomeOf('prom/api/v1/series?match[]=up', 'match[]=down'), 'denied');
  });

  it('shows twelve pods in one result, by paths that the cut result offers', async () => {
    const cut = await agent.call('http', { url: pods });
    assert.equal(cut.fields.truncated, 'true');
    assert.match(cut.data.outline, /^items\[]\.status has .*containerStatuses/m);
    const fields = ['items[].metadata.name', 'items[].status.containerStatuses[].restartCount'];
    const picked = await agent.call('read_output', { call: cut.fields.call, fields });
    assert.deepEqual(
      JSON.parse(picked.data.body).items.map((pod) => [
        pod.metadata.name,
        pod.status.containerStatuses[0].restartCount,
      ]),
      shopPods.map((name, index) => [name, index === 0 ? 7 : 0]),
    );
  });

  it('follows the server’s own pages, though the token was not among the fields', async () => {
    const names: string[] = [];
    for (let token: string | undefined = ''; token !== undefined;) {
      const query = { limit: 5, labelSelector: 'app=checkout', continue: token };
      const { data } = await agent.call('http', { url: pods, query, fields: '{.items[*].metadata.name}' });
      names.push(...JSON.parse(data.body).items.map(({ metadata }) => metadata.name));
      token = 'paging' in data ? /^metadata\.continue: "(.*)"$/m.exec(data.paging)![1] : undefined;
    }
    assert.deepEqual(names, shopPods);
  });
});
