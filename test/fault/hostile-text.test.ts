/** Every way of sending text to the broker gets text that is made to overflow a parser, and random mixes of it. */
import fc from 'fast-check';
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { jsonIn } from '../../server/src/protocol/json-outline';
import { startMcp } from '../support/mcp-client';
import { runs } from '../support/soak';
import { freePort } from '../support/sshd';
import { stopAfterSuite } from '../support/stop-after-suite';
import { cliScript, startStore, type Store } from '../support/store';

const yaml = [
  '[',
  '{',
  ']',
  '- ',
  '? ',
  ': ',
  'a: ',
  '[a: ',
  '&a ',
  '*a ',
  '!a ',
  '"',
  '|\n',
  '---\n',
  '\n ',
];
const shell = [
  ...['f() ', 'function f ', 'coproc ', '( ', '{ ', '$(', '$((', '${a:-', '"${a[', '`', '<(', '<<a\n', 'a=('],
  ...['if ', 'case a in a) ', '[[ ( ', '! ', '@(', '{a,', 'a | ', "'", '\\\n'],
];
const url = ['/*', '/**', '/{a}', '/..', '%25', '%', '?a=b&', '\0', '\ud800', '\u202e'];
const repeated = fc
  .tuple(fc.constantFrom(...yaml, ...shell, ...url), fc.constantFrom(1, 2, 31, 255, 999, 15_000))
  .map(([piece, count]) => piece.repeat(count));
const hostile = fc
  .array(repeated, { minLength: 1, maxLength: 3 })
  .map((parts) => parts.join('').slice(0, 62_000));

const terms = { task: 'INC-482', purpose: 'Find why checkout fails', duration: '30m' };

describe('text that is made to break a parser', () => {
  const stop = stopAfterSuite();
  let store: Store, pid: number, address: string, wsUrl: string, tokenFile: string;

  before(async () => {
    store = await startStore();
    stop(store);
    // Nothing listens there, and no call below is allowed.
    address = `127.0.0.1:${await freePort()}`;
    await store.addHttpTarget('ops', { url: `http://${address}` });
    const hostKey = `SHA256:${'A'.repeat(43)}`;
    const auth = [{ kind: 'ssh-password' as const, secret: { value: 'planted-password' } }];
    for (const name of ['worker', 'spare'])
      await store.addSshTarget(name, { url: `ssh://deploy@${address}`, clientKey: '', hostKey }, { auth });
    ({ url: wsUrl } = await store.admin.request('ws/on', {}));
    tokenFile = join(store.folder, 'token');
    writeFileSync(tokenFile, (await store.admin.request('token/delegate', { duration: '1h' })).secret);
    ({ pid } = await store.admin.request('broker/status', {}));
  });

  afterEach(async () => {
    assert.equal((await store.admin.request('broker/status', {})).pid, pid);
    const log = join(store.home, 'broker.log');
    assert.doesNotMatch(existsSync(log) ? readFileSync(log, 'utf8') : '', /Error/);
  });

  const rules = { ask: ['worker systemctl restart **', 'ops POST /orders/*'] };

  /** Each gives a method and its parameters, with the text in one place. */
  const requests = (grant: string): ((text: string) => [string, object])[] => [
    ...['', 'allow: ', 'allow:\n- worker '].map((start) => (text) => request({ file: start + text })),
    ...['worker ', 'worker @journal-read unit=', 'ops GET /', 'ops [by='].map(
      (start) => (text) => request({ allow: [start + text] }),
    ),
    (text) => request({ ...rules, verify: [`worker ${text}`] }),
    (text) => request({ ...rules, task: text.slice(0, 200), duration: text, rate: text }),
    ...['worker ', 'worker echo ', 'ops POST /orders/'].map(
      (start) => (text) => ['call/check', { grant, action: start + text }] as [string, object],
    ),
    (command) => ['call/ssh', { grant, target: 'worker', command }],
    (body) => [
      'call/http',
      { grant, method: 'PUT', url: `http://${address}/`, headers: ['Content-Type: application/json'], body },
    ],
    (text) => ['call/http', { grant, method: 'GET', url: `http://${address}/${text}` }],
    (text) => ['call/check', { grant, action: 'worker id', person_token: text.slice(0, 16_000) }],
  ];
  const request = (more: object): [string, object] => ['grant/request', { ...terms, ...more, wait_ms: 0 }];

  /** Any answer will do, and any refusal but one for a fault of the broker's own. */
  async function answers(client, method: string, params: object) {
    const answer = await client.request(method, params).catch((error) => error);
    assert.doesNotMatch(answer.reason ?? '', /internal|broker_unreachable|unknown_method/, method);
    if (answer instanceof Error) assert.ok('reason' in answer, answer.stack);
    else if (answer.state === 'pending') await client.request('grant/finish', { grant: answer.grant });
  }

  for (const [door, connect] of Object.entries({
    'the socket': () => store.agent(),
    WebSocket: () => store.agent({ url: wsUrl, tokenFile }),
  })) {
    it(`is refused over ${door}, each time, with the limit named`, async () => {
      const client = await connect();
      for (const [more, message] of [
        [{ file: '['.repeat(1000) }, /nested more than 32 deep/],
        [{ file: '['.repeat(1000) }, /nested more than 32 deep/],
        [{ allow: [`worker ${'f() '.repeat(15_000)}`] }, /over 1000 function definitions/],
        [{ allow: [`worker ${'func\\\ntion f '.repeat(4000)}`] }, /over 1000 function definitions/],
        [{ allow: [`worker ${'coproc '.repeat(9000)}`] }, /over 1000 function definitions or coprocesses/],
        [{ allow: [`worker ${'( '.repeat(300)}`] }, /nested more than 256 deep/],
        [{ allow: JSON.parse('['.repeat(100) + ']'.repeat(100)) }, /nested more than 64 deep/],
      ] as const) {
        await assert.rejects(client.request('grant/request', { ...terms, ...more }), { message });
      }
    });

    it(`gets an answer over ${door}, wherever in a request it is put`, async () => {
      const client = await connect();
      const makers = requests(await store.grant(rules, client));
      await fc.assert(
        fc.asyncProperty(fc.constantFrom(...makers), hostile, (make, text) => answers(client, ...make(text))),
        { ...runs(100), endOnFailure: true },
      );
    });
  }

  it("gets an answer in an approver's presets, roles, marks, policy and key patterns", async () => {
    const makers: ((text: string) => [string, object])[] = [
      (text) => ['preset/add', { text }],
      (text) => [
        'preset/add',
        { text: JSON.stringify({ name: 'a', summary: 'a', routes: [`GET /${text.slice(0, 900)}`] }) },
      ],
      (text) => ['role/set', { name: 'a', allow: [`worker ${text}`] }],
      (text) => ['retention/set', { classes: { action: { period: text.slice(0, 40) } } }],
      (action) => ['target/mark', { name: 'spare', action, as: 'read' }],
      (text) => [
        'tracker/add',
        {
          name: 'a',
          kind: 'generic',
          webhook_secret: 'planted-webhook-secret',
          patterns: [text.slice(0, 100)],
          replace: true,
        },
      ],
    ];
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...makers), hostile, (make, text) =>
        answers(store.admin, ...make(text)),
      ),
      { ...runs(40), endOnFailure: true },
    );
  });

  it('gets a reply over MCP, in any tool', async () => {
    const mcp = await startMcp(store.env);
    stop({ stop: mcp.close });
    for (let time = 0; time < 2; time++) {
      const { fields } = await mcp.call('request_access', { grant_file: '['.repeat(1000) });
      assert.match(fields.error, /nested more than 32 deep/);
    }
    const grant = await store.grant(rules);
    const makers: ((text: string) => [string, Record<string, unknown>])[] = [
      (grant_file) => ['request_access', { ...terms, grant_file, no_wait: true }],
      (text) => ['request_access', { ...terms, allow: [`worker ${text}`], no_wait: true }],
      (command) => ['ssh', { grant, target: 'worker', command }],
      (text) => ['http', { grant, method: 'GET', url: `http://${address}/${text}`, headers: [text] }],
      (text) => ['status', { grant, check: `worker ${text}` }],
      (search) => ['list_targets', { search }],
    ];
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...makers), hostile, async (make, text) => {
        const { fields } = await mcp.call(...make(text));
        assert.ok(!['internal', 'broker_unreachable'].includes(fields.reason), fields.reason);
        if (fields.state === 'pending') await mcp.call('finish', { grant: fields.grant });
      }),
      { ...runs(40), endOnFailure: true },
    );
  });

  it('is refused by `curfew mcp` before it is parsed, if the message itself is too deep', async () => {
    const server = spawn(process.execPath, [cliScript, 'mcp'], { env: store.env });
    const exited = once(server, 'exit');
    server.stdin.end(`{"jsonrpc":"2.0","id":7,"method":"ping","params":{"a":${'['.repeat(2 ** 20)}}}\n`);
    const replies: string[] = [];
    for await (const line of createInterface(server.stdout)) replies.push(line);
    await exited;
    assert.equal(replies.length, 1);
    const { id, error } = JSON.parse(replies[0]);
    assert.deepEqual([id, error.data.reason], [7, 'too_large']);
    assert.match(error.message, /more than 64 deep/);
  });

  it('is not read as JSON, in a webhook or an answer from outside, past 64 levels', () => {
    const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
    assert.ok(jsonIn(nested(64)));
    assert.equal(jsonIn(nested(65)), undefined);
    assert.deepEqual(jsonIn(JSON.stringify([nested(100)])), [nested(100)]);
  });
});
