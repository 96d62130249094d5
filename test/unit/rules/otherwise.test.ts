import assert from 'node:assert/strict';
import { decideByPolicy, describePolicy } from '../../../server/src/core/rules';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { ruleFields } from '../../../server/src/words/labels';
import { rig } from '../grants/rig';
import { catalog, judge, parseCall, policyOf, rulesOf, worker } from './fixtures';

const reads = 'worker @kubectl-read namespace=shop';
const rest = '?worker [otherwise] kubectl **';
const [get, remove] = ['worker kubectl get pods -n shop', 'worker kubectl delete pod a -n shop'];
const verdict = (policy, call) => decideByPolicy(policy, parseCall(call, catalog.targets())).verdict;

describe('an [otherwise] rule', () => {
  it('asks only for the commands that no allow rule covers', () => {
    const calls = [get, `${get} | grep a`, remove, `${get} && kubectl delete pod a`, 'worker uptime'];
    assert.deepEqual(
      calls.map((call) => judge([reads, rest], call).verdict),
      ['allow', 'allow', 'ask', 'ask', 'refuse'],
    );
  });

  it('does the same for routes, in any spelling', () => {
    const rules = ['ops GET /api/**', '?ops [otherwise] * /**'];
    const calls = ['ops GET /api/a', 'ops GET /api//A', 'ops GET /keys', 'ops DELETE /api/a'];
    assert.deepEqual(
      calls.map((call) => judge(rules, call).verdict),
      ['allow', 'allow', 'ask', 'ask'],
    );
  });

  it('lends its options only to the calls that it asks for, and leaves other ask rules in force', () => {
    const rules = [reads, '?worker [otherwise,finish,by=commander] kubectl **', '?worker kubectl get cm **'];
    const answers = [get, remove, 'worker kubectl get cm -n shop'].map((call) => judge(rules, call));
    assert.deepEqual(
      answers.map(({ verdict, by }) => [verdict, by]),
      [
        ['allow', undefined],
        ['ask', 'commander'],
        ['ask', undefined],
      ],
    );
  });

  it('asks for input that the allow rule does not take', () => {
    const call = parseSshCall({ target: 'worker', command: 'psql', stdin: Buffer.from('drop') }, [worker]);
    assert.equal(judge(['worker psql', '?worker [otherwise,stdin] psql **'], call).verdict, 'ask');
  });

  it('cannot be an allow rule', () => {
    assert.throws(() => rulesOf([rest.slice(1)]), /option for ask rules/);
  });

  it('works in a role', () => {
    const policy = {
      ...policyOf(['worker kubectl **'], []),
      roles: { subject: 'a', rules: rulesOf([reads, rest]) },
    };
    assert.deepEqual([verdict(policy, get), verdict(policy, remove)], ['allow', 'ask']);
  });

  it('once dropped, keeps its calls from the catch-all and leaves what is allowed', () => {
    const policy = policyOf(['worker @triage', '?worker **'], [rest]);
    assert.deepEqual([verdict(policy, get), verdict(policy, remove)], ['allow', 'refuse']);
    assert.deepEqual(describePolicy(policy).excluded, [{ text: rest.slice(1), except: ['worker @triage'] }]);
  });

  it('does not bring back a dropped allow rule', () => {
    const policy = policyOf([rest], [reads]);
    assert.deepEqual([verdict(policy, get), verdict(policy, remove)], ['refuse', 'ask']);
  });
});

describe('what a card and an agent are told of', () => {
  const viewsOf = (...rules: string[]) => describePolicy(policyOf(rules, []));
  const wayOut = /request "worker \[otherwise\] kubectl \*\*" in its place/;

  it('an ask rule around a preset: that every read asks, and the way out', () => {
    const views = viewsOf(reads, '?worker kubectl **');
    assert.match(views.rules[0].warnings.join(), /^Every call asks, because "worker kubectl \*\*" does/);
    const [said, why] = ruleFields(views)[0];
    assert.deepEqual(said, { ask: reads });
    assert.match(why.because, wayOut);
  });

  it('an ask rule across a preset: the way out too', () => {
    assert.match(ruleFields(viewsOf('worker @triage', '?worker kubectl **'))[0][1].except, wayOut);
  });

  it('the writes of an incident beside @triage: nothing that is untrue of its reads', () => {
    const writes = [
      'sudo -n systemctl restart api',
      'systemctl reload nginx',
      'docker restart *',
      'kubectl scale * --replicas=* -n shop',
      'kubectl rollout restart * -n shop',
      'kubectl delete pod * -n shop',
      '**',
    ].map((action) => `?worker ${action}`);
    const triage = 'worker @triage folder=/var/log,/etc url=http://localhost:8080/health sudo=yes';
    const exceptionsBeside = (...more) =>
      viewsOf(triage, ...writes, ...more).rules[0].exceptions?.map(({ words }) => words);
    assert.equal(exceptionsBeside(rest), undefined);
    assert.match(
      exceptionsBeside('?worker @file-read folder=/etc/ssl')!.join(),
      /^Calls that also match "worker @file-read/,
    );
    assert.match(
      exceptionsBeside('?worker kubectl get cm **')!.join(),
      /^Calls that also match "worker kubectl get cm/,
    );
  });

  it('the same with [otherwise]: that reads run', () => {
    const [allowed, asking] = viewsOf(reads, rest).rules;
    assert.deepEqual([allowed.asks, allowed.warnings, asking.asks], [false, [], true]);
    assert.match(asking.words, /where no allow rule covers the call$/);
  });

  it('an [otherwise] rule whose writes are allowed: that those do not ask', () => {
    const asking = '?worker [otherwise] kubectl delete **';
    const warningsBeside = (allowed) => viewsOf(allowed, asking).rules[1].warnings.join();
    assert.match(warningsBeside('worker kubectl **'), /no effect: "worker kubectl \*\*" allows all/);
    assert.match(
      warningsBeside('worker kubectl delete pod *'),
      /"worker kubectl delete pod \*" run with no prompt/,
    );
  });
});

describe('a grant with an [otherwise] rule', () => {
  const t = rig();
  const terms = { allow: ['ops GET /status'], ask: ['ops [otherwise] GET /**'] };
  const check = async (action, grant?) => (await t.agent.request('call/check', { grant, action })).verdict;

  it('leaves to another grant on its task the calls that one allows', async () => {
    await t.grant({ allow: terms.allow });
    await t.grant({ allow: [], ask: terms.ask });
    assert.deepEqual([await check('ops GET /status'), await check('ops GET /keys')], ['allow', 'ask']);
  });

  for (const [narrowing, expected] of [
    [{}, ['allow', 'ask']],
    [{ ask: [0] }, ['ask', 'ask']],
    [{ drop: [0] }, ['refuse', 'ask']],
    [{ drop: [1] }, ['allow', 'refuse']],
  ]) {
    it(`is approved with the narrowing ${JSON.stringify(narrowing)}`, async () => {
      const usual = { task: 'INC-482', purpose: 'Look', duration: '30m', wait_ms: 0 };
      const { grant } = await t.agent.request('grant/request', { ...usual, ...terms });
      await t.broker.approve(grant, narrowing);
      assert.deepEqual(
        [await check('ops GET /status', grant), await check('ops GET /keys', grant)],
        expected,
      );
    });
  }
});
