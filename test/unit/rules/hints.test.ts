import assert from 'node:assert/strict';
import { judge } from './fixtures';

describe('the hint for a refused command', () => {
  const rules = [
    'worker @kubectl-read namespace=bank',
    'worker @kubectl-read namespace=shop max-since=1h',
    'worker @journal-read unit=api',
    'worker @file-read folder=/var/log',
    'worker @file-read folder=/etc/nginx',
    '?worker kubectl scale deploy/api --replicas=* -n shop',
    '?worker sudo -n systemctl restart api',
  ];
  const scale = 'kubectl scale deploy/api --replicas=2';

  for (const [command, hint, nearest] of [
    ['kubectl logs api -n shop', /--since is required/, 1],
    ['kubectl get nodes', /"nodes" must be .* @triage covers this/, 0],
    ['cat /etc/nginx/a /etc/hosts', /"\/etc\/hosts" must be .* @triage, with folder=, covers/, 4],
    ['journalctl -u api && journalctl -u db', /covers "journalctl -u db" here: -u must be api/, 2],
    ['/opt/bin/journalctl -u api', /name the program "journalctl", with no folder/, 2],
    [`${scale} -n bank`, /--namespace must be given once, as "shop"\.$/, 5],
    [`${scale} -n shop --force`, /the nearest rule has no "--force"\.$/, 5],
    [`${scale} -n shop --context=b`, /the nearest rule has no --context\.$/, 5],
    ['sudo systemctl stop api', /"systemctl" here: the nearest rule has "restart" in place of "stop"\.$/, 6],
    ['systemctl restart api', /starts with sudo -n\.$/, 6],
  ] as const) {
    it(`names the obstacle in ${command}, and the rule that has it`, () => {
      const refusal = judge(rules, `worker ${command}`);
      assert.match(refusal.hint, hint);
      assert.equal(refusal.nearest, rules[nearest].replace('?', ''));
    });
  }

  it('names each command that lacks a rule, and the settings that @triage needs for them all', () => {
    const { hint } = judge(
      rules,
      'worker df -h; journalctl -u api; sudo -n lsof -i; curl http://localhost/a',
    );
    assert.match(
      hint,
      /"df" here\. Also not covered: "lsof", "curl"\. .*@triage, with url= and sudo=yes, covers these/,
    );
  });

  it('names no nearest rule if none is for that program', () => {
    assert.equal(judge(rules, 'worker xargs kubectl scale deploy/api -n shop').nearest, undefined);
  });

  it('says which settings a granted @triage lacks', () => {
    const granted = ['worker @triage folder=/var/log'];
    assert.match(judge(granted, 'worker tail /srv/app.log').hint, /request @triage with folder= to suit/);
    assert.match(judge(granted, 'worker sudo tail /var/log/a').hint, /request @triage with sudo=yes to suit/);
  });

  it('suggests no rule for a cd that would make allowed lines ask', () => {
    const granted = ['worker @triage folder=/var/log'];
    const line = 'worker cd /var/log && ls; systemctl restart api';
    const added = judge(granted, line).missing.map(({ text, mode }) => (mode === 'ask' ? `?${text}` : text));
    const verdicts = [line, 'worker cd /var/log && ls'].map(
      (each) => judge([...granted, ...added], each).verdict,
    );
    assert.deepEqual(verdicts, ['ask', 'allow']);
  });

  it('does not offer @triage where it would not help, or is there already', () => {
    assert.doesNotMatch(judge(rules, 'worker df -h; rm /a').hint, /triage/);
    assert.doesNotMatch(judge(rules, 'worker kubectl get secrets -n shop').hint, /triage/);
    for (const path of ['/proc/1/environ', '/var/log/../a', 'app.log'])
      assert.doesNotMatch(judge(rules, `worker cat ${path}`).hint, /triage/, path);
    assert.doesNotMatch(judge(['worker @triage'], 'worker cat /a').hint, /most other reads/);
  });
});
