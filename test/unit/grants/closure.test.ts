import assert from 'node:assert/strict';
import { Gate } from '../../../server/src/core/gate/gate';
import { rig } from './rig';

describe('a closure', () => {
  const t = rig();
  const close = async (grant: string) => {
    await t.broker.agent().request('grant/revoke', { grant });
    return (await t.show(grant)).closure!;
  };
  const review = () => t.broker.person.request('review/read', {});

  it("probes with the verification action, marked as the broker's own and not counted against the agent", async () => {
    const grant = await t.grant({
      allow: ['ops GET /status', 'ops GET /health'],
      verify: ['ops GET /health'],
    });
    await t.call(grant);
    const { proofs, denied_after_end } = await close(grant);
    assert.deepEqual(
      [proofs[0]?.operation, proofs[0]?.earlier_success, denied_after_end],
      ['GET /health', null, 0],
    );
    const [probe] = await t.broker.log({ call: proofs[0]?.call });
    assert.deepEqual([probe.probe, probe.subject, probe.reason], [true, 'system:curfew', 'grant_ended']);
    assert.equal((await t.show(grant)).attempts_after_end, 0);
  });

  it('cannot be given a verification action that the rules do not cover', async () => {
    await assert.rejects(t.grant({ verify: ['ops GET /admin'] }), { message: /No rule covers/ });
  });

  it('is not had by an agent that claims to be the probe', async () => {
    const grant = await t.grant();
    await close(grant);
    await t.agent.request('hello', { probe: 'guess' });
    await t.call(grant);
    assert.equal((await t.show(grant)).attempts_after_end, 1);
  });

  it('prints as Markdown, with later attempts beneath and the purpose as text', async () => {
    const grant = await t.grant({ purpose: 'See [this](https://example.com) <b>now</b>' });
    await close(grant);
    const { call } = await t.call(grant);
    const { markdown } = await t.agent.request('grant/report', { grant });
    assert.ok(markdown.split('## Attempts after the end')[1]?.includes(call));
    assert.match(markdown, /Purpose:\*\* `See \[this\]\(https:\/\/example.com\) <b>now<\/b>`/);
  });

  describe('with the end check broken', () => {
    const gate = Gate.prototype as unknown as {
      judge: (call: { grant: { end?: unknown } }, earlier: unknown) => unknown;
    };
    const { judge } = gate;
    beforeEach(() => {
      gate.judge = function (call, earlier) {
        const { end } = call.grant;
        call.grant.end = undefined;
        const judgment = judge.call(this, call, earlier);
        call.grant.end = end;
        return judgment;
      };
    });
    afterEach(() => (gate.judge = judge));

    it('is unverified and raises an alarm, and its probe performs no write', async () => {
      const grant = await t.grant({ allow: [], ask: ['ops POST /restart'] });
      const { verified, proofs } = await close(grant);
      assert.deepEqual([verified, proofs[0]?.reason], [false, 'probe_disarmed']);
      assert.equal(t.server.requests.length, 0);
      assert.equal((await t.broker.log({ kind: ['proof_failed'] }))[0]?.closure_of, grant);
      assert.equal((await review()).unverified_closures[0]?.grant, grant);
    });
  });

  it('leads review to runs that kept trying and to unused scope, but not to one try on a superseded grant', async () => {
    const superseded = await t.grant();
    await t.call(superseded);
    const revoked = await t.grant({ supersedes: superseded, allow: ['ops GET /status', 'ops GET /unused'] });
    await t.call(superseded);
    await t.call(revoked);
    await close(revoked);
    await t.call(revoked);
    const { attempts_after_end, unused_scope } = await review();
    assert.deepEqual(
      attempts_after_end.map(({ grant }) => grant),
      [revoked],
    );
    assert.deepEqual(unused_scope, [{ grant: revoked, task: 'INC-482', rules: ['ops GET /unused'] }]);
  });
});
