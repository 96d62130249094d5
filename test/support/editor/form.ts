import assert from 'node:assert/strict';
import type { Frame } from 'playwright-core';
import { eventually } from '../eventually';
import { seriousFindings } from './axe';
import type { Window } from './window';

/** A form's tab, driven as a person would. Fields go by their labels. */
export class Form {
  constructor(
    private readonly window: Window,
    readonly frame: Frame,
  ) {}

  control(label: string) {
    return this.frame.locator(`[id="${label.replace(/\W+/g, '-')}"]`);
  }

  /** Fills in text fields and choices, in order. A choice may be given by the start of its text. */
  async fill(answers: Record<string, string>) {
    for (const [label, answer] of Object.entries(answers)) {
      const control = this.control(label);
      const isChoice = await control.evaluate(({ tagName }) => tagName === 'SELECT');
      const option = control.locator('option', { hasText: answer }).first();
      if (isChoice) await control.selectOption(await option.getAttribute('value'));
      else await this.type(label, answer);
    }
  }

  /** A suggestion can arrive between selecting a field's text and typing over it. None does once it is edited. */
  private type(label: string, text: string) {
    return eventually(async () => {
      await this.control(label).fill(text);
      await this.holds(label, text);
    });
  }

  async holds(label: string, text: string) {
    assert.equal(await this.control(label).inputValue(), text);
  }

  /** Waits until no field is marked as wrong. The buttons move up as the marks go. */
  async mended() {
    await this.frame.locator('.field .notice.error').first().waitFor({ state: 'detached' });
  }

  /** It fails unless the secret is asked for in a password box. */
  async secret(label: string, secret: string) {
    await this.control(label).click();
    await this.window.quickInput.locator('.quick-input-message', { hasText: label }).waitFor();
    assert.equal(
      await this.window.quickInput.locator('.quick-input-box input').getAttribute('type'),
      'password',
    );
    await this.window.answer(label, secret);
    await this.shows(label, 'Entered');
  }

  async file(label: string, path: string) {
    await this.control(label).click();
    await this.window.chooseFile(label, path);
    await this.shows(label, path);
  }

  async press(button: string) {
    await this.frame.getByRole('button', { name: button, exact: true }).click();
  }

  /** Waits for this text beside or under a field. */
  async shows(label: string, text: string | RegExp) {
    await this.frame.locator('.field', { has: this.control(label), hasText: text }).waitFor();
  }

  /** Waits for a failure with this text, and gives all of it. */
  fails(text: string | RegExp) {
    return this.frame.getByRole('alert').filter({ hasText: text }).innerText();
  }

  /** What each text field and choice holds, in order. */
  answers() {
    return this.frame
      .locator('input, textarea, select')
      .evaluateAll((controls: HTMLInputElement[]) => controls.map(({ value }) => value));
  }
}

/** Checks the form in both themes and in a narrow window, and saves a picture of each. */
export async function checkLooks(window: Window, form: Form, name: string) {
  for (const theme of ['light', 'dark'] as const) {
    await window.setTheme(theme);
    await form.frame.locator(`body.vscode-${theme}`).waitFor();
    assert.deepEqual(await seriousFindings(form.frame), []);
    await window.screenshot(`form-${name}-${theme}`);
  }
  await window.page.setViewportSize({ width: 720, height: 800 });
  await form.frame.waitForFunction(() => innerWidth < 520);
  assert.ok(await form.frame.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await window.screenshot(`form-${name}-narrow`);
  await window.page.setViewportSize({ width: 1280, height: 800 });
}
