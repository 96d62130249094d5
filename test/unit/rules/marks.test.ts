import assert from 'node:assert/strict';
import { parseHttpCall } from '../../../server/src/channels/http/rules/call';
import { catalogOf, checkMark, judge, marked, ops, worker } from './fixtures';

describe('marks on an HTTP target', () => {
  const within = marked(ops, {
    '* /admin/**': 'never',
    'DELETE /users/{id}': 'never',
    'GET /export?all=1': 'never',
    'GET /keys': 'never',
  });

  for (const action of [
    ...[
      '/admin',
      '/admin/a',
      '/ADMIN/a',
      '/%61dmin/a',
      '/%2561dmin/a',
      '//admin//a',
      '/admin;x=1/a',
      '/;x/admin/a',
      '/admin%2Fa',
      '/admin\\a',
      '/admin./a',
      '/admin%20/a',
      '/admin%00/a',
      '/ａdmin/a',
      '/admin.json',
    ].map((path) => `GET ${path}`),
    'DELETE /users/7/',
    'DELETE /users/a%2Fb',
    'GET /export?ALL=1',
    'GET /export?all=0&all[]=%31',
    'HEAD /keys',
  ]) {
    it(`refuses ${action} as never, under any rule`, () => {
      assert.equal(judge(['ops * /**'], `ops ${action}`, within).reason, 'not_permitted');
    });
  }

  it('leaves their neighbours alone', () => {
    for (const path of ['/administrators', '/a/admin', '/users/7', '/export?all=0', '/keys/7']) {
      assert.equal(judge(['ops * /**'], `ops GET ${path}`, within).verdict, 'allow');
    }
  });

  it('finds a marked action wherever and however the call names it', () => {
    const aws = marked(ops, { 'POST / action=Terminate*': 'never' });
    const reason = (url, body, ...headers) =>
      judge(
        ['ops * /**'],
        parseHttpCall({ method: 'POST', url, headers, body: Buffer.from(body) }, [ops]),
        aws,
      ).reason;
    assert.equal(reason('/', 'Action=DescribeInstances'), undefined);
    assert.equal(reason('/x?action=terminateInstances', ''), 'not_permitted');
    assert.equal(reason('/', 'Action=DescribeInstances&Action=%54erminateInstances'), 'not_permitted');
    assert.equal(reason('/', '{}', ['x-amz-target', 'Emr_2009.TerminateJobFlows']), 'not_permitted');
    assert.equal(reason('/', '…', ['Content-Encoding', 'gzip']), 'not_permitted');
  });

  it('asks for an unclassed write on production, and only there', () => {
    const call = 'ops POST /query';
    assert.equal(judge([call], call).verdict, 'ask');
    assert.equal(judge([call], call, catalogOf([{ ...ops, production: false }])).verdict, 'allow');
  });

  it('lifts that only for the very route that was classed, and gives the gravest class', () => {
    const classed = marked(ops, {
      'POST /q/**': 'read',
      'POST /q/drop': 'irreversible',
      'POST /void': 'irreversible',
    });
    const answers = ['/q/a', '/Q/a', '/q/drop', '/q/DROP', '/VOID'].map((path) => {
      const decision = judge(['ops POST /**'], `ops POST ${path}`, classed);
      return `${decision.verdict} ${decision.class}`;
    });
    assert.deepEqual(answers, [
      'allow read',
      'ask unclassed',
      'allow irreversible',
      'allow irreversible',
      'ask irreversible',
    ]);
  });

  it('asks on a whole target that is always-ask, but covers nothing more', () => {
    const asking = marked(ops, { '**': 'always-ask' });
    assert.equal(judge(['ops GET /a'], 'ops GET /a', asking).verdict, 'ask');
    assert.equal(judge(['ops GET /a'], 'ops GET /b', asking).verdict, 'refuse');
  });
});

describe('marks on an SSH target', () => {
  const within = marked(worker, {
    reboot: 'never',
    'rm -rf **': 'never',
    'systemctl stop api': 'never',
    'cat /etc/shadow': 'never',
    'kubectl get secret **': 'never',
  });
  const underOwnRule = (command) => judge([`worker ${command}`], `worker ${command}`, within);

  for (const command of [
    'reboot -f',
    '/sbin/reboot',
    "re'boo't",
    'sudo -n -u root /sbin/reboot',
    'env A=1 nice timeout 5 reboot',
    'sh -c "true;re\\"\\"boot"',
    'su --command=reboot',
    'docker exec api reboot',
    'rm -f -r /x',
    'rm /x -vfr',
    'systemctl --no-block stop billing api.service',
    'cat -n //etc/./ssl/../shadow',
    'kubectl -n a get pods,secret',
    'kubectl get secret/db',
  ]) {
    it(`refuses ${command} as never, even under a rule for it`, () => {
      assert.equal(underOwnRule(command).reason, 'not_permitted');
    });
  }

  it('leaves alone commands that only mention them', () => {
    for (const command of [
      'grep reboot /var/log/syslog',
      'rm -f /x',
      'systemctl status api',
      'systemctl stop apid',
    ]) {
      assert.equal(underOwnRule(command).verdict, 'allow');
    }
  });

  it('keeps from the catch-all a command that is more than plain words', () => {
    assert.equal(judge(['?worker **'], 'worker $(echo x)', within).reason, 'not_permitted');
    assert.equal(judge(['worker id'], 'worker $(echo x)', within).missing, undefined);
  });

  it('asks for a marked command anywhere in a list, and shows its class under the catch-all', () => {
    const marks = marked(worker, { 'psql **': 'always-ask', 'dropdb **': 'irreversible' });
    assert.equal(judge(['worker id', 'worker /bin/psql'], 'worker id && /bin/psql', marks).verdict, 'ask');
    assert.equal(
      judge(['?worker **'], 'worker for d in a b; do dropdb $d; done', marks).class,
      'irreversible',
    );
  });

  it('refuses a mark that could never match', () => {
    for (const action of ['', '@host-health', '[finish] reboot', 'a | b', 'GET /x', '* x']) {
      assert.throws(() => checkMark({ action, as: 'never' }, worker), { reason: 'invalid_request' });
    }
    assert.throws(() => checkMark({ action: '/admin', as: 'never' }, ops), { reason: 'invalid_request' });
  });
});

describe('an ask rule inside a wider allow rule', () => {
  it('is not dodged by another spelling', () => {
    assert.equal(judge(['ops GET /**', '?ops GET /admin/**'], 'ops GET //Admin/x').verdict, 'ask');
    assert.equal(
      judge(['worker kubectl **', '?worker kubectl delete **'], 'worker kubectl -n a delete p').verdict,
      'ask',
    );
  });

  it('does not catch a call that a rule names exactly', () => {
    assert.equal(judge(['ops GET /jobs', '?ops GET /jobs/**'], 'ops GET /jobs').verdict, 'allow');
    assert.equal(
      judge(['worker deploy --dry-run api', '?worker deploy api'], 'worker deploy --dry-run api').verdict,
      'allow',
    );
  });
});
