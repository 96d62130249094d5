import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';

describe('editor: grant files', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const open = async (name: string, text: string) => {
    const path = join(window.folder, `${name}.grant.yaml`);
    writeFileSync(path, text);
    await window.agent.open(path);
    await window.page.locator('.monaco-editor.focused').waitFor();
  };
  const lens = () => window.page.locator('.codelens-decoration a', { hasText: 'Grant this' });

  it('one with a BOM, CRLF and a lower-case method is granted from its code lens to this window’s agent', async () => {
    const lines = [
      '\ufeffpurpose: Weekly check',
      'ends_on_task_close: OPS-8',
      'duration: 20m',
      'allow:',
      '  - ops get /checkout/status',
      '',
    ];
    await open('weekly', lines.join('\r\n'));
    await lens().click();
    await window.pick('This window’s agent');
    await window.approveCard();
    const { grant, purpose } = await desk.activeOn('OPS-8');
    assert.equal(purpose, 'Weekly check');
    const url = `${desk.production.api.url}/checkout/status`;
    assert.equal((await window.useTool('http', { grant, method: 'GET', url })).status, '200');
  });

  it('an unknown target, a time with no zone, a broad wildcard and a secret are each a problem', async () => {
    const lines = [
      `purpose: Use ghp_${'a1B2'.repeat(9)}`,
      'ends_at: 2031-04-18T16:30:00',
      'targets: [https://nowhere.example]',
      'allow:',
      '  - ops GET /**',
    ];
    await open('faulty', lines.join('\n'));
    await window.agent.run('workbench.actions.view.problems');
    for (const text of [/nowhere.*Curfew: Add Target/, /zone/, /wildcard/, /secret|credential/]) {
      await window.page.locator('.markers-panel .marker-message', { hasText: text }).first().waitFor();
    }
    assert.equal(await lens().count(), 0);
    await window.agent.run('workbench.action.closePanel');
  });

  it('no purpose, too long a duration and a value that is not YAML are problems together, and a blank task is asked for', async () => {
    await open('hasty', 'task:\nduration: 3d\nallow:\n  - @host-health\n  - ops GET /checkout/status\n');
    await window.agent.run('workbench.actions.view.problems');
    for (const text of [/no purpose/, /lasts .* at most/, /not valid YAML/]) {
      await window.page.locator('.markers-panel .marker-message', { hasText: text }).waitFor();
    }
    assert.equal(await lens().count(), 0);
    await window.screenshot('grant-file-problems');
    await window.agent.run('workbench.action.closePanel');
    await window.tidy();

    await open('mended', 'task:\npurpose: Look\nduration: 5m\nallow: ops GET /checkout/status\n');
    await lens().click();
    await window.pick('This window’s agent');
    await window.answer('Which task', 'OPS-9');
    await window.approveCard();
    await desk.activeOn('OPS-9');
  });

  it('a target’s name is completed, and a rule is explained on hover', async () => {
    await open('draft', 'purpose: Look\nduration: 5m\nallow:\n  - ops GET /checkout/**\n  - wor');
    await window.agent.run('cursorBottom');
    await window.agent.run('editor.action.triggerSuggest');
    await window.page.locator('.suggest-widget .monaco-list-row', { hasText: 'worker' }).waitFor();
    await window.page.keyboard.press('Escape');
    await window.agent.run('cursorUp');
    await window.agent.run('editor.action.showHover');
    await window.page.locator('.monaco-hover', { hasText: /below/ }).waitFor();
  });

  it('a grant opens as a file, which can be granted again', async () => {
    const old = await desk.granted();
    await window.run('Curfew: Open Grant as a File');
    await window.pick(old.task);
    await window.editorText.getByText(old.grant).waitFor();
    await desk.agent.request('grant/finish', { grant: old.grant });
    await lens().click();
    await window.pick(old.actor);
    await window.approveCard();
    assert.deepEqual((await desk.activeOn(old.task)).rules, old.rules);
  });
});
