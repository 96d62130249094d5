import assert from 'node:assert/strict';
import { tools } from '../../../server/src/fronts/mcp/tools';

const url = 'https://ops.example/a';
const json = 'Content-Type: application/json';

/** The parameters of the first request that a tool makes of the broker, less those that say how to wait. */
async function sentBy(name: string, given: object) {
  let sent;
  const request = (_, params) => ((sent ??= params), Promise.reject(new Error('No broker')));
  await assert.rejects(tools[name].prepare(given)({ request }, 0), /No broker/);
  const { wait_ms, max_bytes, wait_for_approval, ...rest } = sent;
  return JSON.parse(JSON.stringify({ ...rest, no_wait: wait_for_approval === false || undefined }));
}

describe('an MCP tool’s arguments', () => {
  const plain: [tool: string, given: object, meant: object][] = [
    [
      'http',
      { method: '', grant: '', body: '', body_base64: '', headers: '', timeout: '', no_wait: '', fields: '' },
      {},
    ],
    [
      'http',
      { method: null, grant: [], body: {}, headers: {}, query: [], no_wait: 'null', fields: '[]' },
      {},
    ],
    ['http', { method: 'get', body: [], headers: [''], query: '{}' }, { method: 'get' }],
    ['http', { headers: 'A: 1' }, { headers: ['A: 1'] }],
    ['http', { headers: 'A: 1\r\nB: 2\n' }, { headers: ['A: 1', 'B: 2'] }],
    ['http', { headers: '["A: 1", "B: 2"]' }, { headers: ['A: 1', 'B: 2'] }],
    ['http', { headers: { A: 1, B: ['x', 'y'], C: null } }, { headers: ['A:1', 'B:x', 'B:y'] }],
    ['http', { headers: '{"A": "1"}' }, { headers: ['A:1'] }],
    [
      'http',
      { headers: [{ name: 'A', value: '1' }, ['B', '2'], { C: '3' }] },
      { headers: ['A:1', 'B:2', 'C:3'] },
    ],
    [
      'http',
      { query: { q: 'a&b=c', watch: false, 'match[]': ['x', 'y'] } },
      { query: ['q=a&b=c', 'watch=false', 'match[]=x', 'match[]=y'] },
    ],
    ['http', { query: 'query=sum(up)\n/ 2' }, { query: ['query=sum(up)\n/ 2'] }],
    ['http', { query: ['q=a&b=c'] }, { query: ['q=a&b=c'] }],
    [
      'http',
      { method: 'POST', body: { a: [1, null] } },
      { method: 'POST', body: '{"a":[1,null]}', headers: [json] },
    ],
    ['http', { method: 'POST', body: {} }, { method: 'POST', body: '{}', headers: [json] }],
    [
      'http',
      { method: 'PUT', body: ['a'], headers: 'A: 1' },
      { method: 'PUT', body: '["a"]', headers: ['A: 1', json] },
    ],
    [
      'http',
      { method: 'PATCH', body: { a: 1 }, headers: { 'content-type': 'application/merge-patch+json' } },
      { method: 'PATCH', body: '{"a":1}', headers: ['content-type:application/merge-patch+json'] },
    ],
    [
      'http',
      { method: 'POST', body: '{ "id": 1234567890123456789 }' },
      { method: 'POST', body: '{ "id": 1234567890123456789 }' },
    ],
    ['http', { method: 'POST', body: 'null' }, { method: 'POST', body: 'null' }],
    [
      'http',
      { body: 'a=1' },
      { method: 'POST', body: 'a=1', headers: ['Content-Type: application/x-www-form-urlencoded'] },
    ],
    ['http', { body: '{"a":1}' }, { method: 'POST', body: '{"a":1}', headers: [json] }],
    [
      'http',
      { body: 'a=1', headers: 'content-type: text/csv' },
      { method: 'POST', body: 'a=1', headers: ['content-type: text/csv'] },
    ],
    ['http', { body: 'some text' }, { method: 'POST', body: 'some text' }],
    ['http', { method: '', body: { a: 1 } }, { method: 'POST', body: '{"a":1}', headers: [json] }],
    ['http', { body: '{}', body_base64: 'YQ==' }, { method: 'POST', body_base64: 'YQ==' }],
    ['http', { body: '{}' }, {}],
    ['http', { body: 'null' }, {}],
    ['http', { method: 'GET', body: '{}' }, { body: '{}' }],
    ['ssh', { command: '["ls", "a b"]' }, { command: "ls 'a b'" }],
    ['ssh', { command: '[ "a" ]' }, { command: '[ "a" ]' }],
    ['http', { timeout: 30, no_wait: 'True' }, { timeout: '30s', no_wait: true }],
    ['http', { timeout: '2.5', no_wait: 'false' }, { timeout: '3s' }],
    [
      'http',
      { timeout: '5 minutes', no_wait: 1, grant: ['g_1'] },
      { timeout: '5m', no_wait: true, grant: 'g_1' },
    ],
    ['ssh', { command: ['grep', '-c', "it's $HOME", 5, ''] }, { command: `grep -c 'it'\\''s $HOME' 5 ''` }],
    ['ssh', { command: ['ps aux | head'] }, { command: 'ps aux | head' }],
    ['ssh', { command: '[ -f /a ]', stdin: {} }, { command: '[ -f /a ]' }],
    ['ssh', { command: 'cat', stdin: { a: 1 } }, { command: 'cat', stdin: '{"a":1}' }],
    [
      'request_access',
      { allow: 'ops GET /a, /b', ask: '["ops POST /b"]', verify: '' },
      { allow: ['ops GET /a, /b'], ask: ['ops POST /b'] },
    ],
    [
      'request_access',
      { task: 482, duration: 1800, max_calls: '50', rate: 30, ends_at: '' },
      { task: '482', duration: '1800s', max_calls: 50, rate: '30/min' },
    ],
    [
      'request_access',
      { grant_file: { task: 'T' }, rate: '30 per minute' },
      { file: '{"task":"T"}', rate: '30/min' },
    ],
    [
      'read_output',
      { call: 'c_1', stream: 'STDERR', offset: '0', search: 504 },
      { call: 'c_1', stream: 'stderr', offset: 0, search: '504' },
    ],
  ];
  const needed = { http: { url }, ssh: { target: 'worker' } };
  for (const [tool, given, meant] of plain) {
    it(`${tool} ${JSON.stringify(given)} has one meaning`, async () => {
      const defaults = tool === 'http' ? { method: 'GET' } : {};
      assert.deepEqual(await sentBy(tool, { ...needed[tool], ...given }), {
        ...needed[tool],
        ...defaults,
        ...meant,
      });
    });
  }

  const unclear: [tool: string, given: object, fault: RegExp][] = [
    ['http', { method: 'POST', body: { id: 2 ** 60 } }, /^body: .*digits/],
    ['http', { query: { id: 2 ** 60 } }, /^query: .*digits/],
    ['http', { method: 'POST', body: { a: 1 }, headers: 'Content-Type: text/csv' }, /^body: .*Content-Type/],
    ['http', { query: 'a=1&b=2' }, /^query: .*one parameter or several/],
    ['http', { query: { 'a=b': 'c' } }, /^query: A name/],
    ['http', { headers: { A: { b: 1 } } }, /^headers: 0: /],
    ['http', { url: null }, /^url: It is required$/],
    ['http', { no_wait: 'maybe' }, /^no_wait: /],
    ['http', { header: '' }, /"header"/],
    ['http', { constructor: [] }, /"constructor"/],
    ['ssh', { command: ['ps', 'aux', '|', 'head'] }, /^command: .*one program/],
    ['ssh', { command: ['df -h', 'free -m'] }, /^command: .*one program/],
    ['request_access', { duration: 30 }, /^duration: .*minutes or seconds/],
    ['request_access', { allow: 'ops GET /a\nops GET /b' }, /^allow: Several lines/],
    ['request_access', { allow: { ops: 'GET /a' } }, /^allow: /],
    ['request_access', { max_calls: '0' }, /^max_calls: /],
    ['request_access', { max_calls: 'ten' }, /^max_calls: /],
  ];
  for (const [tool, given, message] of unclear) {
    it(`${tool} ${JSON.stringify(given)} is refused`, () => {
      assert.throws(() => tools[tool].prepare({ ...needed[tool], ...given }), {
        reason: 'invalid_request',
        message,
      });
    });
  }
});
