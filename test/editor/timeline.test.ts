import assert from 'node:assert/strict';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { GrantRequest } from '../../server/src/protocol/grant';
import { stopBroker } from '../../server/src/sdk/local';
import { seriousFindings } from '../support/editor/axe';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { scratch } from '../support/scratch';
import { timelineIn, type TimelinePage } from '../support/timeline-page';

describe('editor: the timeline', function () {
  this.timeout(180_000);
  let desk: Desk;
  let window: Window;
  let page: TimelinePage;
  useDesk((shared) => ({ window } = desk = shared));

  const allow = ['ops GET /checkout/status', 'ops GET /invoices/{invoice}'];
  const get = (grant: string, path = '/checkout/status') =>
    desk.agent.request('call/http', { grant, method: 'GET', url: desk.production.api.url + path });
  const log = async (filter: object) => (await desk.admin.request('log/read', filter)).records;

  /** A new grant, with the timeline open on its records alone. */
  async function watch(request: GrantRequest = {}) {
    const granted = await desk.granted({ allow, ...request });
    await window.agent.run('curfew.openTimeline', granted.grant);
    page = await timelineIn(window);
    await page.tally('2 rows');
    return granted;
  }

  async function revoke(grant: string) {
    await desk.admin.request('grant/revoke', { grant });
    await page.rows(/End proved/).waitFor();
  }

  it('shows each call as it happens, then the end, its proof and an attempt after it, in every theme', async () => {
    const { grant, task, actor } = await watch();
    await get(grant);
    await page.rows(/Call succeeded ops GET \/checkout\/status OK · 200/).waitFor();
    await get(grant, '/admin');
    await page.rows(/Call refused.*out of scope/).waitFor();
    await revoke(grant);
    await get(grant);
    await page.frame.locator('.lane', { hasText: '1 after the end' }).waitFor();
    const marks = 'Call: 1, Refused: 1, Approved: 1, End: 1, Proof: 1, Attempt after the end: 1';
    await page.frame.getByRole('img', { name: marks }).waitFor();

    await page.frame.locator('.lane [data-mark=late]').click();
    await page
      .rows(/Attempt after the end/)
      .and(page.frame.locator('[aria-selected=true]'))
      .waitFor();
    await page.shows('Nothing was sent');
    const chain = await page.pane.getByRole('listitem').allInnerTexts();
    [task, 'on-call', actor, 'GET /checkout/status', 'grant_ended', 'Revoked'].forEach((text, link) =>
      assert.ok(chain[link]?.includes(text), `${text} is not in: ${chain[link]}`),
    );
    for (const theme of ['light', 'contrast', 'dark'] as const) {
      await window.setTheme(theme);
      await eventually(async () => assert.deepEqual(await seriousFindings(page.frame), []));
    }
  });

  it('a problem of the broker shows in the sidebar and the status bar until it is mended', async () => {
    const address = scratch();
    await desk.admin.request('witness/add', { name: 'share', kind: 'folder', address });
    rmSync(address, { recursive: true });
    await desk.admin.request('witness/send', {});
    const row = window.row(/^The witness share is not getting checkpoints/);
    await row.waitFor();
    await window.status.filter({ hasText: '1 problem' }).waitFor();
    await desk.admin.request('witness/remove', { name: 'share' });
    await row.waitFor({ state: 'detached' });
  });

  it('a drag picks a time range, and a search and a kind narrow the list', async () => {
    const { grant } = await watch();
    await get(grant, '/invoices/in_4711');
    await get(grant, '/admin');
    await revoke(grant);
    await page.tally('6 rows');

    const box = async (selector: string) => (await page.frame.locator(`.lane ${selector}`).boundingBox())!;
    const [track, approval, call] = [
      await box('.track'),
      await box('[data-mark=approval]'),
      await box('[data-mark=call]'),
    ];
    const { mouse } = window.page;
    await mouse.move(track.x + 1, track.y + 2);
    await mouse.down();
    await mouse.move((approval.x + approval.width / 2 + call.x) / 2, track.y + 2, { steps: 3 });
    await mouse.up();
    await page.tally('2 rows');
    await page.rows(/Grant approved/).waitFor();
    await page.click('Clear Time Range');
    await page.tally('6 rows');

    await page.search('in_4711');
    await page.tally('1 row');
    await page.rows(/Call succeeded ops GET \/invoices/).waitFor();
    await page.search(`grant:${grant} out_of_sc`);
    await page.rows(/Call refused/).waitFor();
    await page.tally('1 row');
    await page.search('since:noonish');
    await page.frame.getByRole('alert').getByText('is not a time. Write it as 12:18').waitFor();
    await page.search(grant);
    await page.choose('Kind of row', 'Refusals');
    await page.tally('2 rows');
  });

  it('a long list draws only what is in view, works by keyboard, and stays still under new records', async () => {
    const { grant } = await watch();
    await Promise.all(Array.from({ length: 150 }, () => get(grant)));
    await page.tally('152 rows');
    assert.ok((await page.rows().count()) < 100);
    const { keyboard } = window.page;
    await page.frame.locator('.lane button').focus();
    await keyboard.press('Tab');
    await keyboard.press('End');
    await page.shows('Access requested');
    await keyboard.press('ArrowUp');
    await page.shows('Grant approved');

    await get(grant, '/admin');
    await page.frame.getByRole('button', { name: '1 new row' }).waitFor();
    assert.ok(await page.rows(/Access requested/).isVisible());
    await keyboard.press('Home');
    await page.shows('out_of_scope');
    await keyboard.press('Escape');
    await page.pane.waitFor({ state: 'detached' });
  });

  it('a protected value is not in the page until Reveal, which the ledger records', async () => {
    const { grant } = await watch();
    const { call } = await get(grant, '/invoices/in_8812');
    await page.rows(/Call succeeded/).click();
    await page.shows('GET /invoices/{invoice}');
    assert.doesNotMatch(await page.frame.content(), /in_8812/);
    await page.click('Reveal These');
    await page.shows('in_8812');
    const [look] = await log({ kind: ['protected_revealed'], newest_first: true, limit: 1 });
    assert.deepEqual(
      look.seqs,
      (await log({ call })).map(({ seq }) => seq),
    );
    await page.click('Hide Protected Values');
    await page.rows(/GET \/invoices\/{invoice}/).waitFor();
    assert.doesNotMatch(await page.frame.content(), /in_8812/);
  });

  it('hostile text stays text', async () => {
    const hostile = '<img src=x onerror=alert(1)> [x](command:curfew.revokeAll) $(zap) "q"';
    const { grant } = await watch({ task: hostile, purpose: `${hostile} \u202egnp\u001b[31m` });
    await get(grant);
    await page.rows(/Call succeeded/).click();
    await page.shows(`${hostile} \\u{202e}gnp\\u{1b}[31m`);
    await page.pane
      .getByText(/^Record \d+/)
      .first()
      .click();
    assert.equal(await page.frame.locator('img, a, .codicon-zap').count(), 0);
    assert.doesNotMatch(await page.frame.locator('main').innerText(), /\u202e/);
    await page.pane.getByRole('button', { name: hostile }).click();
    await eventually(async () =>
      assert.match(await page.frame.getByRole('textbox').inputValue(), /^task:"<img/),
    );
    await page.tally('3 rows');
  });

  it('a selection is corrected, held and exported, each only after a dialog', async () => {
    const { grant, task } = await watch();
    await get(grant, '/invoices/in_5150');
    await page.rows(/Call succeeded/).click();

    await page.pane.getByRole('button', { name: 'Correct' }).click();
    await window.pick(/^task/);
    await window.answer('What should task read?', 'INC-9000');
    await window.answer('Why?', 'Filed under the wrong task');
    await window.dialog.waitFor();
    assert.deepEqual(await log({ kind: ['record_corrected'] }), []);
    await window.confirm('Add Correction');
    await page.shows(new RegExp(`task should read INC-9000\\s+As recorded: ${task}`));

    await page.pane.getByRole('button', { name: 'Hold' }).click();
    await window.pick('Its grant');
    await window.answer('The case', 'SEC-1');
    await window.answer('On whose authority', 'Counsel');
    await window.answer('next reviewed', '30d');
    await window.confirm('Place Hold');
    await page.shows('On hold for SEC-1');
    await page.rows(/Call succeeded.*Corrected On hold/).waitFor();
    assert.deepEqual(await seriousFindings(page.frame), []);

    const file = join(scratch(), 'evidence.html');
    await page.pane.getByRole('button', { name: 'Export' }).click();
    await window.pick('Its grant');
    await window.pick('Evidence Bundle');
    await window.chooseFile('Export Records', file);
    await window.dialog.waitFor();
    assert.equal(existsSync(file), false);
    await window.confirm('Export');
    await window.toast('Exported').waitFor();
    assert.match(readFileSync(file, 'utf8'), /INC-9000/);
    assert.doesNotMatch(readFileSync(file, 'utf8'), /in_5150/);

    const reviewDate = () => window.row(/^SEC-1/).getAttribute('aria-label');
    const dueFirst = await reviewDate();
    await window.rowAction(/^SEC-1/, 'Review a Hold');
    await window.answer('next reviewed', '400d');
    await window.confirm('Keep Hold');
    await eventually(async () => assert.notEqual(await reviewDate(), dueFirst));
    assert.equal((await log({ kind: ['hold_reviewed'] })).length, 1);
    await window.rowAction(/^SEC-1/, 'Release a Hold');
    await window.answer('no longer needed', 'Case closed');
    await window.confirm('Release Hold');
    await window.row(/^SEC-1/).waitFor({ state: 'detached' });
    await page.pane.getByText('On hold').waitFor({ state: 'detached' });
  });

  it('the palette corrects a record by its number, and holds and exports a task', async () => {
    const { grant, task } = await watch();
    const [{ seq }] = await log({ grant });
    await window.run('Curfew: Correct a Record');
    await window.answer('The record’s number', String(seq));
    await window.pick(/^task/);
    await window.answer('What should task read?', 'INC-9001');
    await window.answer('Why?', 'Mistyped');
    await window.confirm('Add Correction');
    await page.rows(/Corrected/).waitFor();

    await window.run('Curfew: Place a Hold');
    await window.pick(`task ${task}`);
    await window.answer('The case', 'SEC-2');
    await window.answer('On whose authority', 'Counsel');
    await window.answer('next reviewed', '30d');
    await window.confirm('Place Hold');
    await window.toast('SEC-2 holds 2 records').waitFor();

    const file = join(scratch(), 'records.csv');
    await window.run('Curfew: Export Records');
    await window.pick(`task ${task}`);
    await window.pick('CSV');
    await window.chooseFile('Export Records', file);
    await window.confirm('Export');
    await window.toast('Exported').waitFor();
    assert.match(readFileSync(file, 'utf8'), /grant_requested.*INC-9001.*SEC-2/);
    await desk.admin.request('hold/release', { case: 'SEC-2', reason: 'Case closed' });
  });

  it('retention from the palette erases a part, which leaves the page though it was revealed', async () => {
    const { grant } = await watch();
    await get(grant, '/invoices/in_6001');
    const called = Date.now();
    await revoke(grant);
    await page.rows(/Call succeeded/).click();
    await page.click('Reveal');
    await page.shows('in_6001');
    // After this pass none is due, so the schedule cannot come first.
    await desk.admin.request('retention/run', {});
    try {
      await window.run('Curfew: Change a Retention Period');
      await window.pick(/^protected/);
      await window.answer('How long', '1s');
      await window.answer('Why?', 'Privacy review');
      await window.confirm('Change Policy');
      await window.toast('The retention policy is now').waitFor();
      await eventually(() => assert.ok(Date.now() > called + 1000));
      await window.run('Curfew: Run Retention Now');
      await window.confirm('Erase');
      await page.shows('Erased: its protected part');
      await eventually(async () => assert.ok(!(await page.frame.content()).includes('in_6001')));
      await window.run('Curfew: Show Retention Policy');
      await window.page.locator('.monaco-editor .view-lines', { hasText: /protected.*1s/i }).waitFor();
    } finally {
      await desk.admin.request('retention/set', { classes: { protected: { period: '180d' } } });
    }
  });

  it('the banner tells of a stopped broker and of damage, and one button starts a new ledger', async () => {
    const { grant, task } = await watch();
    const banner = (text: string | RegExp) =>
      page.frame.getByRole('status').filter({ hasText: text }).waitFor();
    await stopBroker({ home: desk.home });
    await banner('The timeline is not live');
    await page.click('Start Broker');
    await page.frame.getByRole('button', { name: 'Verify Now' }).waitFor();
    await desk.reconnect();
    const clicked = new Date().toISOString();
    await page.click('Verify Now');
    await eventually(async () => assert.ok((await desk.overview()).integrity!.verdict!.at > clicked));
    await banner(/Verified .* records are intact/);
    await get(grant, '/invoices/in_7007');
    await banner(/more since/);
    await window.run('Curfew: Verify Ledger');
    await window.toast('The ledger verifies').waitFor();
    await banner(/records are intact\.$/);
    await get(grant);

    const folder = join(desk.home, 'ledger');
    const journal = join(
      folder,
      readdirSync(folder).findLast((name) => name.endsWith('.journal'))!,
    );
    const file = openSync(journal, 'r+');
    writeSync(file, '1', readFileSync(journal).lastIndexOf('"time":"2') + '"time":"'.length);
    closeSync(file);
    assert.doesNotMatch((await window.status.getAttribute('class'))!, /error-kind/);
    await window.agent.run('notifications.clearAll');
    await window.run('Curfew: Verify Ledger');
    await window.toast(/The ledger does not verify\. Record \d+ /).waitFor();
    assert.equal(await window.toast('The ledger verifies').count(), 0);
    await banner('every call is refused');
    await window.status.and(window.page.locator('.error-kind', { hasText: 'Ledger fault' })).waitFor();
    await window.row(/^Ledger fault/).waitFor();
    const left = new Date().toISOString();
    await page.click('Start a New Ledger');
    await window.dialog.getByText('stays searchable and exportable').waitFor();
    await window.screenshot('start-a-new-ledger');
    await window.confirm('Start New Ledger');
    await window.toast('A new ledger has begun').waitFor();
    await desk.reconnect();
    assert.equal((await get(grant)).outcome, 'denied');
    await page.click('Clear Filters');
    await page.rows(/New ledger begun/).waitFor();

    await page.search('in_7007');
    await page.frame.getByText('No row matches').waitFor();
    await page.click(/^the ledger that ended/);
    await page.tally('1 row');
    await banner('This is an earlier ledger');
    await page.frame
      .getByRole('alert')
      .getByText(/This ledger is damaged.* cannot be read/)
      .waitFor();
    await page.frame.locator('.lane', { hasText: 'Ledger replaced' }).waitFor();
    await page.click(/^Reveal$/);
    await page.rows(/GET \/invoices\/in_7007 OK/).click();
    await page.shows(/Find why checkout fails[^]*Approved the grant[^]*Rule: ops GET[^]*Ledger replaced/);
    await page.pane.getByRole('button', { name: 'Export' }).click();
    await window.pick('Its grant');
    await window.pick('Evidence Bundle');
    await window.chooseFile('Export Records', join(scratch(), 'damaged.html'));
    await window.agent.run('notifications.clearAll');
    await window.confirm('Export');
    await window.toast(/The export is incomplete\. The earlier ledger \S+ is damaged/).hover();
    await window.screenshot('incomplete-export');
    await window.clickToast('The export is incomplete', 'OK');
    await page.search('no-such-word');
    await page.pane.waitFor({ state: 'detached' });

    await desk.admin.request('hold/place', {
      case: 'SEC-3',
      selector: { grant, until: left },
      authority: 'Counsel',
      review: '30d',
    });
    await page.click('the current ledger');
    await window.row(/^SEC-3/).click();
    await page.rows(/Grant approved/).waitFor();
    await desk.admin.request('hold/release', { case: 'SEC-3', reason: 'Case closed' });
    await window.run('Curfew: Open Task Report');
    await window.option(task).waitFor();
    await window.page.keyboard.press('Escape');

    await window.row(/^SEC-3/).waitFor({ state: 'detached' });
    await window.row(/^Erasure is suspended/).click();
    await window.confirm('Resume Erasure');
    await window.row(/^Erasure is suspended/).waitFor({ state: 'detached' });
  });
});
