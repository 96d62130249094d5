import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { type McpAgent, startMcp } from '../support/mcp-client';
import { needsSshd, startSshd } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';

describe('a result that is too large for one reply', () => {
  needsSshd();
  const stopLater = stopAfterSuite();
  const secret = 'planted-bearer-token';
  const items = Array.from({ length: 2000 }, (_, n) => ({ name: `item-${n}`, padding: 'é'.repeat(400) }));
  let store: Store, ops: HttpsServer, agent: McpAgent;

  before(async () => {
    stopLater((store = await startStore()), (ops = await startHttpsServer()));
    const worker = await startSshd();
    agent = await startMcp(store.env);
    stopLater(worker, { stop: agent.close });
    await store.addHttpTarget('ops', ops, { secret });
    await store.addSshTarget('worker', worker, { environment: 'staging' });
    await store.grant({ allow: ['ops GET /list', 'worker cat *'], ask: ['ops GET /asked'] });
  });

  function answer(body: string, status = 200, headers = {}) {
    ops.respond = (_, response) => response.writeHead(status, headers).end(body);
  }
  const get = (more = {}) => agent.call('http', { url: `${ops.url}/list`, ...more });

  /** Every page from `offset` on. */
  async function pages(tool: string, input: object, offset = 0) {
    const page = await agent.call(tool, { ...input, offset });
    const next = page.fields.next_offset;
    return [page, ...(next ? await pages(tool, input, Number(next)) : [])];
  }

  it('keeps a token from the middle of JSON, and offers fields, which need no second call', async () => {
    const token = 't'.repeat(2500);
    answer(JSON.stringify({ items, nextPageToken: token, others: items }));
    const sent = ops.requests.length;
    const { fields, data } = await get();
    assert.equal(data.paging, `nextPageToken: "${token}"`);
    assert.match(fields.next, /fields/);
    assert.match(data.outline, /^items\[] has name, padding$/m);

    const read = await pages('read_output', { call: fields.call, fields: 'items[].name' });
    assert.deepEqual(JSON.parse(read.map((page) => page.data.body).join('\n')), {
      items: items.map(({ name }) => ({ name })),
    });
    const found = await agent.call('read_output', {
      call: fields.call,
      fields: 'items[].name',
      search: 'M-1999',
    });
    assert.equal(found.data.body, '{"name":"item-1999"}');
    assert.equal(ops.requests.length, sent + 1);
  });

  it('says where picked fields go on', async () => {
    answer(JSON.stringify(items));
    const { fields, data } = await get({ fields: ['[].name'] });
    assert.equal(fields.truncated, 'true');
    const rest = await pages(
      'read_output',
      { call: fields.call, fields: ['[].name'] },
      Number(fields.next_offset),
    );
    assert.equal(
      JSON.parse([data, ...rest.map((page) => page.data)].map(({ body }) => body).join('')).length,
      2000,
    );
  });

  it('picks from scrubbed text, with every digit, also after an approval', async () => {
    answer(`{"id": 1234567890123456789, "token": "${secret}", "other": 1}`);
    const expected = '{"id":1234567890123456789,"token":"[redacted]"}';
    assert.equal((await get({ fields: 'id,token' })).data.body, expected);
    assert.equal((await store.cli(['http', '--fields', 'id,token', 'ops/list'])).stdout, `${expected}\n`);

    const { call } = (await get({ url: 'ops/asked', query: { q: 'a+b' }, no_wait: true })).fields;
    const { content } = await store.admin.request('request/show', { id: call });
    await store.approve(call);
    assert.equal((await agent.call('wait', { id: call, fields: 'id,token' })).data.body, expected);
    assert.equal(ops.requests.at(-1)!.path, '/asked?q=a%2Bb');
    assert.ok(JSON.stringify(content).includes(`"${ops.url}/asked?q=a%2Bb"`));
    for (const command of ['wait', 'output'])
      assert.equal(
        (await store.cli([command, call, '--fields', 'id', '--fields', 'token'])).stdout,
        `${expected}\n`,
      );
  });

  it('picks from what a command prints', async () => {
    const file = join(store.folder, 'lines.json');
    writeFileSync(
      file,
      items
        .slice(0, 20)
        .map((item) => `${JSON.stringify(item)}\n`)
        .join(''),
    );
    const { fields, data } = await agent.call('ssh', {
      target: 'worker',
      command: ['cat', file],
      fields: 'name',
    });
    assert.deepEqual(
      [fields.outcome, fields.truncated, data.stdout.split('\n').length],
      ['ok', undefined, 20],
    );
    assert.equal(
      (await store.cli(['ssh', '--fields', 'name', 'worker', `cat ${file}`])).stdout,
      `${data.stdout}\n`,
    );
    const failed = await store.cli(['ssh', '--fields', 'name', 'worker', `cat ${file}.gone`]);
    assert.deepEqual([failed.code, /No such file/.test(failed.stderr)], [1, true]);
  });

  it('fails if a path matches nothing, or the output is not whole JSON', async () => {
    for (const [body, fault] of [
      ['{"items":[{"name":"a"}]}', /Nothing matches items\[].nme/],
      ['<html>', /not JSON at byte 0/],
      ['{"items":[{"nme":"a"}', /not a whole JSON/],
      [`{"items":[{"nme":"${'a'.repeat(17 * 2 ** 20)}"}]}`, /middle of/],
    ] as const) {
      answer(body);
      const { isError, fields } = await get({ fields: 'items[].nme' });
      assert.deepEqual([isError, fields.outcome], [true, 'partial']);
      assert.match(fields.error, fault);
      assert.equal(
        (await agent.call('read_output', { call: fields.call, fields: 'items[].nme' })).isError,
        true,
      );
      const { code, stdout, stderr } = await store.cli(['http', '--fields', 'items[].nme', 'ops/list']);
      assert.deepEqual([code, stdout, fault.test(stderr)], [1, '', true], stderr);
    }
  });

  it('shows an error’s own body in place of fields', async () => {
    answer('{"message":"Slow down"}', 429);
    const { fields, data } = await get({ fields: 'items' });
    assert.deepEqual([fields.outcome, data.body], ['remote_error', '{"message":"Slow down"}']);
  });

  it('splits no id over two pages, and marks a match that goes on', async () => {
    const ids = Array.from({ length: 300 }, (_, n) => String(n).padStart(97, 'i'));
    answer(ids.join(','));
    const { call } = (await get()).fields;
    const read = await pages('read_output', { call });
    assert.deepEqual(
      read.flatMap((page) => page.data.body.split(',').filter(Boolean)),
      ids,
    );
    assert.match((await agent.call('read_output', { call, search: 'i150,' })).data.body, /…$/);
  });

  it('has every header in read_output', async () => {
    const headers = Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`x-${n}`, 'v'.repeat(900)]));
    answer('ok', 200, headers);
    const { fields, data } = await get();
    assert.match(data.headers, /more cut. read_output/);
    const read = await pages('read_output', { call: fields.call, stream: 'headers' });
    assert.equal(read.flatMap((page) => page.data.headers.match(/^x-\d+: v{900}$/gm)).length, 12);
  });

  it('has every rule of a large grant, and a ready request that works', async () => {
    const allow = Array.from({ length: 150 }, (_, n) => `ops GET /${'long/'.repeat(n === 7 ? 20 : 10)}${n}`);
    allow.push(`ops GET /${'a'.repeat(2000)}`);
    const grant = await store.grant({ task: 'INC-9', allow });
    assert.deepEqual(
      (await pages('status', { grant })).flatMap((page) => page.all('allow')),
      allow,
    );

    answer('ok');
    const refused = await get({ grant, url: 'ops/new' });
    const asked = await agent.call('request_access', {
      ...JSON.parse(refused.fields.request_access),
      no_wait: true,
    });
    await store.approve(asked.fields.grant);
    assert.equal((await get({ grant: asked.fields.grant, url: 'ops/new' })).fields.outcome, 'ok');
    assert.equal(
      (await get({ grant: asked.fields.grant, url: `ops/${'long/'.repeat(10)}149` })).fields.outcome,
      'ok',
    );
    assert.equal((await agent.call('request_access', { ready: 'gone' })).fields.reason, 'not_found');
  });

  it('picks from the lines that a running call has given so far', async () => {
    let end!: () => void;
    ops.respond = (_, response) => {
      response.setHeader('content-type', 'application/json').write('{"a":1,"b":2}\n{"a": 2, ');
      end = () => response.end('"b":3}\n');
    };
    const { call } = (await get({ background: true })).fields;
    const read = (offset = 0) => agent.call('read_output', { call, fields: 'a', offset });
    const first = await eventually(async () => {
      const { fields, data, text } = await read();
      assert.deepEqual([fields.running, data.body], ['true', '{"a":1}'], text);
      return fields;
    });
    end();
    await agent.call('wait', { id: call });
    assert.equal((await read(Number(first.next_offset))).data.body, '{"a":2}');
  });

  // Last, because a run with this many ended grants has to name the grant of each call.
  it('has every grant of the run', async () => {
    const client = await store.agent();
    for (let count = 0; count < 110; count++) {
      const terms = { task: 'INC-10', purpose: 'Look', duration: '5m', allow: ['ops GET /'], wait_ms: 0 };
      await client.request('grant/finish', { grant: (await client.request('grant/request', terms)).grant });
    }
    const read = await pages('status', {});
    const grants = read.flatMap((page) => page.all('grant'));
    assert.deepEqual([grants.length, new Set(grants).size], Array(2).fill(Number(read[0].fields.grants)));
  });
});
