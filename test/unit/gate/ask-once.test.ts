import assert from 'node:assert/strict';
import { widen } from '../../../server/src/core/approvals/widening';
import { channels } from '../../../server/src/channels';
import { parseScope } from '../../../server/src/core/grants/scope';
import { decideByPolicy } from '../../../server/src/core/rules';
import { emptyState } from '../../../server/src/core/state';
import { targetDigest } from '../../../server/src/core/targets/registry';
import { limits } from '../../../server/src/protocol/limits';
import { signDecision } from '../../../server/src/protocol/signing';
import { streamExport } from '../../../server/src/sdk/export';
import { eventually } from '../../support/eventually';
import { startHttpsServer } from '../../support/https-server';
import { verify } from '../exports/billing';
import { minute, rig } from '../grants/rig';
import { parseCall, worker } from '../rules/fixtures';

describe('a call outside the rules', () => {
  const t = rig();
  const ask = (grant, action = 'GET /queue', more = {}) => t.call(grant, action, { ask_once: true, ...more });
  const card = (id) => t.broker.person.request('request/show', { id });
  const addRules = async (id) =>
    (await t.broker.approver.approve(await card(id), undefined, { addRules: true })).grant;
  const result = async (id) => (await t.agent.request('request/wait', { id })).call;
  const waiting = async () => (await t.broker.person.request('request/list', {})).requests;
  const narrowed = async (allow, drop) => {
    const terms = { task: 'INC-482', purpose: 'Look', duration: '30m', allow, wait_ms: 0 };
    const { grant } = await t.agent.request('grant/request', terms);
    await t.broker.approve(grant, { drop });
    return grant;
  };

  const revoke = (grant) => t.broker.person.request('grant/revoke', { grant });

  it('is refused with nobody asked, and told that it can be asked for', async () => {
    const { reason, can_ask_once } = await t.call(await t.grant(), 'GET /queue');
    assert.deepEqual([reason, can_ask_once, await waiting()], ['out_of_scope', true, []]);
  });

  it('runs once when approved, is on record as outside, and leaves the grant as it was', async () => {
    const grant = await t.grant();
    const { call, outcome } = await ask(grant, 'GET /orders/4711');
    assert.equal(outcome, 'pending');
    assert.equal((await ask(grant, 'GET /orders/4711')).call, call);
    const shown = await card(call);
    assert.equal(shown.content.outside_rules, true);
    assert.match(shown.warnings[0], /outside the grant/);
    await t.broker.approver.approve(shown);
    assert.equal((await result(call)).outcome, 'ok');

    const records = await t.broker.log({ call });
    assert.deepEqual(
      records.map(({ kind, outside_rules }) => [kind, outside_rules]),
      [
        ['call_held', true],
        ['call_approved', true],
        ['call_intent', true],
        ['call_result', undefined],
      ],
    );
    assert.deepEqual([records[2].rules, records[2].approver], [[], 'on-call']);
    assert.doesNotMatch(records.map(({ operation }) => operation).join(), /4711/);
    assert.equal((await t.call(grant, 'GET /orders/4711')).reason, 'out_of_scope');
    assert.equal((await t.show(grant)).calls_used, 1);
  });

  it('is not one if a rule covers it', async () => {
    const grant = await t.grant({ ask: ['ops POST /restart'] });
    assert.equal((await ask(grant, 'GET /status')).outcome, 'ok');
    const { content, wider } = await card((await ask(grant, 'POST /restart')).call);
    assert.deepEqual([content.outside_rules, wider], [undefined, undefined]);
  });

  it('can be denied', async () => {
    const { call } = await ask(await t.grant());
    await t.broker.approver.deny(await card(call), 'Not now');
    assert.equal((await result(call)).reason, 'approval_denied');
    assert.equal((await t.broker.log({ call })).at(-1).outside_rules, true);
    assert.equal(t.server.requests.length, 0);
  });

  it('waits within the run’s limit on requests', async () => {
    const grant = await t.grant();
    for (let n = 0; n < limits.pendingPerRun; n++) await ask(grant, `GET /queue/${n}`);
    assert.equal((await ask(grant)).reason, 'too_many_pending');
    assert.equal((await waiting()).length, limits.pendingPerRun);
  });

  describe('cannot be asked for', () => {
    async function assertBarred(call, reason) {
      assert.equal((await call({})).can_ask_once, undefined);
      assert.deepEqual([(await call({ ask_once: true })).reason, await waiting()], [reason, []]);
    }

    it('under a never mark', async () => {
      const grant = await t.grant();
      await t.broker.person.request('target/mark', { name: 'ops', action: 'GET /queue', as: 'never' });
      await assertBarred((more) => t.call(grant, 'GET /queue', more), 'not_permitted');
    });

    for (const kept of ['ops GET /status', 'ops GET /**']) {
      it(`under a dropped rule, beside ${kept}`, async () => {
        const grant = await narrowed([kept, 'ops GET /customers/**'], [1]);
        await assertBarred((more) => t.call(grant, 'GET /customers/1', more), 'out_of_scope');
      });
    }

    it('under a rule dropped from another grant of the task, live or finished, until it is approved', async () => {
      const first = await narrowed(['ops GET /status', 'ops GET /customers/**'], [1]);
      const second = await t.grant();
      for (const grant of [second, undefined])
        await assertBarred((more) => t.call(grant, 'GET /customers/1', more), 'out_of_scope');
      await t.agent.request('grant/finish', { grant: first });
      await assertBarred((more) => t.call(second, 'GET /customers/1', more), 'out_of_scope');

      const otherTask = await t.grant({ task: 'INC-9' });
      assert.equal((await t.call(otherTask, 'GET /customers/1')).can_ask_once, true);
      await revoke(await t.grant({ allow: ['ops GET /customers/**'] }));
      assert.equal((await t.call(second, 'GET /customers/1')).can_ask_once, true);
    });

    it('under a dropped rule for a target that the grant after a restart lacks', async () => {
      await t.broker.addTarget('billing', { url: `${t.server.url}/billing`, ca: t.server.ca });
      const old = await narrowed(['ops GET /status', 'billing GET /**'], [1]);
      t.agent.exit();
      t.agent = t.broker.agent();
      const grant = await t.grant((await t.call(old)).request);
      await assertBarred((more) => t.call(grant, 'GET', { url: 'billing/cards', ...more }), 'out_of_scope');
    });

    it('beyond the subject’s roles', async () => {
      await t.broker.person.request('role/set', { name: 'reader', allow: ['ops GET /status'] });
      await t.broker.person.request('subject/set', { name: 'on-call', roles: ['reader'] });
      const grant = await t.grant();
      await assertBarred((more) => t.call(grant, 'GET /queue', more), 'not_permitted');
    });

    it('under a grant that was taken with nobody present', async () => {
      const { person, connect } = t.broker;
      const unattended = { max_duration: '1h', max_calls: 9 };
      await person.request('role/set', { name: 'job', allow: ['ops GET /**'], unattended });
      const { secret } = await person.request('token/create', {
        name: 'job',
        duration: '1d',
        roles: ['job'],
      });
      const auth = [{ kind: 'bearer', secret: { value: 'the-jobs-token' } }];
      await person.request('credential/set', {
        name: 'ops',
        subject: 'system:job',
        auth,
        surroundings: { home: '/', path: '' },
      });
      const job = connect(secret);
      await job.request('grant/request', {
        task: 'T',
        purpose: 'Check',
        duration: '5m',
        allow: ['ops GET /status'],
      });
      await assertBarred(
        (more) => job.request('call/http', { method: 'GET', url: `${t.server.url}/queue`, ...more }),
        'not_permitted',
      );
    });
  });

  it('is checked again after its approval', async () => {
    const grant = await t.grant();
    const shown = await card((await ask(grant)).call);
    await t.broker.person.request('target/mark', { name: 'ops', action: 'GET /queue', as: 'never' });
    await assert.rejects(t.broker.approver.approve(shown, undefined, { addRules: true }), /no rules to add/);
    await t.broker.approver.approve(shown);
    assert.deepEqual([(await result(shown.id)).reason, t.server.requests.length], ['not_permitted', 0]);
  });

  it('may be for another target, unless that changes while it waits', async () => {
    const other = await startHttpsServer();
    try {
      await t.broker.addTarget('other', other);
      const grant = await t.grant();
      const first = await card((await ask(grant, 'GET /', { url: `${other.url}/a` })).call);
      await t.broker.person.request('target/remove', { name: 'other' });
      await t.broker.addTarget('other', { url: `${other.url}/v2`, ca: other.ca });
      await t.broker.approver.approve(first);
      assert.match((await result(first.id)).hint, /has changed/);

      const { call } = await ask(grant, 'GET /', { url: `${other.url}/v2/a` });
      assert.deepEqual(
        (await addRules(call)).targets.map(({ name }) => name),
        ['ops', 'other'],
      );
      assert.deepEqual([(await result(call)).outcome, other.requests.length], ['ok', 1]);
    } finally {
      await other.stop();
    }
  });

  describe('to a target that its grant lacks', () => {
    async function callOther(grant, trust) {
      await t.broker.addTarget('other', { url: `${t.server.url}/other`, ...trust });
      const { call } = await ask(grant, 'GET', { url: 'other/a' });
      await t.broker.approve(call);
      return (await result(call)).outcome;
    }

    it('does not use the connections of an earlier target of that name', async () => {
      const grant = await t.grant();
      assert.equal(await callOther(grant, { ca: t.server.ca }), 'ok');
      await t.broker.person.request('target/remove', { name: 'other' });
      assert.deepEqual([await callOther(grant, {}), t.server.requests.length], ['transport_error', 1]);
    });

    it('is found under that target in the report and the timeline', async () => {
      await callOther(await t.grant(), { ca: t.server.ca });
      const { markdown } = await t.broker.person.request('task/report', { task: 'INC-482' });
      assert.match(markdown, /Where.*other.*ops/);
      assert.equal((await t.broker.person.request('timeline/read', { target: 'other' })).lanes.length, 1);
    });
  });

  it('needs no grant named, while the run has grants on just one task', async () => {
    assert.match((await ask(undefined)).hint, /takes an active grant/);
    const grant = await t.grant();
    assert.equal((await ask(undefined)).grant, grant);
    await t.grant({ task: 'INC-9' });
    assert.equal((await ask(undefined)).reason, 'grant_ambiguous');
  });

  it('with no grant named, is not stopped by an earlier grant, but by another task’s that has ended since', async () => {
    await revoke(await t.grant({ allow: ['ops GET /queue'] }));
    await t.grant();
    assert.equal((await ask(undefined)).outcome, 'pending');
    await revoke(await t.grant({ task: 'INC-9', allow: ['ops GET /queue'] }));
    assert.equal((await ask(undefined)).reason, 'grant_ended');
  });

  it('does not pass its approval on to a redirect', async () => {
    t.server.respond = (_, response) => response.writeHead(302, { location: '/keys' }).end();
    const { call } = await ask(await t.grant());
    await t.broker.approve(call);
    const { reason, can_ask_once } = await result(call);
    assert.deepEqual([reason, can_ask_once, t.server.requests.length], ['out_of_scope', undefined, 1]);
  });

  describe('approved with its rules', () => {
    it('runs with no second prompt, under a grant that ends when the old one would have', async () => {
      const grant = await narrowed(['ops GET /api/**', 'ops GET /api/keys'], [1]);
      const { ends_at } = await t.show(grant);
      t.broker.clock.sleep(5 * minute);
      const { call } = await ask(grant, 'POST /restart');
      t.broker.clock.sleep(3 * minute);
      const wider = await addRules(call);
      assert.deepEqual(
        [wider.ends_at, wider.supersedes, wider.rules.map(({ mode, text }) => `${mode} ${text}`)],
        [ends_at, grant, ['allow ops GET /api/**', 'ask ops POST /restart']],
      );
      const done = await result(call);
      assert.deepEqual([done.outcome, done.grant, await waiting()], ['ok', wider.grant, []]);
      assert.match(done.hint, new RegExp(`${wider.grant} has replaced ${grant}`));
      assert.equal((await t.call(wider.grant, 'GET /api/keys')).reason, 'out_of_scope');
      assert.equal((await t.call(grant, 'GET /api/a')).superseded_by, wider.grant);
      assert.equal((await t.show(grant)).closure.verified, true);
    });

    it('leaves only the calls that were left, counting those made meanwhile, also after a restart', async () => {
      const grant = await t.grant({ max_calls: 4 });
      await t.call(grant);
      const shown = await card((await ask(grant)).call);
      assert.equal(shown.wider.content.max_calls, 3);
      await t.call(grant);
      await t.broker.approver.approve(shown, undefined, { addRules: true });
      await result(shown.id);
      await t.broker.restart();
      assert.equal((await t.call(shown.wider.id, 'GET /queue')).outcome, 'ok');
      assert.equal((await t.call(shown.wider.id, 'GET /queue')).reason, 'call_limit');
    });

    it('does not start the rate afresh', async () => {
      const grant = await t.grant({ rate: '2/min' });
      await t.call(grant);
      const { call } = await ask(grant);
      const wider = await addRules(call);
      await result(call);
      assert.equal((await t.call(wider.grant)).reason, 'rate_limit');
    });

    it('keeps the grant’s kept output, its running calls and its waiting ones', async () => {
      const grant = await t.grant({ allow: ['ops GET /slow'], ask: ['ops POST /restart'] });
      let release;
      t.server.respond = ({ path }, response) =>
        path === '/slow' ? (release = () => response.end('slow')) : response.end(path);
      const once = (await ask(grant, 'GET /once')).call;
      await t.broker.approve(once);
      await result(once);
      const running = (await t.call(grant, 'GET /slow', { wait_ms: 0 })).call;
      await eventually(() => assert.ok(release));
      const [held, outside] = [
        (await t.call(grant, 'POST /restart')).call,
        (await ask(grant, 'GET /b')).call,
      ];
      const stale = await card(outside);

      const wider = await addRules((await ask(grant, 'GET /a')).call);
      release();
      assert.equal((await result(running)).body, 'slow');
      assert.equal((await t.agent.request('output/read', { call: once })).text, '/once');
      assert.equal((await t.call(wider.grant, 'POST /restart')).call, held);
      await t.broker.approve(held);
      assert.equal((await result(held)).body, '/restart');

      await assert.rejects(t.broker.approver.approve(stale, undefined, { addRules: true }), /does not cover/);
      const widest = await addRules(outside);
      assert.deepEqual([widest.supersedes, widest.rules.length], [wider.grant, 4]);
      assert.equal((await result(outside)).body, '/b');
    });

    it('grants nothing but what was signed', async () => {
      const grant = await t.grant();
      const shown = await card((await ask(grant)).call);
      const decide = (params) => t.broker.person.request('request/decide', params);
      const other = {
        ...shown,
        wider: { ...shown.wider, content: { ...shown.wider.content, max_calls: 1 } },
      };
      await assert.rejects(
        decide(signDecision(t.broker.key, other, { decision: 'approve', addRules: true })),
        /does not cover/,
      );
      const once = signDecision(t.broker.key, shown, { decision: 'approve' });
      await assert.rejects(decide({ ...once, wider_signature: once.signature }), /does not cover/);
      await decide(signDecision(t.broker.key, shown, { decision: 'deny', addRules: true }));
      assert.equal((await t.show(grant)).state, 'active');
    });

    it('does not outlive a revoke that comes while it is being recorded', async () => {
      const grant = await t.grant();
      const shown = await card((await ask(grant)).call);
      await Promise.all([
        assert.rejects(t.broker.approver.approve(shown, undefined, { addRules: true }), {
          reason: 'grant_ended',
        }),
        new Promise(setImmediate).then(() => revoke(grant)),
      ]);
      const { grants } = await t.broker.person.request('grant/list', {});
      assert.deepEqual(new Set(grants.map(({ end_source }) => end_source)), new Set(['revoked']));
      assert.deepEqual([(await result(shown.id)).reason, t.server.requests.length], ['grant_ended', 0]);
    });

    for (const method of ['grant/finish', 'grant/revoke'] as const) {
      it(`ends at a ${method} that names the grant by an earlier id, also after a restart`, async () => {
        const grant = await t.grant();
        const second = await addRules((await ask(grant, 'GET /a')).call);
        const third = await addRules((await ask(second.grant, 'GET /b')).call);
        await t.broker.restart();
        const { grants } = await t.agent.request(method, { grant });
        assert.deepEqual([grants[0].grant, grants[0].state], [third.grant, 'ended']);
        assert.equal((await t.call(third.grant)).reason, 'grant_ended');
      });
    }

    it('ends at the old deadline, to the instant', async () => {
      const grant = await t.grant();
      t.broker.clock.sleep(29 * minute);
      const { call } = await ask(grant);
      const wider = await addRules(call);
      await result(call);
      const late = await card((await ask(wider.grant, 'GET /b')).call);
      t.broker.clock.sleep(minute);
      await assert.rejects(t.broker.approver.approve(late, undefined, { addRules: true }), /has ended/);
      assert.equal((await t.show(wider.grant)).end_source, 'expired');
    });

    it('is granted once if two decisions come together', async () => {
      const grant = await t.grant();
      const [a, b] = [
        await card((await ask(grant, 'GET /a')).call),
        await card((await ask(grant, 'GET /b')).call),
      ];
      const decided = await Promise.allSettled(
        [a, a, b].map((shown) => t.broker.approver.approve(shown, undefined, { addRules: true })),
      );
      assert.deepEqual(
        decided.map(({ status }) => status),
        ['fulfilled', 'rejected', 'rejected'],
      );
      assert.deepEqual([(await result(a.id)).outcome, t.server.requests.length], ['ok', 1]);
      assert.deepEqual(
        (await waiting()).map(({ id }) => id),
        [b.id],
      );
    });

    it('leaves evidence that verifies if the broker restarts while another call waits', async () => {
      const grant = await t.grant();
      const left = (await ask(grant, 'GET /b')).call;
      const { call } = await ask(grant, 'GET /a');
      const wider = await addRules(call);
      await result(call);
      await t.show(grant);
      await t.broker.restart();
      await revoke(wider.grant);
      assert.equal((await t.show(wider.grant)).closure.verified, true);
      assert.equal((await t.broker.log({ call: left })).at(-1).kind, 'call_refused');
      let bundle = '';
      await streamExport(t.broker.person, { format: 'bundle', task: 'INC-482' }, (text) => (bundle += text));
      assert.match(JSON.stringify(await verify(bundle)), /"complete".*"complete"/);
    });

    it('keeps a version 1 grant’s rules at version 1', () => {
      const state = emptyState(channels);
      state.settings.person = 'dana';
      state.registry.apply({ event: { kind: 'target_saved', target: 'worker', definition: worker } });
      const terms = {
        ...{
          task: 'INC-482',
          purpose: 'Look',
          subject: 'dana',
          duration_ms: minute,
          verify: [],
          presets: [],
        },
        rules: [{ text: 'worker ls /srv/a', mode: 'allow' }],
        excluded: ['worker ls *'],
        targets: [{ name: 'worker', digest: targetDigest(worker) }],
      };
      const call = { id: 'c_1', parsed: parseCall('worker uptime', [worker]) };
      const missing = [{ text: 'worker uptime', mode: 'allow' }];
      const { content } = widen({ id: 'g_1', terms, callsUsed: 0 }, { call, target: worker, missing }, state);
      const verdict = (under, text) =>
        decideByPolicy(parseScope(under, state.registry), parseCall(text, [worker])).verdict;
      assert.equal(verdict(content, 'worker uptime'), 'allow');
      assert.equal(verdict(content, 'worker ls /srv/a'), 'refuse');
      assert.equal(verdict({ ...content, matcher: 2 }, 'worker ls /srv/a'), 'allow');
    });
  });
});
