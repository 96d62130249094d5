import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Frame, Page } from 'playwright-core';
import { eventually } from '../eventually';
import { repo } from '../programs';
import { builtInAgent } from './built-in-agent';
import { Form } from './form';

export const themes = { dark: 'Dark Modern', light: 'Light Modern', contrast: 'Dark High Contrast' };
const themeClasses = { dark: 'vs-dark', light: 'vs', contrast: 'hc-black' };

/** One VS Code window, driven as a person would. */
export class Window {
  constructor(
    readonly page: Page,
    readonly folder: string,
  ) {}

  /** Resolves once the extension's icon is in the activity bar. */
  async ready() {
    await this.activity.waitFor();
  }

  /** Runs commands and tools from inside the extension host, as VS Code's own agent can. */
  get agent() {
    return builtInAgent(this.folder);
  }

  /** Has VS Code's own agent call one of Curfew's tools, and answers VS Code's question about that. */
  async useTool(name: string, input: object) {
    const [{ fields }] = await Promise.all([this.agent.tool(name, input), this.confirm('Yes')]);
    return fields;
  }

  get activity() {
    return this.page.locator('.activitybar .action-item', {
      has: this.page.locator('[aria-label^="Curfew"]'),
    });
  }

  get status() {
    return this.page.locator('.statusbar-item[id="curfew.curfew.status"]');
  }

  get sidebar() {
    return this.page.locator('.part.sidebar');
  }

  get quickInput() {
    return this.page.locator('.quick-input-widget');
  }

  get editorText() {
    return this.page.locator('.editor-instance .monaco-editor .view-lines');
  }

  get dialog() {
    return this.page.locator('.monaco-dialog-box');
  }

  async openSidebar() {
    if (!(await this.activity.getAttribute('class'))?.includes('checked')) await this.activity.click();
  }

  /** Gives this profile an approver key for a store that is already set up. */
  async enrol(passphrase: string) {
    await this.openSidebar();
    await this.sidebar.getByRole('button', { name: 'Enrol This Editor' }).click();
    await this.answer('The passphrase of the store', passphrase);
    await this.sidebar.getByRole('heading', { name: 'Targets' }).waitFor();
  }

  /** Answers the dialog that asks for a file or a folder. */
  async chooseFile(title: string, path: string) {
    const ok = this.page.getByRole('button', { name: 'OK', exact: true });
    // The list that was just answered can have the same title, but it has no OK button.
    const dialog = this.quickInput
      .filter({ has: this.page.locator('.quick-input-title', { hasText: title }) })
      .filter({ has: ok });
    await dialog.locator('.monaco-list-row').first().waitFor();
    await eventually(async () => {
      if (!(await dialog.isVisible())) return;
      await dialog.locator('.quick-input-box input').fill(path, { timeout: 2000 });
      // Enter could reach the dialog that comes next, if an earlier try has got through meanwhile.
      await dialog.locator(ok).click({ timeout: 2000 });
      await dialog.waitFor({ state: 'hidden', timeout: 2000 });
    });
  }

  /** Runs a command from the palette, by its title. */
  async run(title: string) {
    const box = this.quickInput.locator('input[type=text]');
    await eventually(async () => {
      // From inside a webview, a key reaches the workbench only after a round trip.
      await this.page.evaluate(() => document.querySelector<HTMLElement>('.part.statusbar')?.focus());
      await this.page.keyboard.press('F1');
      await box.fill(`>${title}`, { timeout: 5000 });
      await this.option(title).click({ timeout: 5000 });
    }, 60_000);
  }

  option(text: string | RegExp) {
    return this.quickInput.locator('.monaco-list-row', { hasText: text }).first();
  }

  async pick(text: string | RegExp) {
    await this.option(text).click();
  }

  /** Types into the input box that asks this question, and presses Enter. */
  async answer(question: string | RegExp, text: string) {
    await this.quickInput.locator('.quick-input-message', { hasText: question }).waitFor();
    const box = this.quickInput.locator('.quick-input-box input');
    await box.fill(text);
    await box.press('Enter');
  }

  /** Clicks a button of the modal dialog. */
  async confirm(button: string) {
    await this.dialog.getByRole('button', { name: button, exact: true }).click();
  }

  toast(text: string | RegExp) {
    return this.page.locator('.notification-toast', { hasText: text });
  }

  async clickToast(text: string | RegExp, button: string) {
    await this.toast(text).getByRole('button', { name: button, exact: true }).click();
  }

  row(name: string | RegExp) {
    return this.sidebar.getByRole('treeitem', { name });
  }

  /**
   * Clicks one of the buttons that a row shows under the pointer. The view must have caught up with the broker,
   * so name the row as it reads after the last change: in a list that is being redrawn, a click loses its row.
   */
  async rowAction(name: string | RegExp, action: string) {
    const button = this.row(name).getByRole('button', { name: action });
    await this.row(name).waitFor();
    // A row that moves is no longer under the pointer.
    await eventually(async () => {
      await this.row(name).hover();
      await button.click({ trial: true, timeout: 5000 });
      // In one step, since a redrawn row gets new buttons, and a press that spans that is no click.
      await button.dispatchEvent('click', {}, { timeout: 5000 });
    });
  }

  /** The webview on show that holds this element, such as `curfew-card`. */
  webview(selector: string): Promise<Frame> {
    return eventually(async () => {
      for (const frame of this.page.frames()) {
        const outer = await frame
          .parentFrame()
          ?.frameElement()
          .catch(() => undefined);
        if (!(await outer?.isVisible())) continue;
        const isActive = (await (await frame.frameElement()).getAttribute('id')) === 'active-frame';
        if (isActive && (await frame.locator(selector).count())) return frame;
      }
      assert.fail(`No webview shows ${selector}.`);
    });
  }

  /** The form on show that has this title. */
  async form(title: string) {
    return new Form(this, await this.webview(`curfew-form h1:has-text("${title}")`));
  }

  async approveCard() {
    await (await this.webview('curfew-card h1')).getByRole('button', { name: 'Approve' }).click();
  }

  async setTheme(theme: keyof typeof themes) {
    await this.run('Preferences: Color Theme');
    await this.quickInput.getByPlaceholder(/Select Color Theme/).fill(themes[theme]);
    await this.pick(themes[theme]);
    await this.page.locator(`.monaco-workbench.${themeClasses[theme]}`).waitFor();
  }

  /** Closes every editor and notification. */
  async tidy() {
    await this.page.keyboard.press('Escape');
    await this.agent.run('workbench.action.closeAllEditors');
    await this.agent.run('notifications.clearAll');
  }

  async reload() {
    await Promise.all([this.page.waitForEvent('load'), this.run('Developer: Reload Window')]);
    await this.ready();
  }

  /** Saves a picture under .artifacts/. */
  async screenshot(name: string) {
    await this.page.screenshot({ path: join(repo, '.artifacts', `${name}.png`) });
  }

  /** The text of whatever is open: tabs, a prompt, a dialog and notifications. */
  async inWords() {
    const open = '.tab, .quick-input-widget, .monaco-dialog-box, .notification-toast';
    const texts = await this.page.locator(open).filter({ visible: true }).allInnerTexts();
    return texts.map((text) => text.replace(/\s+/g, ' ').slice(0, 300)).join(' | ') || 'nothing';
  }

  async close() {
    await Promise.all([this.page.waitForEvent('close'), this.page.close({ runBeforeUnload: true })]);
  }
}

/**
 * Call inside `describe`. A test that fails leaves a picture of the window under .artifacts/, and its error says
 * what was open, for a CI service that keeps only the output.
 */
export function pictureFailures(window: () => Window | undefined) {
  afterEach(async function () {
    const [test, shown] = [this.currentTest, window()];
    if (!test?.err || !shown) return;
    await shown.screenshot(`failed-${test.title.replace(/\W+/g, '-')}`);
    test.err.stack += `\nOpen in the window: ${await shown.inWords()}`;
  });
}
