import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';

const hostile = '[Approve](command:curfew.resume) ![x](https://example.com/x.png) <b>now</b> $x$ a|b `c`';
const grep = `grep -c 'root\\|<img src=x>' /etc/passwd | cat`;

describe('editor: a task’s report', function () {
  this.timeout(180_000);
  let desk: Desk;
  let window: Window;
  let task: string;
  useDesk((shared) => ({ window } = desk = shared));

  const preview = () => window.webview('.markdown-body h1');
  const reveals = async () => (await desk.admin.request('log/count', { kind: ['protected_revealed'] })).count;

  /** 300 calls under two grants, and one more after the end. */
  before(async () => {
    const { agent, admin, approver, production } = desk;
    const http = (grant: string, method: string, path: string) =>
      agent.request('call/http', { grant, method, url: production.api.url + path, wait_for_approval: false });
    const ssh = (grant: string, command: string) =>
      agent.request('call/ssh', { grant, target: 'worker', command, wait_for_approval: false });
    const approve = async ({ call: id }: { call: string }) => {
      await approver.approve(await admin.request('request/show', { id }));
      await agent.request('request/wait', { id });
    };
    const looking = await desk.granted({ allow: ['ops GET /orders/{id}', 'worker systemctl status *'] });
    task = looking.task;
    for (let order = 0; order < 294; order++) await http(looking.grant, 'GET', `/orders/ord_${order}`);
    await ssh(looking.grant, 'systemctl status checkout');
    await ssh(looking.grant, 'cat /etc/shadow');
    await agent.request('grant/finish', { grant: looking.grant });

    const ask = ['ops POST /orders/{id}/void', 'worker **'];
    const { grant } = await desk.granted({ task: task.toLowerCase(), purpose: hostile, allow: [], ask });
    await approve(await http(grant, 'POST', '/orders/ord_123/void'));
    for (const command of ['systemctl restart checkout', grep, 'ls /no/such/folder'])
      await approve(await ssh(grant, command));
    await admin.request('grant/revoke', { grant, reason: 'Checkout is back' });
    await desk.show(grant);
    await http(grant, 'POST', '/orders/ord_124/void');
  });

  it('opens rendered from its task’s row, with an agent’s text as text and no command shown', async () => {
    await window.rowAction(new RegExp(`^${task}, .*1 attempt after the end`, 'i'), 'Open Task Report');
    const page = await preview();
    await page.getByRole('heading', { name: `Report on ${task}` }).waitFor();
    await page.getByText('1 attempt to use access that had ended').waitFor();
    assert.equal(await page.locator('li', { hasText: 'Why:' }).locator('code').last().innerText(), hostile);
    assert.equal(await page.locator('.markdown-body :is(a, img, b, .katex)').count(), 0);
    assert.doesNotMatch(await page.locator('body').innerText(), /ord_123|shadow/);
    await window.screenshot('report');
    await page.getByRole('heading', { name: 'Changes' }).evaluate((heading) => heading.scrollIntoView());
    await window.screenshot('report-changes');
  });

  it('reveals only through a dialog, records that once, and forgets it when the tab closes', async () => {
    const before = await reveals();
    await window.agent.run('curfew.openReport', task);
    await window.toast('hides commands and URLs').waitFor();
    await window.agent.start('notification.acceptPrimaryAction');
    await window.dialog.getByText(`Reveal the commands and URLs of ${task}?`).waitFor();
    assert.equal(await reveals(), before);
    await window.confirm('Reveal');

    const page = await window.webview('td:has-text("cat /etc/shadow")');
    assert.equal(await reveals(), before + 1);
    assert.equal(await page.locator('td', { hasText: 'grep' }).first().innerText(), grep);
    assert.equal(await page.locator('.markdown-body :is(a, img)').count(), 0);
    await page.getByRole('heading', { name: 'Changes' }).evaluate((heading) => heading.scrollIntoView());
    await window.screenshot('report-revealed');

    await window.agent.run('workbench.action.closeAllEditors');
    await window.agent.run('workbench.action.reopenClosedEditor');
    await window.webview('text=Run the command again');
  });

  it('is chosen from the palette, and shows what has happened since it was last opened', async () => {
    const live = await desk.granted();
    await window.run('Curfew: Open Task Report');
    await window.pick(live.task);
    await (await preview()).getByText('1 grant is still live').waitFor();
    await window.screenshot('report-live');
    await desk.admin.request('grant/revoke', { grant: live.grant });
    await window.agent.run('curfew.openReport', { key: live.grant });
    await eventually(async () =>
      assert.match(await (await preview()).locator('body').innerText(), /How it ended: Revoked/),
    );

    await desk.agent.request('call/http', { grant: live.grant, method: 'GET', url: desk.production.api.url });
    await window.agent.run('workbench.action.closeAllEditors');
    await window.agent.run('curfew.openReport', live.task);
    await window.webview('text=1 attempt to use access');

    await window.agent.run('curfew.openClosure', live.grant);
    await window.webview(`h1:has-text("Closure of ${live.grant}")`);
    await window.screenshot('closure');

    await window.reload();
    await window.webview('text=Run the command again');
  });
});
