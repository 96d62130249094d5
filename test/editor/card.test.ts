import assert from 'node:assert/strict';
import type { Frame } from 'playwright-core';
import { callWithInput } from '../../server/src/sdk/input';
import { seriousFindings } from '../support/editor/axe';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';

const rules = {
  allow: ['ops GET /checkout/status', 'ops GET /checkout/queue', 'worker systemctl status checkout-worker'],
  ask: ['worker systemctl restart checkout-worker'],
};

describe('editor: the approval card', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const decided = async (id: string) =>
    (await desk.agent.request('request/wait', { id, wait_ms: 60_000 })).grant!;
  const review = async (task: string) => {
    await window.row(new RegExp(`${task} · lapses`)).click();
    return window.webview('curfew-card h1');
  };
  const textOf = (card: Frame) => card.locator('main').evaluate((main: HTMLElement) => main.innerText);

  it('leads with the environment and the process, and marks the agent’s words as its claim', async () => {
    const { task, actor } = await desk.ask({ ...rules, done_when: 'The queue drains', owner: 'commander' });
    await window.clickToast(task, 'Review');
    const text = await textOf(await window.webview('curfew-card h1'));
    const parts = [
      'PRODUCTION',
      actor,
      'Attested',
      'The agent’s claim',
      'Find why checkout fails',
      'The queue drains',
      'commander',
      ...rules.allow,
      ...rules.ask,
      'May finish if still running',
      'Ends at',
    ];
    parts.reduce((from, part) => {
      assert.ok(text.includes(part, from), `${part} is missing or out of order in: ${text}`);
      return text.indexOf(part, from);
    }, 0);
  });

  it('by keyboard alone, a person drops a rule, makes one ask, shortens the time and approves', async () => {
    const { grant, task } = await desk.ask(rules);
    const card = await review(task);
    const { keyboard } = window.page;
    const tabTo = async (selector: string, place = 0) => {
      const target = card.locator(selector).nth(place);
      for (
        let presses = 0;
        !(await target.evaluate((element) => element === document.activeElement));
        presses++
      ) {
        assert.ok(presses < 20, `Tab never reaches ${selector}`);
        await keyboard.press('Tab');
      }
    };
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve' }).waitFor();
    await tabTo('vscode-checkbox.keep', 1);
    await keyboard.press('Space');
    await tabTo('vscode-checkbox.mode', 1);
    await keyboard.press('Space');
    await tabTo('.duration vscode-textfield');
    await keyboard.type('10m');
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve' }).waitFor();
    await tabTo('vscode-button');
    await keyboard.press('Enter');

    const approved = await decided(grant);
    assert.deepEqual(
      approved.rules.map(({ text, mode }) => [text, mode]),
      [
        [rules.allow[0], 'allow'],
        [rules.allow[2], 'ask'],
        [rules.ask[0], 'ask'],
      ],
    );
    assert.equal(
      Math.round((Date.parse(approved.ends_at!) - Date.parse(approved.approved_at!)) / 60_000),
      10,
    );
  });

  it('unticking a rule shows what the others then do, and the sidebar says the same', async () => {
    const { grant, task } = await desk.ask({
      allow: ['ops GET /checkout/**', 'ops GET /checkout/customers/**', 'ops GET /queue/depth'],
      ask: ['ops GET /queue/**'],
    });
    const card = await review(task);
    const rule = (place: number) => card.locator('.rules li').nth(place);
    await rule(2).getByText('Asks each time').waitFor();

    await rule(1).locator('.keep').click();
    await rule(0).getByText('"ops GET /checkout/customers/**" was dropped').waitFor();
    await rule(3).locator('.keep').click();
    await rule(2).locator('vscode-checkbox.mode').waitFor();
    assert.match(await textOf(card), /Always refused\s+ops GET \/queue\/\*\*, except ops GET \/queue\/depth/);
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve' }).click();

    await decided(grant);
    await window.row(/GET \/checkout\/\*\*.*with exceptions/).waitFor();
    await window.row(/GET \/checkout\/customers\/\*\*.*dropped/).waitFor();
    await desk.agent.request('grant/finish', { grant });
  });

  it('a longer time cannot be approved, and a denial’s note reaches the agent', async () => {
    const { grant, task } = await desk.ask();
    const card = await review(task);
    await card.getByLabel('Duration').fill('2h');
    await card.getByText('not lengthen it').waitFor();
    assert.ok(await card.getByRole('button', { name: 'Approve' }).isDisabled());
    await card.getByLabel('Note for the agent').fill('Use staging first');
    await card.getByRole('button', { name: 'Deny' }).click();
    const { state, note } = await decided(grant);
    assert.deepEqual({ state, note }, { state: 'denied', note: 'Use staging first' });
  });

  it('a decision made elsewhere settles an open card', async () => {
    const { grant: id, task } = await desk.ask();
    const card = await review(task);
    await desk.approver.deny(await desk.admin.request('request/show', { id }));
    await card.getByText('already been decided').waitFor();
    assert.equal(await card.locator('vscode-button').count(), 0);
  });

  it('has no serious accessibility finding in any theme, and fits a narrow window', async () => {
    const { task } = await desk.ask({ ...rules, allow: [...rules.allow, 'worker cat **'] });
    const card = await review(task);
    for (const [theme, name] of [
      ['light', 'vscode-light'],
      ['contrast', 'vscode-high-contrast'],
      ['dark', 'vscode-dark'],
    ] as const) {
      await window.setTheme(theme);
      await card.locator(`body.${name}`).waitFor();
      await eventually(async () => assert.deepEqual(await seriousFindings(card), [], theme));
    }
    await window.page.setViewportSize({ width: 680, height: 800 });
    try {
      await card.waitForFunction(() => innerWidth < 480);
      assert.ok(await card.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    } finally {
      await window.page.setViewportSize({ width: 1280, height: 800 });
    }
  });

  it('hostile text stays text in the notification, sidebar, quick pick and card', async () => {
    const hostile = '[x](command:y) $(zap) <img src=x onerror=alert(1)> \x1b[31m \u202egnp.exe';
    const shown = '[x](command:y) $(zap) <img src=x onerror=alert(1)> \\u{1b}[31m \\u{202e}gnp.exe';
    const isLiteral = async (place: ReturnType<Window['toast']>) => {
      const text = (await place.textContent())!.replaceAll('\u200b', '');
      assert.ok(text.includes(shown), text);
      assert.equal(await place.locator('img, a[href^="command"], .codicon-zap').count(), 0);
    };
    const { grant: id } = await desk.ask({ task: hostile, purpose: hostile });
    await isLiteral(window.toast('PRODUCTION'));
    assert.deepEqual(await window.toast('PRODUCTION').locator('.monaco-button').allInnerTexts(), [
      'Review',
      'Deny',
    ]);
    await isLiteral(window.row(/lapses in/));
    await window.row(/lapses in/).click();
    await isLiteral((await window.webview('curfew-card h1')).locator('main'));
    await isLiteral(window.page.locator('.tab.active'));

    await desk.approver.approve(await desk.admin.request('request/show', { id }));
    await isLiteral(window.row(/1 live grant/));
    await window.run('Curfew: Revoke Grant');
    await isLiteral(window.option('30m left'));
  });

  it('a two-line command of 1,200 characters, and a body, are shown whole and run only from the card', async () => {
    const { grant, task } = await desk.granted({ ask: ['worker **', 'ops POST /checkout/refund'] });
    const command = `echo ${'a'.repeat(1170)}\necho 'second   line here'`;
    const { call: id } = await desk.agent.request('call/ssh', {
      grant,
      target: 'worker',
      command,
      timeout: '30m',
      wait_for_approval: false,
    });
    await window.toast('Review it to see the whole request').waitFor();
    assert.equal(await window.toast('asks to run').getByRole('button', { name: 'Approve' }).count(), 0);
    const card = await review(task);
    assert.equal(await card.locator('.block code').innerText(), command);
    assert.match(await textOf(card), /Time limit\s+30m/);
    await card.getByRole('button', { name: 'Approve Once' }).click();
    assert.match((await desk.agent.request('request/wait', { id })).call!.stdout!, /second {3}line here/);

    const body = '{"amount": 1234567890123456789,\n "to": "<b>x</b>"}';
    const url = `${desk.production.api.url}/checkout/refund`;
    await desk.agent.request('call/http', { grant, method: 'POST', url, body, wait_for_approval: false });
    await window.row(/^POST.*lapses/).click();
    const second = await window.webview('text=Body');
    assert.deepEqual(await second.locator('.block code').allInnerTexts(), [`POST ${url}`, body]);
    assert.deepEqual(await seriousFindings(second), []);
    await second.getByRole('button', { name: 'Approve Once' }).click();
    await eventually(() => assert.equal(desk.production.api.requests.at(-1)?.body.toString(), body));
  });

  it('a body too large to show has its start, and the card says that the rest is sent unseen', async () => {
    const { grant } = await desk.granted({ ask: ['ops PUT /checkout/import'] });
    const params = {
      grant,
      method: 'PUT',
      url: `${desk.production.api.url}/checkout/import`,
      wait_for_approval: false,
    };
    const body = Buffer.alloc(9 * 2 ** 20, 'a row\n');
    await callWithInput(desk.agent, 'call/http', params, [body]);
    await window.row(/^PUT.*lapses/).click();
    const card = await window.webview('text=Only the start is shown');
    assert.match(await textOf(card), /too large to show: approving sends all 9437184 bytes/);
    assert.equal(await card.locator('.block code').last().innerText(), body.toString('utf8', 0, 2048));
    await card.getByRole('button', { name: 'Approve Once' }).click();
    await eventually(() => assert.equal(desk.production.api.requests.at(-1)?.body.length, body.length));
  });
});
