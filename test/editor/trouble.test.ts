import assert from 'node:assert/strict';
import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectLocal, stopBroker } from '../../server/src/sdk/local';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { dist } from '../support/programs';

describe('editor: trouble', function () {
  this.timeout(180_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const press = (name: string) => window.sidebar.getByRole('button', { name }).click();
  const isReady = () => window.sidebar.getByRole('heading', { name: 'Targets' }).waitFor();

  it('a broker that was stopped stays stopped until Start Broker, or until another program starts one', async () => {
    await stopBroker(desk);
    await window.status.getByText('Broker stopped').waitFor();
    await assert.rejects(connectLocal({ home: desk.home, start: false }), { reason: 'broker_unreachable' });
    await press('Start Broker');
    await isReady();

    await stopBroker(desk);
    await window.status.getByText('Broker stopped').waitFor();
    await desk.reconnect();
    await isReady();
  });

  it('a stopped broker is not said to stop calls, and the view offers what does', async () => {
    const { grant } = await desk.granted();
    const call = { grant, method: 'GET', url: `${desk.production.api.url}/checkout/status` };
    await stopBroker(desk);
    await window.sidebar.getByText('an agent’s next call starts it again').waitFor();
    await window.screenshot('broker-stopped');
    await desk.reconnect();
    assert.equal((await desk.agent.request('call/http', call)).outcome, 'ok');
    await isReady();

    await stopBroker(desk);
    await window.sidebar.getByText('Emergency Stop', { exact: true }).click();
    await window.answer('Why?', 'Wrong cluster');
    await window.row('Emergency stop, Wrong cluster').waitFor();
    await desk.reconnect();
    assert.equal((await desk.agent.request('call/http', call)).reason, 'grant_ended');
    await desk.admin.request('stop/resume', {});
  });

  it('a broker that dies is replaced, and Approve for a call that it took with it says Lapsed', async () => {
    const { grant } = await desk.granted({ ask: ['ops POST /checkout/lost'] });
    const url = `${desk.production.api.url}/checkout/lost`;
    await desk.agent.request('call/http', { grant, method: 'POST', url, wait_for_approval: false });
    await window.toast('asks to send').hover();
    process.kill(desk.agent.broker.pid, 'SIGKILL');
    await window.status.getByText(/^\s*1 grant/).waitFor();
    await desk.reconnect();
    await window.clickToast('asks to send', 'Approve');
    await window.toast('Lapsed').waitFor();
    assert.ok(desk.production.api.requests.every(({ path }) => path !== '/checkout/lost'));
  });

  it('a master key that cannot be read shows as locked, with the cause and one action', async () => {
    await stopBroker(desk);
    renameSync(desk.keyFile, `${desk.keyFile}.away`);
    try {
      await press('Start Broker');
      await window.status.getByText('Vault locked').waitFor();
      await window.toast('is missing').waitFor();
    } finally {
      renameSync(`${desk.keyFile}.away`, desk.keyFile);
    }
    await press('Try Again');
    await isReady();
    await desk.reconnect();
  });

  it('an emergency stop holds though the master key is missing', async () => {
    const { grant } = await desk.granted();
    await stopBroker(desk);
    await window.status.getByText('Broker stopped').waitFor();
    renameSync(desk.keyFile, `${desk.keyFile}.away`);
    try {
      await window.run('Curfew: Emergency Stop');
      await window.answer('Why?', 'Wrong cluster');
      await window.toast('A marker in the store').waitFor();
    } finally {
      renameSync(`${desk.keyFile}.away`, desk.keyFile);
    }
    await desk.reconnect();
    assert.equal((await desk.agent.request('grant/show', { grant })).end_source, 'emergency_stop');
    await isReady();
    await window.run('Curfew: Resume');
    await window.confirm('Resume');
  });

  it('a revoke says that a frozen broker does not answer, and holds though that broker is killed', async () => {
    const { grant } = await desk.granted({ purpose: 'Watch the frozen queue' });
    await window.sidebar.getByText('Watch the frozen queue').first().waitFor();
    const { pid } = desk.agent.broker;
    process.kill(pid, 'SIGSTOP');
    try {
      await window.rowAction('Watch the frozen queue', 'Revoke Grant');
      await window.toast('may be frozen').waitFor();
    } finally {
      process.kill(pid, 'SIGKILL');
    }
    await desk.reconnect();
    assert.equal((await desk.agent.request('grant/show', { grant })).end_source, 'revoked');
    await isReady();
  });

  it('a store from a newer Curfew asks for an update', async () => {
    await stopBroker(desk);
    const file = join(desk.home, 'store.json');
    const text = readFileSync(file, 'utf8');
    writeFileSync(file, JSON.stringify({ ...JSON.parse(text), version: 99 }));
    try {
      await press('Start Broker');
      await window.sidebar.getByRole('button', { name: 'Check for an Update' }).waitFor();
    } finally {
      writeFileSync(file, text);
    }
    await window.run('Curfew: Start Broker');
    await isReady();
    await desk.reconnect();
  });

  it('a copy of a store is named as one, and is offered no new ledger', async () => {
    const original = `${desk.home}.original`;
    await stopBroker(desk);
    await window.status.getByText('Broker stopped').waitFor();
    renameSync(desk.home, original);
    try {
      // A moved store takes the anchor along when it is next opened.
      await connectLocal({ home: original, dist });
      await stopBroker({ home: original });
      cpSync(original, desk.home, { recursive: true });
      await press('Start Broker');
      await window.row('It is a copy of the store in').waitFor();
      await window.run('Curfew: Start a New Ledger');
      await window.toast('set CURFEW_HOME to the original').waitFor();
      await window.screenshot('copied-store');
    } finally {
      await stopBroker(desk);
      rmSync(desk.home, { recursive: true, force: true });
      renameSync(original, desk.home);
    }
    await desk.reconnect();
    await isReady();
  });

  it('a reload keeps a request and another run’s grant, and one approval gives its own agent’s scope back', async () => {
    const { grant } = await window.useTool('request_access', {
      task: 'CHAT-1',
      purpose: 'Read the status',
      duration: '20m',
      allow: ['ops GET /checkout/**'],
      no_wait: true,
    });
    await window.toast('VS Code extension host').getByText('Every chat in that window').waitFor();
    await window.clickToast('CHAT-1', 'Approve');
    const own = await desk.activeOn('CHAT-1');
    const [other, pending] = [await desk.granted(), await desk.ask()];
    await window.status.getByText('1 waiting · 2 grants').waitFor();

    await window.reload();
    await window.clickToast('The reload ended the grant', 'Give It Back…');
    await window.approveCard();
    const restored = await desk.activeOn('CHAT-1');
    assert.deepEqual(restored.rules, own.rules);
    const url = `${desk.production.api.url}/checkout/status`;
    const get = (grant: string) => window.useTool('http', { grant, method: 'GET', url });
    assert.equal((await get(restored.grant)).outcome, 'ok');
    assert.equal((await get(grant)).reason, 'grant_ended');
    assert.equal((await desk.show(grant)).end_source, 'run_exited');
    assert.equal((await desk.show(other.grant)).state, 'active');
    await window.row(`${pending.task} · lapses`).waitFor();
  });
});
