import assert from 'node:assert/strict';
import { seriousFindings } from '../support/editor/axe';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';

describe('editor: a call outside the grant', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const ask = async (grant, command) => {
    const call = { grant, target: 'worker', command, ask_once: true, wait_for_approval: false };
    return (await desk.agent.request('call/ssh', call)).call;
  };
  const result = async (id) => (await desk.agent.request('request/wait', { id, wait_ms: 60_000 })).call;
  const press = (card, name) => card.locator('vscode-button:not([disabled])', { hasText: name }).click();

  it('its notification says so, and approves it only once', async () => {
    const { grant, task } = await desk.granted({ allow: ['worker uptime'] });
    const id = await ask(grant, 'echo once');
    const toast = window.toast('echo once');
    assert.match(await toast.innerText(), /once, within 1m\. This call is outside the grant/);
    await window.screenshot('outside-notification');
    await window.clickToast('echo once', 'Approve');
    assert.equal((await result(id)).stdout, 'once\n');
    assert.equal((await desk.activeOn(task)).grant, grant);
  });

  it('its card shows the rule to add, and follows a grant that is widened meanwhile', async () => {
    const { grant, task, ends_at } = await desk.granted({ allow: ['worker uptime'], max_calls: 20 });
    const id = await ask(grant, 'echo added');
    await window.clickToast('echo added', 'Review');
    const card = await window.webview('text=Approve this call outside the grant?');
    await card.locator('.rules', { hasText: 'worker echo added' }).waitFor();
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve Once' }).waitFor();
    await window.screenshot('outside-card');
    assert.deepEqual(await seriousFindings(card), []);

    const other = await desk.admin.request('request/show', { id: await ask(grant, 'echo other') });
    await desk.approver.approve(other, undefined, { addRules: true });
    await card.getByText('worker echo other').scrollIntoViewIfNeeded();
    await window.screenshot('outside-card-rules');
    await press(card, 'Approve and Add the Rule');
    assert.equal((await result(id)).stdout, 'added\n');
    const wider = await desk.activeOn(task);
    assert.deepEqual(
      [wider.ends_at, wider.rules.map(({ text }) => text)],
      [ends_at, ['worker uptime', 'worker echo other', 'worker echo added']],
    );

    await window.agent.run('curfew.openTimeline');
    await (await window.webview('text=Outside rules')).getByText('Outside rules').first().click();
    await window.screenshot('outside-timeline');
  });
});
