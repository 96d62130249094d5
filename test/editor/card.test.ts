import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Frame } from 'playwright-core';
import { cardLines } from '../../server/src/cli/card';
import { callWithInput } from '../../server/src/sdk/input';
import { seriousFindings } from '../support/editor/axe';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { scratch } from '../support/scratch';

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
  const transcriptBox = (card: Frame) =>
    card.locator('vscode-checkbox', { hasText: 'Keep a transcript of this task' });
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

  it('warns that an ask rule makes every read of a preset ask, and gives the way out', async () => {
    const { task } = await desk.ask({
      allow: ['worker @kubectl-read namespace=shop'],
      ask: ['worker kubectl **'],
    });
    assert.match(await textOf(await review(task)), /Every call asks, .*"worker \[otherwise\] kubectl \*\*"/);
    await window.screenshot('card-every-call-asks');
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
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve for 10m' }).waitFor();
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

  it('names a target’s jump hosts, as the terminal’s card does', async () => {
    const { port, user, clientKeyFile, hostKeys, url } = desk.production.host;
    const home = scratch();
    const login = `HostName 127.0.0.1\nPort ${port}\nUser ${user}\nIdentityFile ${clientKeyFile}\n`;
    mkdirSync(join(home, '.ssh'));
    writeFileSync(join(home, '.ssh', 'config'), `Host bastion\n${login}Host db\n${login}ProxyJump bastion\n`);
    writeFileSync(join(home, '.ssh', 'known_hosts'), `[127.0.0.1]:${port} ${hostKeys[0].publicKey}\n`);
    await desk.admin.request('target/add', {
      ...{ name: 'db', url: 'ssh://db', auth: [{ kind: 'ssh-config' }] },
      surroundings: { home, path: process.env.PATH ?? '' },
    });
    try {
      const { grant: id, task } = await desk.ask({ allow: ['db uptime', 'ops GET /status'] });
      const card = await review(task);
      await card.getByText(`through ${url}`).waitFor();
      await window.screenshot('card-jump-host');
      const lines = cardLines(await desk.admin.request('request/show', { id }));
      assert.equal(lines.filter((line) => line.trim() === `through ${url}`).length, 1);
    } finally {
      await desk.admin.request('target/remove', { name: 'db' });
    }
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

  it('making a wide rule ask shows, beside it, what that does to the rules inside it', async () => {
    const { task } = await desk.ask({
      allow: ['ops GET /queue/**', 'ops GET /status', 'ops GET /queue/depth'],
    });
    const card = await review(task);
    const rule = (place: number) => card.locator('.rules li').nth(place);
    await rule(0).locator('vscode-checkbox.mode').click();
    await rule(0).getByText('ops GET /queue/depth now asks each time').waitFor();
    await rule(2).getByText('With your changes, it now asks each time').waitFor();
    assert.doesNotMatch(await rule(1).innerText(), /your changes/);
    await window.screenshot('card-overlap');
    await rule(0).locator('vscode-checkbox.mode').click();
    await eventually(async () => assert.doesNotMatch(await textOf(card), /your changes/));
  });

  it('a card that is decided in another window shows that decision, not what was typed here', async () => {
    const { task } = await desk.ask(rules);
    const card = await review(task);
    const rule = (on: Frame, place: number) => on.locator('.rules li').nth(place);
    await rule(card, 0).locator('.keep').click();
    await card.getByLabel('Duration').fill('5m');
    await transcriptBox(card).click();

    const other = await desk.editor.open();
    try {
      await other.clickToast(task, 'Review');
      const theirs = await other.webview('curfew-card h1');
      await rule(theirs, 1).locator('.keep').click();
      await rule(theirs, 2).locator('vscode-checkbox.mode').click();
      await theirs.getByLabel('Duration').fill('10 min');
      await other.approveCard();
      await card.getByRole('heading', { name: 'Approved by on-call' }).waitFor();
    } finally {
      await other.close();
    }
    await window.screenshot('card-decided-elsewhere');
    const text = await textOf(card);
    assert.match(text, /dropped 1 rule, made 1 rule ask each time and shortened it to 10m/);
    assert.match(text, /Duration\s+10m/);
    assert.doesNotMatch(text, /transcript/);
    const kept = await card
      .locator('.keep')
      .evaluateAll((boxes: HTMLInputElement[]) => boxes.map(({ checked }) => checked));
    assert.deepEqual(kept, [true, false, true, true]);
    assert.deepEqual(await card.locator('.mode').allInnerTexts(), [
      'No prompt',
      'Dropped',
      'Asks each time',
      'Asks each time',
    ]);
    assert.equal(await card.locator('vscode-button').count(), 0);
  });

  it('a denial elsewhere shows who denied it and why, for a grant and for a call', async () => {
    const deny = async (id: string, note?: string) =>
      desk.approver.deny(await desk.admin.request('request/show', { id }), note);
    const { grant: id, task } = await desk.ask(rules);
    const card = await review(task);
    await card.locator('.keep').first().click();
    await card.locator('li.dropped').waitFor();
    await deny(id, 'Use staging first');
    await card.getByRole('heading', { name: 'Denied by on-call' }).waitFor();
    assert.match(await textOf(card), /Nothing was granted. Their note to the agent: Use staging first/);
    assert.equal(await card.locator('vscode-button, li.dropped').count(), 0);

    const granted = await desk.granted({ ask: ['worker reboot'] });
    const reboot = { grant: granted.grant, target: 'worker', command: 'reboot', wait_for_approval: false };
    const { call } = await desk.agent.request('call/ssh', reboot);
    await window.agent.run('curfew.review', call);
    const second = await window.webview('text=Approve this call?');
    await deny(call);
    await second.getByText('already been decided: on-call denied it').waitFor();
  });

  it('keeps a transcript only if the box is ticked, and the task’s other cards then say that it is kept', async () => {
    const open = async (id: string, purpose: string) => {
      await window.agent.run('curfew.review', id);
      const card = await window.webview(`text=${purpose}`);
      await transcriptBox(card).waitFor();
      return card;
    };
    const run = async (grant: string) =>
      (
        await desk.agent.request('call/ssh', {
          grant,
          target: 'worker',
          command: 'systemctl status checkout-worker',
        })
      ).call;
    const plain = await desk.ask({ ...rules, purpose: 'With none' });
    await open(plain.grant, 'With none');
    await window.approveCard();
    await decided(plain.grant);
    await assert.rejects(desk.admin.request('capture/read', { call: await run(plain.grant) }), {
      reason: 'not_found',
    });

    const first = await desk.ask({ ...rules, task: 'PAY-1', purpose: 'The first' });
    const second = await desk.ask({ ...rules, task: 'pay-1', purpose: 'The second' });
    const waiting = await open(second.grant, 'The second');
    await transcriptBox(await open(first.grant, 'The first')).click();
    await window.approveCard();
    await decided(first.grant);
    await waiting.getByText('Already kept for on-call, as the case PAY-1').waitFor();
    await window.screenshot('card-transcript-kept');
    await window.approveCard();
    await decided(second.grant);

    const { content, case: name } = await desk.admin.request('capture/read', {
      call: await run(second.grant),
    });
    assert.deepEqual([name, atob(content.request!)], ['PAY-1', 'systemctl status checkout-worker']);
    assert.match(atob(content.stdout!), /active \(running\)/);
    assert.equal((await desk.overview()).captures?.length, 1);
    await desk.admin.request('capture/end', { case: name, reason: 'Done' });
  });

  it('keeps Approve and Deny in view under a notification, and says when more is below', async () => {
    /** The workbench's own hit test, so a notification over the page counts. */
    const assertInView = async (card: Frame) => {
      for (const button of await card.locator('vscode-button').all()) {
        const { x, y, width, height } = (await button.boundingBox())!;
        const points = [
          [x + 2, y + 2],
          [x + width - 2, y + height - 2],
        ];
        const hit = await window.page.evaluate(
          (all) => all.map(([x, y]) => document.elementFromPoint(x, y)?.tagName),
          points,
        );
        assert.deepEqual(hit, ['IFRAME', 'IFRAME']);
      }
      assert.equal(await card.locator('vscode-button').count(), 2);
    };
    const atEachSize = async (card: Frame, name: string) => {
      for (const width of [720, 1280]) {
        await window.page.setViewportSize({ width, height: 800 });
        await card.waitForFunction((wide) => innerWidth > 720 === wide, width > 720);
        // A notification hides after some seconds, unless the pointer is on it.
        await window.agent.run('notifications.clearAll');
        await window.toast((await desk.ask()).task).hover();
        await eventually(() => assertInView(card));
        await window.screenshot(`${name}-${width}`);
      }
    };
    try {
      const many = Array.from({ length: 24 }, (_, place) => `ops GET /checkout/part-${place}`);
      const { task } = await desk.ask({ ...rules, allow: many });
      await window.toast(task).waitFor();
      const card = await review(task);
      await card.getByText('Scroll to see all 25 rules').waitFor();
      await atEachSize(card, 'card-many-rules');
      await card.locator('.lapse').scrollIntoViewIfNeeded();
      await card.getByText('Scroll to see').waitFor({ state: 'detached' });
      await assertInView(card);

      await window.setTheme('light');
      const { grant } = await desk.granted({ ask: ['ops PUT /checkout/import'] });
      const put = { grant, method: 'PUT', url: `${desk.production.api.url}/checkout/import` };
      const body = `{}${'\n'.repeat(200)}{"delete": "all"}`;
      const { call } = await desk.agent.request('call/http', { ...put, body, wait_for_approval: false });
      await window.toast('asks to send').waitFor();
      await window.agent.run('curfew.review', call);
      await atEachSize(await window.webview('text=The call goes on below'), 'card-long-body');
    } finally {
      await window.page.setViewportSize({ width: 1280, height: 800 });
      await window.setTheme('dark');
    }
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
    await window.row(/^production · ops POST \/.*lapses/).click();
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
    await window.row(/^production · ops PUT \/.*lapses/).click();
    const card = await window.webview('text=Only the start is shown');
    assert.match(await textOf(card), /too large to show: approving sends all 9437184 bytes/);
    assert.equal(await card.locator('.block code').last().innerText(), body.toString('utf8', 0, 2048));
    await card.getByRole('button', { name: 'Approve Once' }).click();
    await eventually(() => assert.equal(desk.production.api.requests.at(-1)?.body.length, body.length));
  });
});
