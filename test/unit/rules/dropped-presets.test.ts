import assert from 'node:assert/strict';
import { http } from '../../../server/src/channels/http';
import { decideByPolicy } from '../../../server/src/core/rules';
import { catalog, ops, parseCall, policyOf } from './fixtures';

describe('a dropped rule beside a kept rule of the same preset', () => {
  const kube = (names: string) => `ops @kubernetes-read namespace=${names}`;
  const cases: [kept: string, dropped: string, runs: string[], refused: string[]][] = [
    ...['shop', '*', 'shop,billing', 'shop,bill*'].map((names): (typeof cases)[number] => [
      kube(names),
      kube('billing'),
      ['GET /apis', 'GET /api/v1', 'GET /openapi/v3/api/v1', 'GET /api/v1/namespaces/shop/pods'],
      [
        'GET /api/v1/namespaces/billing/pods',
        'GET /api/v1/watch/namespaces/billing/pods',
        'GET /api/v1/pods',
      ],
    ]),
    [kube('shop'), 'ops GET /apis', ['GET /api'], ['GET /apis']],
    ['ops GET /**', kube('billing'), ['GET /metrics'], ['GET /apis']],
    [
      'ops @github-read repo=acme/*',
      'ops @github-read repo=acme/pay',
      ['GET /rate_limit'],
      ['GET /repos/acme/pay'],
    ],
    [
      'worker @docker-read container=*',
      'worker @docker-read container=db',
      ['docker ps'],
      ['docker logs db'],
    ],
    [
      'worker @triage folder=/var sudo=yes',
      'worker @triage folder=/var/private sudo=yes',
      ['uptime', 'sudo dmesg', 'cat /var/log/syslog'],
      ['cat /var/private/a', 'grep -r key /var', 'uptime; ls /var/private'],
    ],
    ['worker @triage url=http://a/*', 'worker @triage url=http://a/b', ['uptime'], ['curl http://a/b']],
    [
      'worker @triage context=a,b',
      'worker @triage context=b',
      ['uptime', 'kubectl --context a get nodes'],
      ['kubectl --context b get nodes'],
    ],
    ['worker @triage folder=/var/log', 'worker @triage', [], ['uptime']],
    [
      'worker @journal-read unit=* max-since=1h',
      'worker @journal-read unit=db max-since=1h',
      ['journalctl -u web --since -5m'],
      ['journalctl --since -5m', 'journalctl -u db --since -5m'],
    ],
  ];
  for (const [kept, dropped, runs, refused] of cases) {
    it(`${kept} without ${dropped} runs ${runs[0] ?? 'nothing'}, and not ${refused[0]}`, () => {
      const policy = policyOf([kept], [dropped]);
      const isAllowed = (action: string) =>
        decideByPolicy(policy, parseCall(`${kept.split(' ')[0]} ${action}`, catalog.targets())).verdict ===
        'allow';
      assert.deepEqual([...runs, ...refused].filter(isAllowed), runs);
    });
  }

  it('leaves a GraphQL query that names no repository', () => {
    const policy = policyOf(['ops @github-read repo=acme/shop'], ['ops @github-read repo=acme/pay']);
    const call = http.parseCall({ method: 'POST', url: 'ops/graphql', body: '{"query":"{viewer{login}}"}' }, [
      ops,
    ]);
    assert.equal(decideByPolicy(policy, call).verdict, 'allow');
  });
});
