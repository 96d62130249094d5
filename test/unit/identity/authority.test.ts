import assert from 'node:assert/strict';
import { findRun, systemTable } from '../../../server/src/platform/process/find-run';
import { leaseMs } from '../../../server/src/core/identity/run-lifecycle';
import { systemClock } from '../../../server/src/platform/system-clock';
import type { Params } from '../../../server/src/protocol/methods';
import { publicKeyOf } from '../../../server/src/protocol/signing';
import { generateKey, logIn } from '../../../server/src/sdk/approver';
import type { Client } from '../../../server/src/sdk/client';
import { eventually } from '../../support/eventually';
import { type OidcIssuer, startOidcIssuer } from '../../support/oidc-issuer';
import { dist } from '../../support/programs';
import { minute, rig } from '../grants/rig';

describe('whose authority a call has', () => {
  const the = rig();
  const surroundings = { home: '/', path: '' };
  const terms = { task: 'NIGHTLY', purpose: 'Look', duration: '5m', allow: ['ops GET /status'], wait_ms: 0 };
  const unattended = { max_duration: '10m', max_calls: 9 };
  const get = (client: Client, grant: string, person_token?: string) =>
    client.request('call/http', {
      ...{ grant, person_token, method: 'GET', url: `${the.server.url}/status` },
      wait_for_approval: false,
    });
  const setRole = (role: Partial<Params<'role/set'>> = {}) =>
    the.broker.person.request('role/set', { name: 'job', allow: terms.allow, ...role });

  /** The identity `system:job`, and a client of its over WebSocket. */
  async function system(
    role: Partial<Params<'role/set'>> = {},
    auth: Params<'credential/set'>['auth'] = [{ kind: 'bearer', secret: { value: 'secret-of-the-job' } }],
  ) {
    const { person, connect } = the.broker;
    await setRole(role);
    const issued = await person.request('token/create', { name: 'job', duration: '30d', roles: ['job'] });
    await person.request('credential/set', { name: 'ops', subject: issued.subject, auth, surroundings });
    return { ...issued, client: connect(issued.secret) };
  }

  it("a role's by= is not passed by a grant that leaves it out, whether a role or another person gave it", async () => {
    const allow = ['ops [by=commander] GET /status'];
    const { client } = await system({ allow, unattended });
    const { grant: taken } = await client.request('grant/request', terms);
    assert.equal((await get(client, taken)).reason, 'not_permitted');

    await setRole({ allow });
    const { call, outcome } = await get(client, await the.grant({}, client));
    assert.equal(outcome, 'pending');
    await assert.rejects(the.broker.approve(call), { message: /Only commander/ });
    assert.equal(the.server.requests.length, 0);

    const [key, desk] = [generateKey(), the.broker.connect(3)];
    const enrolee = { public_key: publicKeyOf(key), person: 'commander', label: 'test' };
    await the.broker.approver.enrol({ ...enrolee, duties: ['approve'] });
    const commander = await logIn(desk, key);
    const { grant } = await client.request('grant/request', terms);
    await commander.approve(await desk.request('request/show', { id: grant }));
    assert.equal((await get(client, grant)).outcome, 'ok');
  });

  it('a grant taken with nobody present stops when its role is no longer unattended', async () => {
    const { client } = await system({ unattended });
    const { grant } = await client.request('grant/request', terms);
    assert.equal((await get(client, grant)).outcome, 'ok');
    await setRole();
    assert.equal((await get(client, grant)).reason, 'not_permitted');
  });

  it('a lease that lapsed during sleep ends its grant before any timer does', async () => {
    const { client } = await system({ unattended });
    const { grant } = await client.request('grant/request', terms);
    the.broker.clock.sleep(leaseMs);
    assert.equal((await get(client, grant)).reason, 'grant_ended');
    assert.equal((await the.show(grant)).end_source, 'run_exited');
  });

  it('a token presented while the run is starting gets a run of its own, so that revoking it ends its grants', async () => {
    const { secret, token } = await system({ unattended });
    await Promise.all([
      the.agent.request('run/own', {}),
      the.agent.request('hello', { version: '1.0.0', token: secret }),
    ]);
    const { grant } = await the.agent.request('grant/request', terms);
    await the.broker.person.request('token/revoke', { token });
    assert.equal((await the.show(grant)).end_source, 'revoked');
  });

  it("an approver cannot give one subject's grant to another's run, or the person's to a run whose token has gone", async () => {
    const { client, token } = await system();
    const { person, log } = the.broker;
    const { run } = await client.request('run/own', {});
    await assert.rejects(person.request('grant/renew', { grant: await the.grant(), run }), {
      reason: 'wrong_run',
    });
    await person.request('token/revoke', { token });
    const { wait_ms, ...request } = terms;
    await assert.rejects(person.request('grant/propose', { ...request, run }), { reason: 'wrong_run' });
    assert.deepEqual(
      (await log()).filter((record) => record.run === run && record.subject === 'on-call'),
      [],
    );
  });

  it('no token can take the name that records give the broker', async () => {
    await setRole();
    const created = the.broker.person.request('token/create', {
      name: 'curfew',
      duration: '1d',
      roles: ['job'],
    });
    await assert.rejects(created, { reason: 'invalid_request' });
  });

  it('a card warns once two agents share a token', async () => {
    const { client, secret } = await system();
    const { grant: id } = await client.request('grant/request', terms);
    const warnings = async () => (await the.broker.person.request('request/show', { id })).warnings.join();
    assert.doesNotMatch(await warnings(), /token/);
    await the.broker.connect(secret).request('run/own', {});
    assert.match(await warnings(), /token/);
  });

  it("a process that was given a run's pid is refused its grant", async () => {
    the.broker.clock.boot = systemClock.boot;
    let later = '';
    const entry = (pid: number) => {
      const real = systemTable!.entry(pid)!;
      return { ...real, start: real.start + later };
    };
    the.broker.machine.processes.find = (pid) => findRun(pid, dist, { ...systemTable!, entry });
    const grant = await the.grant({}, the.broker.connect(process.pid));
    assert.equal((await get(the.broker.connect(process.pid), grant)).outcome, 'ok');
    later = '0';
    assert.equal((await get(the.broker.connect(process.pid), grant)).reason, 'wrong_run');
  });

  describe("with a person's token", () => {
    let issuer: OidcIssuer, client: Client, secret: string, token: string;
    before(async () => (issuer = await startOidcIssuer()));
    after(() => issuer.stop());
    beforeEach(async () => {
      const { clock, person } = the.broker;
      clock.jump(Date.now() - clock.now());
      token = await issuer.tokenFor('support-1');
      const { id: client_id, secret: value } = issuer.client;
      ({ client, secret } = await system({}, [
        { kind: 'token-exchange', token_url: issuer.tokenUrl, client_id, secret: { value } },
      ]));
      await person.request('issuer/set', { issuer: issuer.url, audience: issuer.audience, roles: ['job'] });
      // Named roles outlast the issuer, unlike those that it gives.
      await person.request('subject/set', { name: 'oidc:support-1', roles: ['job'] });
    });

    it("that has expired, the call is refused, and recorded as the agent's own", async () => {
      const grant = await the.grant({ person_token: token }, client);
      assert.equal((await get(client, grant, token)).outcome, 'ok');
      the.broker.clock.jump(issuer.lifetimeMs + minute);
      const { call, reason, hint } = await get(client, grant, token);
      assert.equal(reason, 'unauthenticated');
      assert.match(hint ?? '', /"exp"/);
      const records = await the.broker.log({ call });
      assert.deepEqual(
        records.map(({ kind, subject }) => [kind, subject]),
        [['call_refused', 'system:job']],
      );
      assert.equal(the.server.requests.length, 1);
    });

    for (const [what, expected, change] of [
      ['the token expires', 'unauthenticated', () => the.broker.clock.jump(6 * minute)],
      ['the issuer is removed', 'unauthenticated', () => the.broker.person.request('issuer/remove', {})],
      [
        'the agent is disabled',
        'not_permitted',
        () => the.broker.person.request('subject/set', { name: 'system:job', disabled: true }),
      ],
    ] as const) {
      it(`a waiting call is not sent if ${what} before it is approved`, async () => {
        the.broker.clock.jump(5 * minute);
        const grant = await the.grant({ allow: [], ask: terms.allow, person_token: token }, client);
        const { call } = await get(client, grant, token);
        await change();
        await the.broker.approve(call);
        const refusal = async () => (await the.broker.log({ call, kind: ['call_refused'] }))[0]?.reason;
        await eventually(async () => assert.equal(await refusal(), expected));
        assert.equal(the.server.requests.length, 0);
      });
    }

    it('after a restart, the agent is led back to a grant only while it acts for the same person', async () => {
      const { connect, clock } = the.broker;
      const grant = await the.grant({ person_token: token }, client);
      clock.sleep(leaseMs);
      const again = connect(secret);
      for (const person_token of [await issuer.tokenFor('support-2'), undefined]) {
        for (const named of [grant, undefined])
          assert.doesNotMatch(
            JSON.stringify(await get(again, named, person_token)),
            new RegExp(`INC-482|${grant}`),
          );
        await assert.rejects(again.request('grant/request', { ...terms, supersedes: grant, person_token }), {
          reason: 'wrong_run',
        });
      }
      assert.equal((await get(again, grant, token)).request?.supersedes, grant);
    });

    it('a renewed grant still names the agent, and is served by its token exchange', async () => {
      const grant = await the.grant({ person_token: token }, client);
      const { id } = await the.broker.person.request('grant/renew', { grant });
      await the.broker.approve(id);
      assert.equal((await get(client, id, token)).outcome, 'ok');
      const [requested] = await the.broker.log({ grant: id, kind: ['grant_requested'] });
      assert.match(requested.actor as string, /^system:job as /);
    });
  });
});
