import assert from 'node:assert/strict';
import { parseHttpCall } from '../../../server/src/channels/http/rules/call';
import { catalogOf, httpTarget, judge, ops, worker } from './fixtures';

const call = (url: string, more = {}, targets = [ops]) =>
  parseHttpCall({ method: 'GET', url, headers: [], ...more }, targets);

function table(rule: string, runs: string[], refused: string[]) {
  describe(rule, () => {
    const decision = (path) => judge([`ops ${rule}`], call(`https://ops.example.internal${path}`));
    for (const path of runs) {
      it(`sends ${path} unchanged`, () => assert.equal(decision(path).action?.path, path));
    }
    for (const path of refused) {
      it(`refuses ${path}`, () => assert.equal(decision(path).reason, 'out_of_scope'));
    }
  });
}

describe('rules for URLs', () => {
  table(
    'GET /projects/group%2Fproject/jobs',
    ['/projects/group%2Fproject/jobs', '/projects/group%2fproject/%6Aobs?page=2'],
    ['/projects/group/project/jobs', '/projects/group%252Fproject/jobs', '/Projects/group%2Fproject/jobs'],
  );
  table(
    'GET /status/**',
    ['/status/', '/status/a/b', '/status/a%2Fb', '/status/..a/.well-known/a..b', '/status/a?next=../b'],
    [
      '/status',
      '/statusx/a',
      '//status/a',
      ...[
        '..',
        '.',
        '%2e%2e',
        '.%2E',
        '%252e%252e',
        '%25252525252e.',
        '..;',
        '..;x=1',
        '..%00',
        '..%20',
        '%c0%ae%c0%ae',
        '%u002e%u002e',
        '．．',
        'a%2F..%2F..',
        'a\\..\\..',
        'a%5c..',
      ].map((dots) => `/status/${dots}/admin`),
      '/status/a%2F..%2Fadmin',
    ],
  );
  table(
    'GET /users/{id}/keys/*',
    ['/users/7/keys/a', '/users/a%40b.example/keys/x:y'],
    [
      '/users//keys/a',
      '/users/;/keys/a',
      '/users/a%2Fb/keys/a',
      '/users/7/keys/a%252Fb',
      '/users/7/keys/a%5Cb',
      '/users/7/keys/',
      '/users/7/keys/a/b',
    ],
  );
  table('GET /jobs/{job}:logs', ['/jobs/7:logs'], ['/jobs/:logs', '/jobs/7:cancel', '/jobs/7']);
  table(
    'GET /logs?service=checkout',
    ['/logs?limit=5&service=checkout', '/logs?service=%63heckout&services=x'],
    [
      '/logs',
      '/logs?service=Checkout',
      '/logs?service=checkout,billing',
      '/logs?x=1;service=checkout',
      '/logs?x=1#&service=checkout',
      ...['&service', '&serv%69ce', '&Service', '&service[]', '&+service', '&x=1;service'].map(
        (key) => `/logs?service=checkout${key}=billing`,
      ),
    ],
  );

  it('names the slash when only a trailing slash differs', () => {
    assert.match(
      judge(['ops GET /other', 'ops GET /status'], 'ops GET /status/').hint,
      /has a trailing slash/,
    );
    assert.match(judge(['ops GET /status/'], 'ops GET /status').hint, /lacks the trailing slash/);
  });

  it('lets no dot segment out of the base path, even under the catch-all', () => {
    assert.equal(judge(['?ops **'], 'ops GET /a/../b').verdict, 'refuse');
    assert.equal(judge(['?ops **'], 'ops DELETE /a').verdict, 'ask');
  });

  it('refuses a bound query key that a form body repeats or could hide', () => {
    const staging = catalogOf([{ ...ops, production: false }]);
    const verdict = (body, ...headers) =>
      judge(
        ['ops POST /logs?service=a'],
        call('ops/logs?service=a', { method: 'POST', body: Buffer.from(body), headers }),
        staging,
      ).verdict;
    assert.equal(verdict('limit=1'), 'allow');
    assert.equal(verdict('{"q":"x&service=b"}', ['Content-Type', 'application/json']), 'allow');
    assert.equal(verdict('limit=1&service=b'), 'refuse');
    assert.equal(verdict('…', ['Content-Encoding', 'gzip']), 'refuse');
    assert.equal(verdict('…', ['Content-Type', 'multipart/form-data; boundary=x']), 'refuse');
  });

  it('escapes what cannot go on the wire, once, and drops the fragment', () => {
    assert.equal(
      call('ops/é b?q=up{a="5%"}[1m]%20#top').action.path,
      '/%C3%A9%20b?q=up%7Ba=%225%25%22%7D%5B1m%5D%20',
    );
    assert.throws(() => call('ops/a\r\nHost: b'), { reason: 'invalid_request' });
  });

  describe('finding the target', () => {
    const api = httpTarget('api', 'https://API.Example.com/');
    const v2 = httpTarget('v2', 'https://api.example.com/v2');

    it('takes any spelling of its origin, and no other origin', () => {
      assert.equal(call('HTTPS://api.EXAMPLE.com:443/a', {}, [api]).action.url, 'https://api.example.com/a');
      for (const origin of [
        'https://api.example.com:8443',
        'http://api.example.com',
        'https://api.example.com.example.net',
      ]) {
        assert.throws(() => call(`${origin}/a`, {}, [api]), { reason: 'out_of_scope' });
      }
    });

    it('refuses a URL with a login in it, without quoting it', () => {
      for (const url of [
        'https://me:hunter2@api.example.com/',
        'https://api.example.com\\@hunter2.example/',
      ]) {
        assert.throws(() => call(url, {}, [api]), { reason: 'invalid_request', message: /^(?!.*hunter2)/ });
      }
    });

    it('picks the longest base path by whole segments, and refuses a tie', () => {
      const pick = (path) => call(`https://api.example.com${path}`, {}, [api, v2]).target;
      assert.deepEqual(['/v2/a', '/v2', '/%762/a', '/v22', ''].map(pick), ['v2', 'v2', 'v2', 'api', 'api']);
      assert.throws(
        () => call('https://api.example.com/v2/a', {}, [v2, { ...v2, name: 'twin' }]),
        /v2 and twin/,
      );
    });

    it('takes a path after the name, or alone if the grant has one HTTP target', () => {
      for (const url of ['v2/a?b', 'v2:/a?b', '/a?b']) {
        assert.equal(call(url, {}, [v2, worker]).action.url, 'https://api.example.com/v2/a?b');
      }
      assert.throws(() => call('/a', {}, [api, v2]), { reason: 'invalid_request' });
      assert.throws(() => call('worker/a', {}, [v2, worker]), { reason: 'out_of_scope' });
    });
  });

  for (const name of [
    'Host',
    'authorization',
    'Cookie',
    'X-HTTP-Method-Override',
    'X_Method_Override',
    'X-Original-URL',
    'X-Forwarded-Host',
    'Proxy-Authorization',
    'Transfer-Encoding',
    'Content-Length',
    'Connection',
    'Impersonate-User',
  ]) {
    it(`refuses the header ${name}, naming it`, () => {
      assert.throws(() => call('ops/', { headers: [[name, 'x']] }), {
        reason: 'invalid_request',
        message: new RegExp(name),
      });
    });
  }

  it('refuses a header that would break the request, and a method override in the query or a form', () => {
    for (const more of [
      { headers: [['A', 'b\r\nHost: c']] },
      { headers: [['Host ', 'c']] },
      { method: 'GET /x' },
      { method: 'connect' },
      { url: 'ops/?%5Fmethod=DELETE' },
      { method: 'POST', body: Buffer.from('a=1&_method=DELETE') },
    ]) {
      assert.throws(() => call('ops/', more), { reason: 'invalid_request' });
    }
  });

  describe('a multipart form', () => {
    const form = (head: string, content = 'DELETE') =>
      call('ops/', {
        method: 'POST',
        headers: [['Content-Type', 'multipart/form-data; boundary=b']],
        body: Buffer.from(`--b\r\n${head}\r\n\r\n${content}\r\n--b--\r\n`),
      });

    it('is refused if a part is named as a method override, in any spelling', () => {
      const names = [
        'name="_method"',
        'name=_method',
        "NAME='.method'",
        'name="_me\\thod[]"',
        "name*=utf-8''%5Fmethod",
      ];
      for (const head of [
        ...names.map((name) => `Content-Disposition: form-data; ${name}`),
        `Content-Disposition: form-data;\r\n${' '.repeat(5000)}name="_method"`,
        'Content-ID: _method',
      ])
        assert.throws(() => form(head), /may not set the parameter _method/, head.slice(0, 60));
    });

    it('may have similar names, and a file that quotes one', () => {
      for (const name of ['name="payment_method"', 'name="_methods"', 'name="page"; filename="_method"']) {
        const { action } = form(
          `Content-Disposition: form-data; ${name}`,
          '<input type="hidden" name="_method">',
        );
        assert.equal(action.method, 'POST');
      }
    });
  });

  it('refuses a URL, headers or a body past the limit', () => {
    for (const more of [
      { url: `ops/?${'a'.repeat(65536)}` },
      { url: `ops/${'a'.repeat(8192)}` },
      { headers: [['A', 'b'.repeat(32768)]] },
      { body: Buffer.alloc(8 * 1024 * 1024 + 1) },
    ]) {
      assert.throws(() => call('ops/', more), { reason: 'too_large' });
    }
  });

  it('logs the template, and keeps values and only the named query keys for the protected part', () => {
    const rules = ['ops GET /v2/**', 'ops GET /v2/invoices/{invoice}?view={view}'];
    const { facts } = judge(rules, 'ops get /v2/invoices/in%2042?card=4242&view=a+b');
    assert.deepEqual(facts, {
      operation: 'GET /v2/invoices/{invoice}',
      submitted: 'GET /v2/invoices/in%2042?view=a%20b',
      query_omitted: true,
      identifiers: ['in 42', 'a b'],
      values: { invoice: 'in 42', view: 'a b' },
    });
    assert.equal(judge(rules.slice(1), `ops ${facts.submitted}`).verdict, 'allow');
  });

  it('logs no part of a refused path for the long term, and offers a rule that covers it', () => {
    const { facts, nearest, missing } = judge(
      ['ops GET /a', 'ops GET /logs?service=a'],
      'ops GET /logs?service=b&card=1',
    );
    assert.deepEqual(facts, {
      operation: 'GET',
      submitted: 'GET /logs',
      query_omitted: true,
      identifiers: ['logs'],
    });
    assert.equal(nearest, 'ops GET /logs?service=a');
    assert.deepEqual(missing, [{ text: 'ops GET /logs?service=b', mode: 'allow' }]);
  });

  describe('an API that is all POST /', () => {
    const staging = catalogOf([{ ...ops, production: false }]);
    const rules = ['ops POST / action=FilterLogEvents,Describe*'];
    const post = (query, body, ...headers) =>
      judge(rules, call(`ops/${query}`, { method: 'POST', body: Buffer.from(body), headers }), staging);
    const target = ['X-Amz-Target', 'Logs_20140328.FilterLogEvents'];
    const json = ['Content-Type', 'application/x-amz-json-1.1'];

    it('finds the action in the header, the form or the query, and logs it', () => {
      for (const [decision, action] of [
        [post('', '{}', target, json), target[1]],
        [post('', 'Version=1&Action=DescribeInstances'), 'DescribeInstances'],
        [post('?Action=DescribeVolumes', ''), 'DescribeVolumes'],
      ] as const) {
        assert.equal(decision.facts.operation, `POST / action=${action}`);
        assert.equal(judge(rules, `ops ${decision.facts.submitted}`, staging).verdict, 'allow');
      }
    });

    it('refuses another action, none, two, or one that could be hidden', () => {
      for (const decision of [
        post('', 'Action=TerminateInstances'),
        post('', 'Action=FilterLogEventsAndMore'),
        post('', ''),
        post('?Action=DescribeInstances', 'Action=TerminateInstances'),
        post('', 'Action=DescribeInstances&%41ction=TerminateInstances'),
        post('', '{&Action=TerminateInstances', target, json),
        post('', '{&%41ction=TerminateInstances', target, json),
        post('', '{}', target, ['x-amz-target', 'Logs_20140328.DeleteLogGroup']),
        post('', '…', target, ['Content-Encoding', 'gzip']),
      ]) {
        assert.equal(decision.verdict, 'refuse');
      }
    });

    it('does not take a GET that names an action for a read', () => {
      assert.equal(judge(['ops GET /**'], 'ops GET /?Action=TerminateInstances').verdict, 'ask');
    });
  });
});
