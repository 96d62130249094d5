import assert from 'node:assert/strict';
import type { Client } from '../../../server/src/sdk/client';
import { eventually } from '../../support/eventually';
import { minute, rig } from '../grants/rig';

describe('a token that has ended', () => {
  const t = rig();
  const allow = ['ops GET /status'];
  const refused = { reason: 'unauthenticated' };
  const call = (client: Client, grant: string) =>
    client.request('call/http', { grant, method: 'GET', url: `${t.server.url}/status` });
  const review = () => t.broker.person.request('review/read', {});
  const records = () => t.broker.log({ kind: ['token_refused'] });

  async function job(name = 'nightly') {
    const { person } = t.broker;
    await person.request('role/set', { name: 'job', allow });
    const { token, secret } = await person.request('token/create', { name, duration: '30s', roles: ['job'] });
    await person.request('credential/set', {
      ...{
        name: 'ops',
        subject: `system:${name}`,
        auth: [{ kind: 'bearer', secret: { value: 'job-token' } }],
      },
      surroundings: { home: t.broker.home, path: '' },
    });
    const client = t.broker.connect(secret);
    return { token, secret, client, grant: await t.grant({}, client) };
  }
  const ends = {
    revoked: (token: string) => t.agent.request('token/revoke', { token }),
    replaced: (token: string) => t.broker.person.request('token/rotate', { token }),
    expired: () => Promise.resolve().then(() => t.broker.clock.advance(30_000)),
  };

  for (const [token_end, end] of Object.entries(ends)) {
    it(`by being ${token_end} has its calls recorded as later attempts of the grant, also after a restart`, async () => {
      const { token, client, grant } = await job();
      await end(token);
      await eventually(async () => assert.ok((await t.show(grant)).closure));
      await assert.rejects(call(client, grant), refused);
      await t.broker.restart();
      await assert.rejects(call(client, grant), refused);

      const { refused_tokens, attempts_after_end } = await review();
      assert.deepEqual(
        refused_tokens.map(({ last_at, ...rest }) => rest),
        [{ token, subject: 'system:nightly', token_end, attempts: 2, via: '127.0.0.1' }],
      );
      assert.deepEqual(
        attempts_after_end.map((view) => [view.grant, view.attempts_after_end]),
        [[grant, 2]],
      );
      const { markdown } = await t.broker.person.request('grant/report', { grant });
      assert.match(markdown, new RegExp(`\\| 2 \\| a call with the ${token_end} token \`${token}`));
    });
  }

  it('has a refused connection counted once for it, and against each grant that its end cut short', async () => {
    const { token, secret, client, grant: finished } = await job();
    await client.request('grant/finish', { grant: finished });
    const cutShort = [await t.grant({}, client), await t.grant({}, client)];
    await ends.revoked(token);
    await assert.rejects(t.broker.agent().request('hello', { token: secret }), refused);
    assert.equal((await review()).refused_tokens[0].attempts, 1);
    const views = await Promise.all([finished, ...cutShort].map(t.show));
    assert.deepEqual(
      views.map((view) => view.attempts_after_end),
      [0, 1, 1],
    );
  });

  it("counts against no other's grant, and a lease renewal or a made-up token is not recorded", async () => {
    const [{ token, client }, others] = [await job(), await t.grant()];
    await ends.revoked(token);
    await assert.rejects(call(client, others), refused);
    await assert.rejects(client.request('hello', {}), refused);
    await assert.rejects(call(t.broker.connect('curfew_made-up'), others), refused);
    await review();
    assert.deepEqual(
      (await records()).map(({ attempted, grant }) => [attempted, grant]),
      [['call', undefined]],
    );
  });

  it('in a flood adds ten records and then one a minute, and no attempt goes uncounted', async () => {
    const { token, client, grant } = await job();
    await ends.revoked(token);
    const flood = () =>
      Promise.all(Array.from({ length: 500 }, () => assert.rejects(call(client, grant), refused)));
    await flood();
    t.broker.clock.advance(minute);
    await flood();
    await t.broker.restart();
    assert.deepEqual(
      (await records()).map(({ attempts }) => attempts),
      [...Array<number>(10).fill(1), 490, 500],
    );
    assert.equal((await t.show(grant)).attempts_after_end, 1000);
  });

  it('can have been named by its identity, or by its person for all that they delegated', async () => {
    const { person } = t.broker;
    const subjects = async () =>
      (await person.request('identity/list', {})).tokens.map(({ subject }) => subject);
    await job();
    await job('on-call');
    for (const duration of ['1h', '2h']) await person.request('token/delegate', { duration });
    await ends.replaced('nightly');
    await ends.revoked('nightly');
    await assert.rejects(ends.revoked('nightly'), { reason: 'not_found' });
    await assert.rejects(ends.revoked('on-call'), { message: /Both a person and a system identity/ });
    await ends.revoked('system:on-call');
    assert.deepEqual(await subjects(), ['on-call', 'on-call']);
    await ends.revoked('on-call');
    assert.deepEqual(await subjects(), []);
  });
});
