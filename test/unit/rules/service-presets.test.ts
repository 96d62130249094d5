import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { http } from '../../../server/src/channels/http';
import { servicePresets } from '../../../server/src/channels/http/service-presets';
import {
  decide,
  decideByPolicy,
  describePolicy,
  sampleCall,
  underMatcher,
} from '../../../server/src/core/rules';
import { liesInside } from '../../../server/src/core/rules/dropped';
import { catalog, catalogOf, httpTarget, judge, marked, ops, policyOf, rulesOf } from './fixtures';

const verdictOf = (rule: string, action: string) => judge([`ops ${rule}`], `ops ${action}`).verdict;
const viewOf = (rules: string[], within = catalog) => describePolicy(policyOf(rules, [], within)).rules[0];
const request = (method: string, path: string, body: string | Buffer, headers: string[]) =>
  http.parseCall({ method, url: `ops${path}`, headers, body_base64: Buffer.from(body).toString('base64') }, [
    ops,
  ]);
const json = ['Content-Type: application/json'];
const graphql = (query: string, more = {}) =>
  request('POST', '/graphql', JSON.stringify({ query, ...more }), json);

function table(rule: string, cases: { allow?: string[]; refuse?: string[] }) {
  for (const [verdict, actions] of Object.entries(cases))
    for (const action of actions)
      it(`${rule}: ${verdict} ${action}`, () => assert.equal(verdictOf(rule, action), verdict));
}

describe('service presets', () => {
  const rules = [
    '@kubernetes-read namespace=shop,billing',
    '@prometheus-read',
    '@github-read repo=acme/shop,acme/web-*',
    '@git-read repo=acme/*',
    '@s3-read bucket=logs',
  ].map((action) => `ops ${action}`);

  for (const text of rules) {
    it(`${text} is shown as a read with no prompt, also beside a write that asks`, () => {
      const {
        class: actionClass,
        asks,
        exceptions,
        warnings,
      } = viewOf([text, ...rules.filter((other) => other !== text), '?ops PATCH /apis/apps/**']);
      assert.deepEqual([actionClass, asks, exceptions], ['read', false, undefined]);
      assert.equal(warnings.length, Number(text.includes('github')), warnings.join());
      assert.equal(judge([text], sampleCall(rulesOf([text])[0], catalog)!).verdict, 'allow');
    });
  }

  it('are unknown to a grant or role of matcher version 1', () => {
    assert.equal(servicePresets.length, rules.length);
    assert.deepEqual(http.presets!.builtIn(1), []);
  });

  table('@kubernetes-read namespace=shop', {
    allow: ['GET /apis/argoproj.io/v1alpha1/namespaces/shop/rollouts/web', 'HEAD /version'],
    refuse: [
      ...[
        'secrets',
        'Secrets/a',
        '%73ecrets',
        'secrets;x',
        'secrets.json',
        'secrets%3F',
        'vms/a/console',
      ].map((end) => `GET /apis/example.io/v1/namespaces/shop/${end}`),
      'GET /apis/example.io/v1/watch/namespaces/shop/secrets',
      'GET /apis/apps/v1/deployments',
      'GET /apis/apps/v1%2Fdeployments',
      'GET /api/v1/namespaces/shop/pods/../secrets',
      'GET /api/v1/namespaces/shop/pods/a%252Fexec',
      'GET /api/v1/namespaces/shop-2/pods',
      'GET /logs/kube-apiserver.log',
      'POST /apis/authorization.k8s.io/v1/subjectaccessreviews',
    ],
  });
  table('@s3-read bucket=logs', {
    refuse: ['?prefix=a;policy', '?Policy', '?%70olicy', '/a?acl', '/?tagging', `?${'k'.repeat(300)}`].map(
      (end) => `GET /logs${end}`,
    ),
  });
  table('@s3-read bucket=logs', { allow: ['GET /logs/a?tagging'] });
  it('@s3-read takes the bucket from a host of AWS that names one', () => {
    const within = catalogOf([httpTarget('s3', 'https://logs.s3.eu-west-1.amazonaws.com')]);
    const verdicts = ['/?list-type=2', '/minio/app.log?tagging', '/?policy', '/?tagging'].map(
      (path) => judge(['s3 @s3-read bucket=logs'], `s3 GET ${path}`, within).verdict,
    );
    assert.deepEqual(verdicts, ['allow', 'allow', 'refuse', 'refuse']);
    assert.throws(() => rulesOf(['s3 @s3-read bucket=web'], within), /s3 is the bucket logs/);
  });
  table('@kubernetes-read namespace=*', {
    allow: ['GET /api/v1/pods', 'GET /apis/apps/v1/deployments', 'GET /api/v1/namespaces'],
    refuse: ['GET /api/v1/secrets', 'GET /api/v1/nodes', 'GET /apis/oauth.openshift.io/v1/oauthaccesstokens'],
  });
  table('@kubernetes-read namespace=shop*', { refuse: ['GET /api/v1/pods'] });
  it('a namespace that is dropped, or asks, is not read through a list of all', () => {
    const [all, billing] = ['*', 'billing'].map((name) => `ops @kubernetes-read namespace=${name}`);
    const verdicts = (policy) =>
      ['/api/v1/pods', '/api/v1/namespaces/shop/pods'].map(
        (path) => decideByPolicy(policy, request('GET', path, '', [])).verdict,
      );
    assert.deepEqual(verdicts(policyOf([all], [billing])), ['refuse', 'allow']);
    assert.deepEqual(verdicts(policyOf([all, `?${billing}`], [])), ['ask', 'allow']);
  });
  it('a mark, an ask rule and a dropped rule also hold at the legacy path for a watch', () => {
    const [rule, route] = [
      'ops @kubernetes-read namespace=shop',
      'GET /api/v1/namespaces/shop/configmaps/**',
    ];
    const call = request('GET', '/api/v1/watch/namespaces/shop/configmaps', '', []);
    const decisions = [
      judge([rule], call, marked(ops, { [route]: 'never' })),
      judge([rule, `?ops ${route}`], call),
      decideByPolicy(policyOf([rule], [`ops ${route}`]), call),
    ];
    assert.deepEqual(
      decisions.map(({ verdict }) => verdict),
      ['refuse', 'ask', 'refuse'],
    );
  });
  it('@git-read takes a compressed fetch, and nothing that could name the service for a push', () => {
    const post = (query: string, body: string | Buffer, ...headers: string[]) =>
      judge(
        ['ops @git-read repo=acme/*'],
        request('POST', `/acme/new/git-upload-pack${query}`, body, headers),
      ).verdict;
    const verdicts = [
      post(
        '',
        gzipSync('0000'),
        'Content-Type: application/x-git-upload-pack-request',
        'Content-Encoding: gzip',
      ),
      post('?service=git-receive-pack', ''),
      post('', 'service=git-receive-pack', 'Content-Type: application/x-www-form-urlencoded'),
      post('', '--a', 'Content-Type: multipart/form-data; boundary=a'),
    ];
    assert.deepEqual(verdicts, ['allow', 'refuse', 'refuse', 'refuse']);
  });
  table('@git-read repo=*', {
    allow: ['POST /a/b.git/git-upload-pack'],
    refuse: ['GET /a/b.git/info/refs', 'POST /a/b/c/git-upload-pack'],
  });
  const search = (q: string) => `GET /search/issues?q=${encodeURIComponent(q)}`;
  table('@github-read repo=acme/shop', {
    allow: ['repo:acme/shop', '(slow "time out") -label:"won\'t fix" repo:Acme/Shop created:>2026-01-01'].map(
      search,
    ),
    refuse: [
      'GET /repos/acme/shop-2',
      'GET /repos/acme/shop/secret-scanning/alerts',
      'GET /repos/acme/shop/Hooks',
      ...[
        'password',
        '"a repo:acme/shop b"',
        '/a repo:acme/shop b/',
        '-repo:acme/shop',
        '- repo:acme/shop',
        'NOT repo:acme/shop',
        '-(repo:acme/shop)',
        'repo:acme/shop OR password',
        'repo:acme/shop org:acme',
        'repo:acme/shop REPO:acme/payroll',
        'repo:acme/shop repo:acme/payroll',
        'repo:acme/shop,acme/payroll',
        'repo:acme/shop a"b" org:acme',
        'a) repo:acme/shop (b',
      ].map(search),
      `${search('repo:acme/shop')}&q=password`,
    ],
  });

  it('is offered, with the names of a refused call that it would cover', () => {
    const offerFor = (call) => /, (@.*) covers/.exec(judge(['ops GET /status'], call).hint)?.[1];
    for (const [call, offer] of [
      ['ops GET /api/v1/namespaces/shop/pods', '@kubernetes-read namespace=shop'],
      ['ops POST /api/v1/query', '@prometheus-read'],
      ['ops GET /repos/acme/shop/pulls', '@github-read repo=acme/shop'],
      [graphql('{ repository(owner: "acme", name: "shop") { id } }'), '@github-read repo=acme/shop'],
      ['ops POST /acme/shop.git/git-upload-pack', '@git-read repo=acme/shop'],
      ['ops GET /api/v1/namespaces/shop/secrets'],
      ['ops GET /api/v1/namespaces/*/pods'],
      ['ops GET /orders/7'],
    ])
      assert.equal(offerFor(call), offer);
  });

  it('refuses an owner alone, which would cover all that it owns', () => {
    for (const text of ['@github-read repo=acme', '@git-read repo=acme*', '@git-read repo=acme/'])
      assert.throws(() => rulesOf([`ops ${text}`]), /takes OWNER\/NAME/);
  });

  it('proves that a rule lies inside a wider one, and no more', () => {
    const isInside = (inner: string, outer: string) => {
      const [own, other] = rulesOf([`ops ${inner}`, `ops ${outer}`]);
      return liesInside(own.pattern, other.pattern, http);
    };
    for (const [inner, outer] of [
      ['@kubernetes-read namespace=shop', '@kubernetes-read namespace=*'],
      ['GET /apis/apps/v1/namespaces/shop/deployments', 'GET /apis/**'],
      ['@github-read repo=acme/shop', '@github-read repo=acme/*'],
      ['@s3-read bucket=logs', '@s3-read bucket=*'],
      ['POST /graphql graphql=query', 'POST /graphql'],
      ['GET /{kind=a|b}', 'GET /*'],
    ])
      assert.deepEqual([isInside(inner, outer), isInside(outer, inner)], [true, false], inner);
    assert.ok(!isInside('GET /logs/**', '@s3-read bucket=logs'));
    assert.ok(!isInside('GET /repos/acme/shop/** log=ref', '@github-read repo=acme/shop'));
  });

  describe('logging', () => {
    const factsOf = (call) => judge(['ops @prometheus-read'], call).facts;

    it('keeps every value of a key, from the query and the form', () => {
      const facts = factsOf(request('POST', '/api/v1/series?match[]=a', 'match%5B%5D=b&start=1', []));
      assert.equal(facts.submitted, 'POST /api/v1/series?match%5B%5D=a&match%5B%5D=b&start=1');
      assert.equal(facts.query_omitted, undefined);
    });

    it('redacts a value before it is encoded, and marks where a long one is cut', () => {
      const { submitted, values } = factsOf(
        request('POST', '/api/v1/query', `query=up{password="hunter2"}${'x'.repeat(9000)}`, []),
      );
      assert.doesNotMatch(submitted, /hunter2/);
      assert.match(values.query, /^up.{4000,4100}…\[cut\]$/);
    });

    it('refuses a body that would hide the query from the log', () => {
      const call = request('POST', '/api/v1/query', '--a', ['Content-Type: multipart/form-data; boundary=a']);
      assert.match(judge(['ops @prometheus-read'], call).hint, /encoded or too long/);
    });
  });
});

describe('GraphQL', () => {
  const mutation = 'mutation M { deleteIssue }';
  const raw = (body: string | Buffer, headers = json, path = '/graphql') =>
    request('POST', path, body, headers);
  const plain = JSON.stringify({ query: '{ viewer { login } }' });
  const anyRepo = ['ops @github-read repo=*'];

  it('a query is a read, even if it speaks of a mutation', () => {
    for (const call of [
      graphql('# mutation\nquery { mutation: node(id: "mutation {") { id } }'),
      raw(plain, []),
    ]) {
      const { verdict, class: actionClass } = judge(anyRepo, call);
      assert.deepEqual([verdict, actionClass], ['allow', 'read']);
    }
  });

  const unsure = {
    'a mutation picked by operationName': [
      graphql(
        `
          query Q {
            a
          }
          ${mutation}
        `,
        { operationName: 'M' },
      ),
      /only queries/,
    ],
    'a mutation that operationName leaves aside': [
      graphql(
        `
          query Q {
            a
          }
          ${mutation}
        `,
        { operationName: 'Q' },
      ),
      /only queries/,
    ],
    'a batch': [raw(`[${plain},${JSON.stringify({ query: mutation })}]`), /one JSON object/],
    'a second object': [raw(plain + JSON.stringify({ query: mutation })), /one JSON object/],
    'a key twice': [raw(`{"query":"${mutation}","\\u0071uery":"{a}"}`), /key twice/],
    'a variable twice': [raw('{"query":"{a}","variables":{"a":1,"a":2}}'), /key twice/],
    'a key in another case': [graphql('{a}', { Query: mutation }), /one JSON object/],
    'a persisted query': [graphql('{a}', { extensions: { persistedQuery: {} } }), /one JSON object/],
    'a query string': [raw(plain, json, '/graphql?query=mutation%7Ba%7D'), /no query string/],
    'a form inside the JSON': [
      raw('{"query":"{a}","operationName":"&query=mutation{a}&"}', []),
      /Content-Type/,
    ],
    compression: [raw(gzipSync(plain), [...json, 'Content-Encoding: gzip']), /encoded/],
    'another charset': [raw(plain, ['Content-Type: application/json; charset=utf-7']), /encoded/],
    'a comment that ends in a lone carriage return': [graphql('{a} #\r{b}'), /control character/],
    'a block string': [graphql('{a(b: """\\""" """)}'), /block string/],
    'a syntax error': [graphql('{\n a('), /line 2, column 4/],
    'deep nesting': [graphql(`{a(b:${'['.repeat(20_000)}`), /40 levels/],
    'many tokens': [graphql(`{${'a '.repeat(20_000)}}`), /10,000 tokens/],
    'a large body': [graphql('{a}', { variables: { a: 'x'.repeat(70_000) } }), /64 KiB/],
    'no body': [raw(''), /one JSON object/],
  } as const;
  for (const [name, [call, why]] of Object.entries(unsure)) {
    it(`${name} is no read, and a never mark on mutations catches it`, () => {
      const { verdict, hint } = judge(anyRepo, call);
      assert.equal(verdict, 'refuse');
      assert.match(hint, why);
      const within = marked(ops, { 'POST /graphql graphql=mutation': 'never' });
      assert.equal(judge(['ops POST /graphql'], call, within).reason, 'not_permitted');
    });
  }

  it('a refused mutation comes with a rule that asks for it', () => {
    const { hint, missing } = judge(anyRepo, graphql(mutation));
    assert.match(hint, /it is a GraphQL mutation/);
    assert.deepEqual(missing, [{ text: 'ops POST /graphql graphql=mutation', mode: 'ask' }]);
    assert.equal(judge([...anyRepo, missing[0].text], graphql(mutation)).verdict, 'ask');
    assert.equal(judge(anyRepo, graphql('subscription { a }')).verdict, 'refuse');
  });

  it("on another API, an approver's mark makes queries reads, and only those", () => {
    const within = marked(ops, { 'POST /graphql graphql=query': 'read' });
    const verdicts = ['{a}', mutation].map(
      (text) => judge(['ops POST /graphql'], graphql(text), within).verdict,
    );
    assert.deepEqual(verdicts, ['allow', 'ask']);
    assert.equal(viewOf(['ops POST /graphql'], within).asks, false);
  });

  describe('under repo=', () => {
    const judged = (query: string, variables?: object) =>
      judge(['ops @github-read repo=acme/shop,acme/web'], graphql(query, { variables }));
    const shop = (fields: string) => `{ repository(owner: "acme", name: "shop") { ${fields} } }`;

    it('may read each of the repositories in one query', () => {
      const query =
        'query($n: String!) { a: repository(owner: "acme", name: "shop") { id } repository(owner: "acme", name: $n) { id } }';
      assert.equal(judged(query, { n: 'web' }).verdict, 'allow');
      assert.match(judged(query, { n: 'payroll' }).hint, /reads "acme\/payroll"/);
      assert.match(judged(query).hint, /needs name once/);
    });

    for (const query of [
      '{ repository: node(id: "R_1") { id } }',
      '{ repository(owner: "acme", name: "shop", name: "payroll") { id } }',
      '{ viewer { repositories { nodes { name } } } }',
      '{ search(query: "repo:acme/shop", type: USER) { userCount } }',
      '{ search(query: "password", type: ISSUE) { issueCount } }',
      '{ ...A } fragment A on Query { __typename } fragment A on Query { organization(login: "acme") { id } }',
      `query A ${shop('id')} query B { organization(login: "acme") { id } }`,
      shop('owner { repository(name: "payroll") { id } }'),
      shop('parent { issues { nodes { title } } }'),
      shop('issue(number: 1) { parent { body } }'),
      shop('issueType(name: "Bug") { issues { nodes { body } } }'),
      shop('issues: forks { nodes { id } }'),
      `${shop('...F parent { ... on Repository { ...F } }')} fragment F on Repository { object(expression: "HEAD:") { id } }`,
    ]) {
      it(`refuses ${query}`, () => assert.equal(judged(query).verdict, 'refuse'));
    }

    it('walks fragments that double at each step, or form a cycle, once', () => {
      const fragments = Array.from(
        { length: 900 },
        (_, n) => `fragment F${n} on R{...F${(n + 1) % 900} ...F${(n + 1) % 900}}`,
      );
      assert.equal(judged(shop('...F0') + fragments.join('')).verdict, 'allow');
    });

    it('a dropped repository is refused, and the others are not', () => {
      const policy = policyOf(['ops @github-read repo=acme/*'], ['ops @github-read repo=acme/shop']);
      const verdicts = ['SHOP', 'web'].map(
        (name) => decideByPolicy(policy, graphql(shop('id').replace('shop', name))).verdict,
      );
      assert.deepEqual(verdicts, ['refuse', 'allow']);
    });
  });
});

describe('the warning of Kubernetes Secrets', () => {
  const warns = (action: string, base = '', host = 'k8s.invalid') =>
    viewOf([`k8s ${action}`], catalogOf([httpTarget('k8s', `https://${host}${base}`)])).warnings.some(
      (text) => text.includes('Secrets'),
    );

  for (const [action, base = ''] of [
    ['GET /api/v1/namespaces/checkout/**'],
    ['GET /api/v1/namespaces/checkout/{kind}'],
    ['GET /api/v1/namespaces/checkout/%73ecrets/db'],
    ['GET /api/v1/namespaces/checkout/secrets/'],
    ['GET /api/v1/namespaces/checkout/secrets%2Fdb'],
    ['GET /api/v1/namespaces/checkout/{kind=pods|secrets}'],
    ['PATCH /api/v1/namespaces/*/s{rest}/*'],
    ['GET /api/v1/watch/**'],
    ['GET /api/v1/*'],
    ['GET /**'],
    ['GET /k8s/clusters/c-1/api/v1/secrets'],
    ['GET /k8s/clusters/c-1/**'],
    ['GET /k8s/**'],
    ['GET /clusters/*/*/v1/secrets', '/k8s'],
    ['GET /api/v1/namespaces/checkout/** action=List'],
    ['GET /** action=List'],
    ['GET /namespaces/shop/**', '/api/v1'],
    ['GET /*/v1/secrets', '/k8s/clusters/c-1'],
    ['@s3-read bucket=api'],
  ]) {
    it(`is on ${action} ${base}`, () => assert.ok(warns(action, base)));
  }

  for (const action of [
    'GET /api/v1/namespaces/*/pods/**',
    'GET /apis/**',
    'GET /checkout/**',
    'GET /k8s/clusters/c-1/apis/**',
    'POST / action=List*',
    '@kubernetes-read namespace=*',
  ])
    it(`is not on ${action}`, () => assert.ok(!warns(action)));

  it('is not on a public service, but is on a host that only looks like one', () => {
    const hosts = [
      'api.datadoghq.com',
      'acme.okta.com',
      'github.com.acme.invalid',
      'a.gr7.eu-west-1.eks.amazonaws.com',
    ];
    for (const action of ['GET /api/v1/**', 'GET /**'])
      assert.deepEqual(
        hosts.map((host) => warns(action, '', host)),
        [false, false, true, true],
      );
  });

  it('is on the card of one call, and the suggested rule asks', () => {
    const call = 'ops GET /api/v1/namespaces/shop/secrets/db';
    assert.match(judge(['?ops **'], call).warnings.join(), /Secrets/);
    assert.equal(judge(['ops @kubernetes-read namespace=shop'], call).missing[0].mode, 'ask');
  });
});

describe('HEAD', () => {
  const head = http.parseCall({ method: 'HEAD', url: 'ops/a' }, [ops]);
  const preset = { name: 'mine', summary: 'Reads', routes: ['GET /a'] };
  const within = catalogOf([ops], [preset]);

  for (const rule of ['ops GET /a', 'ops @mine']) {
    it(`is covered by ${rule}, but not under matcher version 1`, () => {
      const verdicts = [within, underMatcher(within, 1)].map(
        (each) => decide(rulesOf([rule], each), head, each).verdict,
      );
      assert.deepEqual(verdicts, ['allow', 'refuse']);
    });
  }

  it('does not cover GET, and a card shows when it alone asks', () => {
    assert.equal(verdictOf('HEAD /a', 'GET /a'), 'refuse');
    assert.match(viewOf(['ops GET /a', '?ops HEAD /a']).warnings.join(), /"ops HEAD \/a" ask each time/);
  });
});
