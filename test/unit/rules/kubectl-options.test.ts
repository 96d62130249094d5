import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { decideByPolicy, underMatcher } from '../../../server/src/core/rules';
import { needsKubectl } from '../../support/kube';
import { findProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { runs } from '../../support/soak';
import { catalog, judge, marked, parseCall, policyOf, worker } from './fixtures';

const covers = (rule, command, within = catalog) =>
  judge([`worker ${rule}`], `worker ${command}`, within).verdict === 'allow';

describe('a rule for a command', () => {
  for (const [rule, covered, refused] of [
    [
      'kubectl scale deploy/api --replicas=* -n shop',
      [
        'kubectl -n shop scale deploy/api --replicas=3',
        'kubectl scale --namespace=shop deploy/api --replicas 0',
        'kubectl scale --replicas=3 deploy/api -nshop',
        'kubectl --namespace shop scale deploy/api --replicas=3',
        'kubectl scale -n=shop deploy/api --replicas=3',
      ],
      [
        'kubectl scale deploy/api --replicas=3',
        'kubectl scale deploy/api --replicas= -n shop',
        'kubectl scale deploy/api --replicas=3 -n shop -n bank',
        'kubectl scale deploy/api --replicas=3 -n shop --context=other',
        'kubectl scale deploy/api --replicas=3 -- -n shop',
        'kubectl scale deploy/api --replicas -n shop',
        'kubectl scale deploy/api deploy/db --replicas=3 -n shop',
      ],
    ],
    [
      'kubectl -n shop delete **',
      ['kubectl delete pod a --force -n shop', 'kubectl delete -f a.yaml -n shop -ojson --grace-period 0'],
      [
        'kubectl -n shop delete pod a --namespace=bank',
        'kubectl -n shop delete pod a -Rnbank',
        'kubectl -n shop delete pod --all -A',
        'kubectl -n shop delete pod --all --all_namespaces=true',
        'kubectl delete pod a --cache-dir -n shop',
        'kubectl delete pod a -l -n shop',
        'kubectl -n shop delete pod a --cache-dir -- -n bank',
        'kubectl -n shop delete pod a --unknown -n bank',
      ],
    ],
    [
      'kubectl exec api -n shop -- ls **',
      ['kubectl -n shop exec api -- ls -n bank'],
      ['kubectl exec api -- ls -n shop', 'kubectl exec api -n shop -c vault -- ls'],
    ],
    [
      'kubectl expose deploy/api -l app=api -n shop',
      ['kubectl expose deploy/api -l app=api -n shop'],
      ['kubectl expose deploy/api --selector app=api -n shop'],
    ],
    ['kubectl logs -f -n shop *', ['kubectl -n shop logs -f api'], ['kubectl logs -f -n bank api']],
    [
      'sudo -n kubectl -n shop rollout restart *',
      ['sudo -n kubectl rollout restart deploy/api -n shop'],
      ['kubectl rollout restart deploy/api -n shop'],
    ],
    [
      'deploy --tag=* env=*',
      ['deploy --tag=v2 env=a'],
      ['deploy --tag=../x env=a', 'deploy --tag v2 env=a', 'deploy --tags=v2 env=a'],
    ],
    ["deploy '--tag=*'", ["deploy '--tag=*'"], ['deploy --tag=v2']],
    [
      'helm rollback api * -n shop',
      ['helm --namespace shop rollback api 3'],
      ['helm rollback api 3 -n shop --kube-context b'],
    ],
    ['tail -n 5 a', ['tail -n 5 a'], ['tail a -n 5']],
  ] as const) {
    it(`${rule} covers its spellings, and no other command`, () => {
      assert.deepEqual(
        covered.filter((command) => !covers(rule, command)),
        [],
      );
      assert.deepEqual(
        refused.filter((command) => covers(rule, command)),
        [],
      );
    });
  }

  it('keeps its order under matcher version 1', () => {
    const under1 = (command) => covers('kubectl delete pod a -n shop', command, underMatcher(catalog, 1));
    assert.deepEqual(
      [under1('kubectl delete pod a -n shop'), under1('kubectl -n shop delete pod a')],
      [true, false],
    );
  });

  it('restricts in each spelling, as a mark, an ask rule or a dropped rule', () => {
    const [narrow, wide] = ['kubectl -n bank scale * --replicas=*', 'worker kubectl **'];
    for (const command of [
      'kubectl scale a --replicas 0 --namespace=bank',
      'kubectl scale a b --replicas=0 --namespace bank',
    ]) {
      const call = `worker ${command}`;
      assert.equal(judge([wide], call, marked(worker, { [narrow]: 'never' })).reason, 'not_permitted');
      assert.equal(judge([wide, `?worker ${narrow}`], call).verdict, 'ask');
      assert.equal(
        decideByPolicy(policyOf([wide], [`worker ${narrow}`]), parseCall(call, [worker])).verdict,
        'refuse',
      );
    }
  });
});

describe('the real kubectl', () => {
  needsKubectl();

  it('works in the rule’s namespace for every command that the rule covers', () => {
    const env = { HOME: scratch() };
    const start = ['create', 'configmap', 'a', '--dry-run=client', '-o=jsonpath={.metadata.namespace}'];
    const pieces = [
      '-n shop',
      '-nshop',
      '--namespace=shop',
      '-n bank',
      '-n=bank',
      '--namespace bank',
      '--',
      '--cache-dir',
      '--as',
      '--as=b',
      '--append-hash',
      '--context=',
    ];
    const endings = fc.sample(
      fc.array(fc.constantFrom(...pieces), { minLength: 2, maxLength: 4 }),
      runs(150),
    );
    const covered = [...new Set(endings.map((ending) => ending.join(' ')))].filter((ending) =>
      covers('kubectl -n shop create **', `kubectl create configmap a ${ending}`),
    );
    const namespaces = covered
      .map((ending) =>
        spawnSync(findProgram('kubectl')!, [...start, ...ending.split(' ')], {
          env,
          cwd: env.HOME,
          encoding: 'utf8',
        }),
      )
      .flatMap(({ status, stdout }) => (status === 0 ? stdout : []));
    assert.ok(namespaces.length >= 5);
    assert.deepEqual(new Set(namespaces), new Set(['shop']));
  });
});
