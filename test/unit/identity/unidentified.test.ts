import assert from 'node:assert/strict';
import { leaseMs } from '../../../server/src/core/identity/run-lifecycle';
import type { Client } from '../../../server/src/sdk/client';
import { rig } from '../grants/rig';

describe('local processes that the OS does not identify', () => {
  const the = rig();
  beforeEach(() => (the.broker.machine.processes.find = () => undefined));
  async function use(client: Client, grant: string) {
    const call = { grant, method: 'GET', url: `${the.server.url}/status` };
    const { reason, outcome } = await client.request('call/http', call);
    return reason ?? outcome;
  }

  it('are a run each, which only its secret joins', async () => {
    const { run_secret } = await the.agent.request('hello', { run_secret: '' });
    const grant = await the.grant();
    const [sibling, guesser] = [the.broker.agent(), the.broker.agent()];
    await sibling.request('hello', { run_secret });
    await guesser.request('hello', { run_secret: 'a guess' });
    assert.equal(await use(the.broker.agent(), grant), 'wrong_run');
    assert.equal(await use(guesser, grant), 'wrong_run');
    assert.equal(await use(sibling, grant), 'ok');
  });

  it('keep one run for as long as they are connected, though they never say hello', async () => {
    const [one, other] = await Promise.all([1, 2].map(() => the.agent.request('run/own', {})));
    assert.equal(one.run, other.run);
    const grant = await the.grant();
    the.broker.clock.advance(2 * leaseMs);
    assert.equal(await use(the.agent, grant), 'ok');
  });

  it('lose their grants a lease after their last connection has closed', async () => {
    const grant = await the.grant();
    the.broker.clock.advance(2 * leaseMs);
    await the.agent.disconnect();
    the.broker.clock.advance(leaseMs - 1000);
    assert.equal((await the.show(grant)).state, 'active');
    the.broker.clock.advance(2000);
    assert.equal((await the.show(grant)).end_source, 'run_exited');
  });
});
