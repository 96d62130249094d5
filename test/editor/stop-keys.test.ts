import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';

describe('editor: the keys of Emergency Stop', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  it('Ctrl+Shift+Alt+X stops everything, with a reason', async () => {
    const { grant } = await desk.granted();
    await window.page.keyboard.press('Control+Shift+Alt+X');
    await window.answer('Why?', 'Wrong cluster');
    await eventually(async () => assert.equal((await desk.show(grant)).end_source, 'emergency_stop'));
    await window.status.getByText('Stopped').waitFor();
    await assert.rejects(desk.ask(), { reason: 'stopped' });
    await window.run('Curfew: Resume');
    await window.dialog.getByText('Wrong cluster').waitFor();
    await window.confirm('Resume');
  });

  const places = {
    'the card': async () => {
      await window.row(`${(await desk.ask()).task} · lapses`).click();
      await (await window.webview('curfew-card h1')).getByRole('textbox').first().click();
    },
    'the timeline’s search box': async () => {
      await window.run('Curfew: Open Timeline');
      await (await window.webview('curfew-timeline')).getByRole('textbox', { name: 'Search' }).click();
    },
    'a terminal': async () => {
      await window.agent.run('workbench.action.terminal.new');
      await window.page.locator('.xterm.focus').waitFor();
    },
  };
  for (const [place, focus] of Object.entries(places)) {
    it(`Ctrl+Shift+Alt+K stops everything from ${place}`, async () => {
      const { grant } = await desk.granted();
      await focus();
      await window.page.keyboard.press('Control+Shift+Alt+K');
      await window.answer('Why?', 'Wrong cluster');
      await eventually(async () => assert.equal((await desk.show(grant)).end_source, 'emergency_stop'));
      await desk.admin.request('stop/resume', {});
      await window.agent.run('workbench.action.terminal.killAll');
    });
  }
});
