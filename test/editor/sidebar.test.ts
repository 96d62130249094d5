import assert from 'node:assert/strict';
import { hostname } from 'node:os';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';

describe('editor: sidebar and palette', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const endsBy = (grant: string, source: string) =>
    eventually(async () => assert.equal((await desk.show(grant)).end_source, source));

  it('a grant shows under its task with run, rules, time left and calls, and Revoke leads to its closure', async () => {
    const { grant, task, actor } = await desk.granted({ max_calls: 5, purpose: 'Watch the queue' });
    await desk.agent.request('call/http', {
      grant,
      method: 'GET',
      url: `${desk.production.api.url}/checkout/status`,
    });
    for (const row of [
      `${task}, 1 live grant`,
      '30m left, production · 1 of 5 calls',
      actor,
      'GET /checkout/status, ops',
    ]) {
      await window.row(row).waitFor();
    }
    await window.status.getByText(`1 grant, 30m on ${hostname().split('.')[0]}`).waitFor();

    await window.rowAction('Watch the queue', 'Revoke Grant');
    await window.rowAction(/Revoked, end proved .* Watch the queue/, 'Open Closure Record');
    await (await window.webview('.markdown-body h1')).getByText(task).first().waitFor();
  });

  it('a target with no POSIX shell says so in its row and on the card', async () => {
    await desk.admin.request('target/shell', { name: 'worker', shell: 'none' });
    try {
      await window.row(/worker.*No POSIX shell/is).waitFor();
      const { task } = await desk.ask({ allow: ['worker type C:\\logs\\app.log'] });
      await window.clickToast(task, 'Review');
      const card = await window.webview('curfew-card h1');
      await card.getByText('production · no POSIX shell').waitFor();
      await card.getByText('type C:\\logs\\app.log').first().waitFor();
    } finally {
      await desk.admin.request('target/shell', { name: 'worker', shell: 'posix' });
    }
  });

  it('a short grant counts down in seconds and expires', async () => {
    await desk.granted({ duration: '1m', purpose: 'A longer look' });
    await desk.granted({ duration: '2s', purpose: 'One look' });
    await window.row(/^\d+s left.*A longer look/).waitFor();
    await window.row(/^Expired, end proved.*One look/).waitFor();
  });

  it('the inline buttons renew a grant, close its task and deny a request', async () => {
    const old = await desk.granted({ purpose: 'Needs longer' });
    await window.rowAction('Needs longer', 'Renew Grant');
    await window.approveCard();
    await endsBy(old.grant, 'superseded');
    await window.row(/^Replaced, .*Needs longer/).waitFor();
    const renewed = await desk.activeOn(old.task);
    await window.rowAction(`${old.task}, 1 live grant`, 'Close Task');
    await endsBy(renewed.grant, 'task_closed');

    const { grant, task } = await desk.ask({ purpose: 'Look at every queue. '.repeat(9) });
    await window.rowAction(`${task} · lapses`, 'Deny Request');
    await window.quickInput.getByText(new RegExp(`^Deny Request: ${task} · Look at .{1,60}…$`)).waitFor();
    await window.answer('A note for the agent', 'Not now');
    await eventually(async () => assert.equal((await desk.show(grant)).note, 'Not now'));
  });

  it('the palette revokes a run, closes a task and revokes everything', async () => {
    const first = await desk.granted();
    await window.run('Curfew: Revoke a Run');
    await window.pick(first.actor);
    await endsBy(first.grant, 'revoked');

    const [second, third] = [await desk.granted(), await desk.granted()];
    await window.run('Curfew: Close Task');
    await window.pick(second.task);
    await endsBy(second.grant, 'task_closed');
    assert.equal((await desk.show(third.grant)).state, 'active');

    await desk.ask();
    await window.run('Curfew: Revoke All Grants');
    await window.confirm('Revoke All');
    await window.page.locator('.statusbar').getByText('Ended 1 grant and 1 waiting request.').waitFor();
    await endsBy(third.grant, 'revoked');
  });

  it('a task that is spelled in two ways is one row and one choice, and a grant with no calls left says so', async () => {
    const first = await desk.granted({ task: 'OPS-78', max_calls: 1, purpose: 'One probe' });
    const second = await desk.granted({ task: 'ops-78', ask: ['worker systemctl restart checkout'] });
    const url = `${desk.production.api.url}/checkout/status`;
    await desk.agent.request('call/http', { grant: first.grant, method: 'GET', url });
    await desk.ask({ task: 'Ops-78' });
    await window.row('ops-78, 2 live grants').waitFor();
    await window.row('No calls left, production · 1 of 1 call · One probe').waitFor();
    await window.status.getByText('1 grant out of calls').waitFor();
    await window.screenshot('sidebar');

    await window.run('Curfew: Close Task');
    await window.option('ops-78').waitFor();
    assert.equal(await window.quickInput.locator('.monaco-list-row').count(), 1);
    await window.pick('ops-78');
    for (const { grant } of [first, second]) await endsBy(grant, 'task_closed');
  });

  it('a renewed grant gets a warning only if its agent keeps to the old id', async () => {
    const { grant } = await desk.granted({ purpose: 'Renewed once' });
    await desk.approver.approve(await desk.admin.request('grant/renew', { grant }));
    const url = `${desk.production.api.url}/checkout/status`;
    for (let calls = 0; calls < 3; calls++)
      await desk.agent.request('call/http', { grant, method: 'GET', url });
    await window.row(/^2 attempts after the end/).waitFor();
  });

  it('a call that may outlive its grant gets a warning, and shows on the rows of its grant and task', async () => {
    const { api } = desk.production;
    const { grant, task } = await desk.granted({ purpose: 'Waits on a slow call' });
    const { respond } = api;
    const arrived = new Promise((resolve) => (api.respond = resolve));
    const call = () =>
      desk.agent.request('call/http', { grant, method: 'GET', url: `${api.url}/checkout/status` });
    const slow = call();
    await arrived;
    api.respond = respond;
    await desk.admin.request('grant/revoke', { grant });
    assert.equal((await slow).remote, 'may_still_run');
    await call();
    await window
      .row(`${task}, 1 call may still be running · no live grant · 1 attempt after the end`)
      .waitFor();
    await window.row('Revoked, 1 call may still be running · end proved').waitFor();
    await window.toast(`A grant for “${task}” has ended`).hover();
    await window.screenshot('left-running');
    await window.clickToast('may still be running', 'Open Task Report');
    await window.page.getByRole('tab', { name: task }).waitFor();
  });

  it('a click on a hold opens the timeline on its records', async () => {
    const { task } = await desk.granted();
    const hold = { case: 'LEGAL-4', selector: { task }, authority: 'Counsel', review: '30d' };
    await desk.admin.request('hold/place', hold);
    await window.row(/^LEGAL-4/).click();
    const search = (await window.webview('curfew-timeline')).getByRole('textbox', { name: 'Search' });
    await eventually(async () => assert.equal(await search.inputValue(), 'case:LEGAL-4'));
    await desk.admin.request('hold/release', { case: hold.case, reason: 'Settled' });
  });

  it('a person grants access to a running agent that has not asked', async () => {
    const { actor } = await desk.granted();
    await window.run('Curfew: Grant Access');
    const form = await window.form('Grant Access');
    await form.fill({
      Agent: actor,
      Task: 'OPS-7',
      Purpose: 'Check the worker',
      Rules: 'worker systemctl status *',
    });
    await form.press('Review');
    await window.approveCard();
    const { grant } = await desk.activeOn('OPS-7');
    const call = await desk.agent.request('call/ssh', {
      grant,
      target: 'worker',
      command: 'systemctl status api',
    });
    assert.equal(call.outcome, 'ok');
  });

  it('Verify Ledger and Test Connection say what they found', async () => {
    await window.run('Curfew: Verify Ledger');
    await window.toast(/The ledger verifies: \d+ records/).waitFor();
    await window.rowAction(/^ops, production/, 'Test Connection');
    await window.toast(/ops: /).waitFor();
  });
});
