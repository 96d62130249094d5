import assert from 'node:assert/strict';
import { Bridge } from '../../../server/src/fronts/mcp/bridge';
import type { Tool } from '../../../server/src/fronts/mcp/tool';
import { tools } from '../../../server/src/fronts/mcp/tools';
import { eventually } from '../../support/eventually';
import { type HttpsServer, startHttpsServer } from '../../support/https-server';
import { readReply } from '../../support/mcp-client';
import { dist } from '../../support/programs';
import { startStore, type Store } from '../../support/store';

describe('the MCP bridge, when its patience runs out', () => {
  let store: Store, ops: HttpsServer, bridge: Bridge, grant: string;
  const call = async (tool: Tool, input: object) =>
    readReply((await bridge.call(tool, input, new AbortController().signal, () => undefined)).text);
  const get = (path: string) => call(tools.http, { grant, method: 'GET', url: ops.url + path });

  before(async () => {
    [store, ops] = await Promise.all([startStore(), startHttpsServer()]);
    await store.addHttpTarget('ops', ops);
    grant = await store.grant({ allow: ['ops GET /**'] });
  });
  after(() => Promise.all([store.stop(), ops.stop()]));
  /** It asks for each answer within half a second. */
  const bridgeWith = (patienceMs: number) =>
    new Bridge({ home: store.home, dist }, patienceMs, patienceMs - 500);
  beforeEach(() => (bridge = bridgeWith(30_000)));
  afterEach(() => bridge.close());

  async function whileFrozen<T>(work: () => Promise<T>) {
    process.kill(store.admin.broker.pid, 'SIGSTOP');
    return work().finally(() => process.kill(store.admin.broker.pid, 'SIGCONT'));
  }

  it('gives an id for a request that nobody has decided', async () => {
    const terms = { task: 'T', purpose: 'P', duration: '5m', allow: ['ops GET /a'] };
    const { fields } = await call(tools.request_access, terms);
    assert.equal(fields.state, 'pending');
    await store.approve(fields.grant);
    assert.equal((await call(tools.wait, { id: fields.grant })).fields.state, 'active');
  });

  it('gives an id for a call that is still running', async () => {
    const arrived = new Promise<{ end(text: string): void }>((resolve) => {
      ops.respond = (_, response) => resolve(response);
    });
    const { fields } = await get('/slow');
    assert.deepEqual([fields.outcome, fields.waiting_for], ['pending', 'result']);
    (await arrived).end('at last');
    ops.respond = (_, response) => response.end('ok');
    const result = await store.admin.request('request/wait', { id: fields.call });
    assert.equal(result.call?.body, 'at last');
  });

  it('never sends a call that it has given up on while connecting', async () => {
    bridge = bridgeWith(2500);
    const { fields } = await whileFrozen(() => get('/abandoned'));
    assert.deepEqual([fields.outcome, fields.reason], ['error', 'broker_unreachable']);
    await eventually(async () =>
      store.admin.request('request/wait', { id: (await get('/next')).fields.call }),
    );
    assert.ok(!ops.requests.some(({ path }) => path === '/abandoned'));
  });

  it('calls the outcome unknown if the broker has the call and says nothing', async () => {
    bridge = bridgeWith(2500);
    await eventually(async () => assert.equal((await call(tools.status, {})).fields.outcome, 'ok'));
    assert.equal((await whileFrozen(() => get('/a'))).fields.outcome, 'unknown');
  });
});
