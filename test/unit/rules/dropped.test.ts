import assert from 'node:assert/strict';
import { decideByPolicy, underMatcher } from '../../../server/src/core/rules';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { catalog, catalogOf, ops, parseCall, policyOf, worker } from './fixtures';

const search = {
  name: 'search',
  summary: 'Search an index',
  class: 'read' as const,
  parameters: { index: { kind: 'name' as const, words: 'in $' } },
  routes: ['POST /$index/_search'],
};
const within = catalogOf([ops, worker], [search]);

describe('a dropped rule', () => {
  const cases: [title: string, kept: string[], dropped: string, verdicts: Record<string, string>][] = [
    [
      'is cut out of a wider route, in any spelling',
      ['ops GET /api/**'],
      'ops GET /api/customers/**',
      { 'GET /api/orders': 'allow', 'GET /api/customers/7': 'refuse', 'GET /api//Customers/7': 'refuse' },
    ],
    [
      'spares the routes inside it',
      ['ops GET /api/health', '?ops GET /api/users/{id}?full=1'],
      'ops GET /api/**',
      { 'GET /api/health': 'allow', 'GET /api/users/7?full=1': 'ask', 'GET /api/other': 'refuse' },
    ],
    [
      'takes what it shares with a route that only overlaps it',
      ['ops GET /*/status'],
      'ops GET /api/**',
      { 'GET /web/status': 'allow', 'GET /api/status': 'refuse' },
    ],
    [
      'is not brought back by the catch-all',
      ['?ops **'],
      'ops DELETE /users/*',
      { 'DELETE /jobs/7': 'ask', 'DELETE /users/7': 'refuse' },
    ],
    [
      'that is the catch-all spares every rule',
      ['ops GET /a/**'],
      'ops **',
      { 'GET /a/b': 'allow', 'GET /b': 'refuse' },
    ],
    [
      'is cut out of a list of API actions',
      ['?ops POST / action=Describe*'],
      'ops POST / action=DescribeSecret',
      { 'POST / action=DescribeKey': 'ask', 'POST / action=Kms.DescribeSecret': 'refuse' },
    ],
    [
      'leaves a route that merely looks like it',
      ['ops GET /users/*'],
      'ops GET /users/*/**',
      { 'GET /users/7': 'allow', 'GET /users/7/keys': 'refuse' },
    ],
    [
      'is cut out of a wider command, in any spelling and in any part of a list',
      ['worker kubectl **', 'worker sudo **'],
      'worker kubectl delete **',
      {
        'kubectl get pods': 'allow',
        'kubectl delete pod a': 'refuse',
        'kubectl -n a delete pod a': 'refuse',
        'sudo kubectl delete pod a': 'refuse',
        'kubectl get pods; kubectl delete pod a': 'refuse',
      },
    ],
    [
      'spares only the commands of a list that a rule inside it covers',
      ['worker systemctl status *', '?worker **'],
      'worker systemctl **',
      {
        'systemctl status api': 'allow',
        'systemctl status api && uptime': 'ask',
        'systemctl status api && systemctl stop api': 'refuse',
        'systemctl stop api > /dev/null': 'refuse',
      },
    ],
    [
      'leaves a command that merely looks like it',
      ['worker kubectl get pods -n *'],
      'worker kubectl get pods',
      { 'kubectl get pods -n a': 'allow', 'kubectl get pods': 'refuse' },
    ],
    [
      'is cut out of a preset',
      ['worker @kubectl-read namespace=a'],
      'worker kubectl get configmaps **',
      { 'kubectl get pods -n a': 'allow', 'kubectl -n a get configmaps': 'refuse' },
    ],
    [
      'that is a preset is cut out of a wider one',
      ['worker @file-read folder=/var'],
      'worker @file-read folder=/var/secrets',
      { 'cat /var/log/a': 'allow', 'cat /var/secrets/a': 'refuse' },
    ],
    [
      'that is a folder is not reached by another spelling of its path, or from a folder above it',
      ['worker @file-read folder=/var'],
      'worker @file-read folder=/var/secrets',
      {
        'cat /var//secrets/a': 'refuse',
        'grep -r key /var': 'refuse',
        'ls -lR /var/': 'refuse',
        'du -a /var': 'refuse',
        'grep -r key /var/log': 'allow',
        'ls -ltr /var': 'allow',
        'grep /var/secrets /var/log/audit': 'allow',
      },
    ],
    [
      'that is a preset is not dodged by a flag that it does not list, a launcher or a path to the program',
      ['worker cat **', 'worker env **', 'worker /bin/cat **'],
      'worker @file-read folder=/etc',
      {
        'cat -A /etc/shadow': 'refuse',
        'cat /tmp/../etc/shadow': 'refuse',
        'env cat /etc/shadow': 'refuse',
        '/bin/cat /etc/shadow': 'refuse',
        'env cat -A /etc/../tmp/a': 'allow',
      },
    ],
    [
      'that names a unit is not reached by reading every unit, by a pattern, or by going further back',
      ['worker @journal-read unit=*'],
      'worker @journal-read unit=db max-since=1h',
      {
        journalctl: 'refuse',
        "journalctl -u 'd*' --since -5m": 'refuse',
        'journalctl -u db --since -2h': 'refuse',
        'journalctl -u api -u db --since -5m': 'refuse',
        'journalctl -u api': 'allow',
        "journalctl -u 'api-*'": 'allow',
      },
    ],
    [
      'that names a namespace is not dodged by naming a context',
      ['worker @kubectl-read namespace=* context=prod'],
      'worker @kubectl-read namespace=vault',
      {
        'kubectl --context prod -n vault get pods': 'refuse',
        'kubectl --context prod -n web get pods': 'allow',
      },
    ],
    [
      'that is a program with no arguments is not dodged by a launcher',
      ['worker sudo **', 'worker ls **'],
      'worker ls',
      { 'sudo ls': 'refuse', 'sudo /bin/ls': 'refuse', 'ls /tmp': 'allow', 'sudo uptime': 'allow' },
    ],
    [
      'that is a preset spares narrower settings, and commands that it covers',
      ['worker @journal-read unit=api-*,db max-since=1h', 'worker journalctl -u web -g *'],
      'worker @journal-read',
      {
        'journalctl -u api-1 --since -5m': 'allow',
        'journalctl -u web -g a': 'allow',
        'journalctl -u web': 'refuse',
      },
    ],
    [
      'spares a preset for its program',
      ['worker @journal-read unit=api'],
      'worker journalctl **',
      { 'journalctl -u api': 'allow' },
    ],
    [
      'that is an HTTP preset is cut out of a wider one',
      ['ops @search index=logs-*'],
      'ops @search index=logs-audit',
      { 'POST /logs-web/_search': 'allow', 'POST /logs-audit/_search': 'refuse' },
    ],
    [
      'spares an HTTP preset inside it',
      ['ops @search index=logs-*'],
      'ops POST /**',
      { 'POST /logs-web/_search': 'allow' },
    ],
  ];
  for (const [title, kept, dropped, verdicts] of cases) {
    it(title, () => {
      const [target] = dropped.split(' ');
      const policy = policyOf(kept, [dropped], within);
      for (const [action, verdict] of Object.entries(verdicts))
        assert.equal(
          decideByPolicy(policy, parseCall(`${target} ${action}`, within.targets())).verdict,
          verdict,
          action,
        );
    });
  }

  it('does not let input through a wider rule because a rule inside it covers the command', () => {
    const policy = policyOf(
      ['worker [stdin] psql **', 'worker psql billing'],
      ['worker [stdin] psql billing **'],
      catalog,
    );
    const verdict = (stdin?: Buffer) =>
      decideByPolicy(policy, parseSshCall({ target: 'worker', command: 'psql billing', stdin }, [worker]))
        .verdict;
    assert.deepEqual([verdict(), verdict(Buffer.from('drop table a'))], ['allow', 'refuse']);
  });

  it('that is a preset is not dodged by sudo or by a second name, and neither is one that asks', () => {
    const [wide, narrow] = [
      'worker @file-read folder=/var sudo=yes',
      'worker @file-read folder=/var/secrets',
    ];
    const verdicts = (policy) =>
      ['cat /var/log/a /var/secrets/a', 'sudo -n cat /var/secrets/a', 'cat /var/log/a /var/secrets2'].map(
        (command) => decideByPolicy(policy, parseCall(`worker ${command}`, [worker])).verdict,
      );
    assert.deepEqual(verdicts(policyOf([wide], [narrow])), ['refuse', 'refuse', 'allow']);
    assert.deepEqual(verdicts(policyOf([wide, `?${narrow}`], [])), ['ask', 'ask', 'allow']);
    const released = underMatcher(catalog, 1);
    assert.deepEqual(verdicts(policyOf([wide, `?${narrow}`], [], released)), ['allow', 'allow', 'allow']);
  });
});
