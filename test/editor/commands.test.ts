import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlockKey } from '../../server/src/sdk/key-file';
import { type Desk, passphrase } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { runOfAnotherProcess } from '../support/other-run';
import { repo } from '../support/programs';

const { contributes } = JSON.parse(readFileSync(join(repo, 'package.json'), 'utf8'));

/** Every command with which VS Code lets a program say yes to something. */
const accepting = [
  'notification.acceptPrimaryAction',
  'workbench.action.acceptSelectedQuickOpenItem',
  'quickInput.accept',
  'list.select',
];

describe('editor: an agent that can run commands', function () {
  this.timeout(180_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const acceptEverything = async () => {
    for (const command of accepting) await window.agent.start(command);
    await window.agent.run('getContextKeyInfo');
  };
  /** Fills and accepts an input box by commands alone. */
  const paste = async (question: string, text: string) => {
    await window.quickInput.getByText(question).waitFor();
    await window.agent.copy(text);
    await window.agent.run('editor.action.clipboardPasteAction');
    // A browser, unlike the desktop editor, may refuse a paste that no key caused. Grant the agent that step.
    await window.quickInput.locator('.quick-input-box input').fill(text);
    await window.agent.run('workbench.action.acceptSelectedQuickOpenItem');
  };
  const dialogHolds = async (text: string) => {
    await window.dialog.getByText(text).waitFor();
    await acceptEverything();
    await window.confirm('Cancel');
  };

  it('the commands that the extension registers are those that its manifest lists', async () => {
    // VS Code adds some of its own for each view.
    const registered = (await window.agent.commands()).filter((name) => /^curfew\.\w+$/.test(name));
    assert.deepEqual(registered.sort(), contributes.commands.map(({ command }) => command).sort());
  });

  it('accepting a notification’s primary action only opens the card, which no command accepts', async () => {
    const { grant, task } = await desk.ask();
    await window.toast(task).getByRole('button', { name: 'Approve' }).waitFor();
    await window.agent.run('notification.acceptPrimaryAction');
    const card = await window.webview('curfew-card h1');
    await card.locator('vscode-button:not([disabled])', { hasText: 'Approve' }).waitFor();
    await acceptEverything();
    assert.equal((await desk.show(grant)).state, 'pending');
  });

  it('no command of the extension, with any argument and every prompt accepted, approves or renews', async () => {
    // These take access away or start other programs, which would leave the others nothing to try on.
    const leftOut = /deny|revoke|closeTask|emergencyStop|runDemo|doctor|verify|update|getStarted/;
    const live = await desk.granted();
    const pending = await desk.ask();
    const { records: before } = await desk.admin.request('broker/status', {});

    for (const { command } of contributes.commands.filter(({ command }) => !leftOut.test(command))) {
      const forged = { key: pending.grant, do: 'approve', decision: 'approve', yes: true };
      for (const argument of [forged, live.grant, undefined]) {
        await window.agent.start(command, argument, 'Approve');
        await acceptEverything();
        await window.agent.run('workbench.action.closeQuickOpen');
      }
      // A dialog may open while the last is being dismissed.
      do await window.tidy();
      while (await window.dialog.isVisible());
    }

    const { records } = await desk.admin.request('log/read', { after: before - 1 });
    const harmless = ['grant_requested', 'run_started', 'target_tested'];
    assert.deepEqual(
      records.map(({ kind }) => kind).filter((kind) => !harmless.includes(kind)),
      [],
    );
    assert.ok(
      records.some(({ kind }) => kind === 'grant_requested'),
      'Renew Grant never got as far as its card',
    );
  });

  it('it can fill in every prompt for a new passphrase, and is stopped at the dialog', async () => {
    await window.agent.start('curfew.setPassphrase');
    await paste('Choose a passphrase', 'the agent’s own');
    await paste('again', 'the agent’s own');
    await dialogHolds('Replace the passphrase');
    await unlockKey(desk.home, { passphrase });
  });

  it('it cannot lift an emergency stop, and a person can', async () => {
    await desk.agent.request('stop/engage', { reason: 'Runaway agent' });
    await window.agent.start('curfew.resume');
    await dialogHolds('Let agents ask for access again?');
    assert.equal((await desk.overview()).stops.length, 1);

    await window.rowAction(/Emergency stop, Runaway agent/, 'Resume');
    await window.confirm('Resume');
    await eventually(async () => assert.deepEqual((await desk.overview()).stops, []));
  });

  it('resuming one stopped run leaves the others stopped', async () => {
    const [own, other] = await Promise.all([
      desk.agent.request('run/own', {}),
      runOfAnotherProcess(desk.home),
    ]);
    await desk.agent.request('stop/engage', { run: own.run, reason: 'It is looping' });
    await desk.agent.request('stop/engage', { run: other, reason: 'It deletes pods' });
    await window.row('It deletes pods').waitFor();
    await window.rowAction(/^Stopped: .*pid.*, It is looping/, 'Resume');
    await window.dialog.getByText('Let this run ask for access again?').waitFor();
    assert.doesNotMatch(await window.dialog.innerText(), /deletes pods/);
    await window.confirm('Resume');
    const stopped = async () => (await desk.overview()).stops.map(({ run }) => run);
    await eventually(async () => assert.deepEqual(await stopped(), [other]));
    await desk.admin.request('stop/resume', {});
  });
});
