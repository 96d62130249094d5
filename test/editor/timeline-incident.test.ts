import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { incidentTerms, logFolder, restart, workIncident } from '../support/busy-incident';
import { seriousFindings } from '../support/editor/axe';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { startNamedAgent } from '../support/named-agent';
import { scratch } from '../support/scratch';
import { timelineIn, type TimelinePage } from '../support/timeline-page';

describe('editor: the timeline of an incident with 300 calls', function () {
  this.timeout(180_000);
  let desk: Desk;
  let window: Window;
  let page: TimelinePage;
  useDesk((shared) => ({ window } = desk = shared));

  const task = 'INC-300';
  const everything = '304 rows · 300 calls · 3 writes';
  const log = async (filter: object) => (await desk.admin.request('log/read', filter)).records;
  const search = (words: string) => page.search(`task:${task} ${words}`);
  let logs: string;

  before(async () => {
    logs = logFolder();
    const agent = await startNamedAgent(desk.home, 'incident-agent');
    try {
      const { grant } = (await agent.call('request_access', { ...incidentTerms(task, logs), no_wait: true }))
        .fields;
      const request = await desk.admin.request('request/show', { id: grant });
      await desk.approver.approve(request, undefined, { transcript: true });
      const other = await desk.granted({ task: 'OPS-300' });
      const url = `${desk.production.api.url}/checkout/status`;
      await workIncident(desk, agent, { grant, logs }, async (made) => {
        if (made % 30 === 0)
          await desk.agent.request('call/http', { grant: other.grant, method: 'GET', url });
      });
      await desk.admin.request('grant/revoke', { grant });
      await desk.show(grant);
    } finally {
      await agent.close();
    }
  });
  after(() => desk.admin.request('capture/end', { case: task, reason: 'Done' }));

  beforeEach(async () => {
    await window.agent.run('curfew.openTimeline', { kind: 'task', key: task });
    page = await timelineIn(window);
    await page.tally(everything);
  });

  it('has a row for each call, in which writes stand out, and its raw records are a click away', async () => {
    await page.rows(/Call succeeded worker systemctl restart Write Approved OK · exit 0/).waitFor();
    await page.rows(/Call refused ops DELETE.* Refused · out of scope/).waitFor();
    await page.rows(/Call failed worker cat Failed · exit 1/).waitFor();
    await page.frame
      .getByRole('img', { name: /^Call: 298, Write: 3, Failed: 4, Refused: 2, Approved: 4/ })
      .waitFor();
    await page.choose('Kind of row', 'Writes');
    await page.tally('3 rows');
    await page.click('Show Raw Records');
    await page.tally('12 records');
    await page.rows(/Call allowed worker systemctl restart/).waitFor();
    await page.click('Show Calls');
    await page.tally('3 rows');
    await page.rows(/systemctl restart/).click();
    await page.shows(
      /Approved this call[^]*Approval asked[^]*Call approved[^]*Call allowed[^]*Call succeeded/,
    );
    for (const theme of ['light', 'contrast', 'dark'] as const) {
      await window.setTheme(theme);
      await eventually(async () => assert.deepEqual(await seriousFindings(page.frame), []));
    }
  });

  it('one Reveal, recorded once, puts the real commands and URLs in every row', async () => {
    const looks = async () => (await log({ kind: ['protected_revealed'] })).length;
    const before = await looks();
    assert.doesNotMatch(await page.frame.content(), /in_123|worker\.log/);
    await page.click(/^Reveal$/);
    await page.rows(/POST \/invoices\/in_123\/void Write/).waitFor();
    await page.rows(new RegExp(restart)).waitFor();
    await search('worker.lo');
    await page.tally('5 rows');
    await page.rows(new RegExp(`cat ${logs}/worker.log OK`)).waitFor();
    assert.equal(await looks(), before + 1);
    await page.click('Hide Protected Values');
    await page.frame.getByText('No row matches').waitFor();
    await page.frame.getByText('Commands and URLs match only by a whole id').waitFor();
    await page.click('Reveal and Search Them');
    await page.tally('5 rows');
  });

  it('the detail pane has a call’s transcript, without the credential', async () => {
    await search('void in_123');
    await page.tally('1 row');
    await page.box.press('ArrowDown');
    await page.click('Show Transcript');
    await page.shows(/POST https:.*\/invoices\/in_123\/void[^]*card declined[^]*degraded/);
    assert.ok(!(await page.frame.content()).includes(desk.production.token));
    assert.deepEqual(await seriousFindings(page.frame), []);
    await search('cat ok');
    await page.tally('1 row');
    await page.rows().click();
    await page.shows('queue depth 4112');
    assert.equal((await log({ kind: ['capture_read'] })).filter((read) => read.case === task).length, 2);
  });

  it('a word finds every row that shows it, in any order, and the page says how it read the search', async () => {
    for (const [words, tally] of [
      ['void', '4 rows · 2 calls · 2 writes'],
      ['void in_123', '1 row · 1 call · 1 write'],
      ['customers', '\\d+ rows · 99 calls'],
      ['in_123 void', '1 row · 1 call · 1 write'],
    ]) {
      await search(words);
      await page.tally(tally);
    }
    await page.frame.getByText(`Rows with “in_123” and “void” · whose task is “${task}”`).waitFor();
  });

  it('a typed time narrows the list and the picture, whatever the menu says', async () => {
    const [{ time }] = await log({ task, kind: ['grant_ended'] });
    await page.choose('Time range', 'Last hour');
    await search(`since:${time}`);
    await page.tally('2 rows');
    await page.frame.getByRole('img', { name: 'End: 1, Proof: 1', exact: true }).waitFor();
    await search(`since:${new Date(Date.now() - 7_200_000).toTimeString().slice(0, 5)}`);
    await page.tally(everything);
  });

  it('a search is exported and held as just its calls, and a click on the hold shows them', async () => {
    await search('in_123');
    await page.choose('Kind of row', 'Calls');
    await page.tally('2 rows');
    const file = join(scratch(), 'in_123.csv');
    await page.click('Export These Records');
    await window.pick('The calls on show');
    await window.pick('CSV');
    await window.chooseFile('Export Records', file);
    await window.confirm('Export');
    await window.toast('Exported 6 records').waitFor();
    assert.equal(readFileSync(file, 'utf8').match(/call_result.*,"ok",/g)?.length, 2);

    await page.click('Hold These Records');
    await window.pick('The calls on show');
    await window.answer('The case', 'SEC-123');
    await window.answer('On whose authority', 'Counsel');
    await window.answer('next reviewed', '30d');
    await window.dialog.filter({ hasText: /Hold 2 calls\?[^]*6 records so far/ }).waitFor();
    await window.confirm('Place Hold');
    await window.toast('SEC-123 holds 6 records').waitFor();
    await page.click('Clear Filters');
    await window.row(/^SEC-123/).click();
    await page.frame.getByText('case is “SEC-123”').waitFor();
    await page.tally('2 rows · 2 calls · 1 write');
    await desk.admin.request('hold/release', { case: 'SEC-123', reason: 'Case closed' });
  });

  it('comes back after a reload, with its filters and without what was revealed', async () => {
    await page.choose('Kind of row', 'Writes');
    await page.tally('3 rows');
    await page.click(/^Reveal$/);
    await page.rows(/in_123/).waitFor();
    await window.reload();
    page = await timelineIn(window);
    await page.tally('3 rows');
    assert.equal(await page.box.inputValue(), `task:${task}`);
    assert.doesNotMatch(await page.frame.content(), /in_123/);
  });

  it('its Stop button ends every grant', async () => {
    const { grant } = await desk.granted();
    await page.click('Stop…');
    await window.answer('Why?', 'It is voiding invoices');
    await eventually(async () => assert.equal((await desk.show(grant)).end_source, 'emergency_stop'));
    await page.frame.getByRole('status').getByText('Emergency stop since').waitFor();
    await page.click('Resume…');
    await window.confirm('Resume');
    await eventually(async () => assert.deepEqual((await desk.overview()).stops, []));
  });
});
