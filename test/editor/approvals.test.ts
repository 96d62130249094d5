import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { startNamedAgent } from '../support/named-agent';

describe('editor: notifications', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const becomes = (grant: string, state: string) =>
    eventually(async () => assert.equal((await desk.show(grant)).state, state));
  const buttons = async (text: string) => {
    await window.toast(text).waitFor();
    return window.toast(text).locator('.monaco-button').allInnerTexts();
  };
  const post = (grant: string, path: string, body?: string) =>
    desk.agent.request('call/http', {
      grant,
      method: 'POST',
      url: desk.production.api.url + path,
      body,
      wait_for_approval: false,
    });
  const received = (path: string) =>
    desk.production.api.requests.filter((request) => request.path === path).length;

  it('a plain request is told whole, takes no focus, and Deny denies it', async () => {
    await window.agent.run('workbench.action.files.newUntitledFile');
    await window.page.locator('.monaco-editor.focused').waitFor();
    const { grant, task, actor } = await desk.ask();
    assert.deepEqual(await buttons(task), ['Review', 'Approve', 'Deny']);
    const text = await window.toast(task).innerText();
    for (const part of [
      'PRODUCTION',
      actor,
      'Find why checkout fails',
      'ops GET /checkout/status',
      '30m, until about',
    ]) {
      assert.ok(text.includes(part), `${part} is not in: ${text}`);
    }
    assert.equal(await window.page.locator('.monaco-editor.focused').count(), 1);
    await window.clickToast(task, 'Deny');
    await becomes(grant, 'denied');
  });

  it('dismissing decides nothing, and under do-not-disturb the status bar, badge and sidebar still show a request', async () => {
    const first = await desk.ask();
    await window.toast(first.task).hover();
    await window
      .toast(first.task)
      .getByRole('button', { name: /Clear Notification/ })
      .click();
    await window.agent.run('notifications.toggleDoNotDisturbMode');
    try {
      const second = await desk.ask();
      await window.status.getByText('2 waiting').waitFor();
      await window.activity.locator('.badge-content', { hasText: '2' }).waitFor();
      await window.row(new RegExp(`${second.task} · lapses in 10m`)).waitFor();
      assert.equal((await desk.show(first.grant)).state, 'pending');
    } finally {
      await window.agent.run('notifications.toggleDoNotDisturbMode');
    }
  });

  it('requests that came together share a notification, whose Deny All spares those that came later', async () => {
    const agent = await startNamedAgent(desk.home, 'deploy-agent');
    const terms = { task: 'OPS-7', purpose: 'Check the queue', duration: '5m', allow: ['ops GET /queue'] };
    const asking = agent.call('request_access', terms);
    const [approved, ...rest] = await Promise.all([1, 2, 3, 4].map(() => desk.ask()));
    await window.status.getByText('5 waiting').waitFor();
    // To a window that opens now, they all come at once.
    const other = await desk.editor.open();
    try {
      const several = other.toast('5 requests are waiting');
      await several.hover();
      assert.deepEqual(await several.locator('.monaco-button').allInnerTexts(), ['Review', 'Deny All']);
      assert.match(await several.innerText(), /PRODUCTION: .*deploy-agent/);
      await desk.approver.approve(await desk.admin.request('request/show', { id: approved.grant }));
      const later = await desk.ask();
      await other.toast(later.task).waitFor();
      await other.screenshot('notifications-several');
      await other.clickToast('5 requests are waiting', 'Deny All');
      await other.toast(/Denied 4 of those 5.*Still waiting: 1 other request/).waitFor();

      assert.equal((await asking).fields.state, 'denied');
      const states = [approved, ...rest, later].map(async ({ grant }) => (await desk.show(grant)).state);
      assert.deepEqual(await Promise.all(states), ['active', 'denied', 'denied', 'denied', 'pending']);
    } finally {
      await Promise.all([other.close(), agent.close()]);
    }
  });

  it('two calls to one URL each keep a notification, which leads to its own call', async () => {
    const { grant } = await desk.granted({ ask: ['ops POST /checkout/refund'] });
    await post(grant, '/checkout/refund', '{"amount":1}');
    await window.toast('asks to send').hover();
    await post(grant, '/checkout/refund', '{"amount":2}');
    await window.toast('Number 2 like this').waitFor();
    await window.screenshot('notifications-same-url');
    await window.clickToast(/asks to send(?!.*Number 2)/, 'Review');
    await window.toast('Number 2 like this').hover();
    await window.webview('text={"amount":1}');
    await window.clickToast('Number 2 like this', 'Review');
    await window.webview('text={"amount":2}');
  });

  it('a POST sent three times prompts once in each window, and runs once though both approve', async () => {
    const other = await desk.editor.open();
    try {
      await other.status.getByText('No grants').waitFor();
      const { grant } = await desk.granted({ ask: ['ops POST /checkout/drain'] });
      const calls = [];
      for (let times = 0; times < 3; times++) calls.push(await post(grant, '/checkout/drain'));
      for (const each of [window, other]) {
        await each.status.getByText('1 waiting').waitFor();
        // Under the pointer, a notification stays.
        await each.toast('asks to send').hover();
      }
      await window.clickToast('asks to send', 'Approve');
      const { call } = await desk.agent.request('request/wait', { id: calls[0].call });
      assert.equal(call?.outcome, 'ok');
      await other.status.getByText(/^\s*1 grant/).waitFor();
      await other.clickToast('asks to send', 'Approve');
      await other.toast('already been decided: on-call approved it').waitFor();
      assert.equal(received('/checkout/drain'), 1);
    } finally {
      await other.close();
    }
  });

  it('Approve after the grant has ended says Lapsed, and nothing runs', async () => {
    const { grant } = await desk.granted({ ask: ['ops POST /checkout/late'] });
    await post(grant, '/checkout/late');
    await window.toast('asks to send').hover();
    await desk.agent.request('grant/finish', { grant });
    await window.clickToast('asks to send', 'Approve');
    await window.toast('Lapsed').waitFor();
    assert.equal(received('/checkout/late'), 0);
  });

  it('five minutes before the end it warns, and the card renews with a revised purpose', async () => {
    const old = await desk.granted({ duration: '5m1s' });
    await window.clickToast('Five minutes are left', 'Renew…');
    await (
      await window.webview('curfew-card h1')
    )
      .getByRole('button', { name: 'Revise the purpose' })
      .click();
    await window.answer('What is the new grant for?', 'Confirm the fix');
    const card = await window.webview('text=Confirm the fix');
    await card.getByRole('button', { name: 'Approve' }).click();
    await becomes(old.grant, 'ended');
    const renewed = await desk.show((await desk.show(old.grant)).superseded_by!);
    assert.deepEqual(
      [renewed.state, renewed.purpose, renewed.rules],
      ['active', 'Confirm the fix', old.rules],
    );
    assert.deepEqual((await desk.overview()).requests, []);
  });
});
