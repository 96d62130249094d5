import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { FromForm, type ToForm } from '../../../server/src/protocol/form';
import type { Broker } from '../broker/broker';
import { isCancelled } from '../ui/commands';
import { notify } from '../ui/notify';
import { Page } from '../ui/page';
import { errorText, plain } from '../ui/text';
import { type Answer, answerKey, type Field, Fields, typed, viewOf } from './fields';

export interface Button {
  label: string;
  /** Shown while it runs. */
  busy: string;
  /** The label of a field that it does without. */
  skips?: string;
  /** Only the person's own press in the page runs this. If it throws, the form stays open with every answer. */
  run: () => Promise<void>;
}

interface FormSpec {
  title: string;
  intro: string;
  /** The label of a secret that is asked for as soon as the form opens. */
  startsWith?: string;
  /** Called afresh after every change, so a field may depend on earlier answers and on the last failure. */
  describe: (fields: Fields, failure: unknown) => Button[];
}

const open = new Map<string, Form>();

/** Opens a form in a tab, or brings the open one of that title to the front. */
export function showForm(broker: Broker, spec: FormSpec): void {
  const existing = open.get(spec.title);
  if (existing) existing.panel.reveal();
  else open.set(spec.title, new Form(vscode.Uri.file(dirname(broker.dist)), spec));
}

/** Holds the answers, in memory and only while its tab is open. Its page shows them and decides nothing. */
class Form {
  readonly panel: vscode.WebviewPanel;
  private readonly page: Page<ToForm, FromForm>;
  private readonly answers = new Map<string, Answer>();
  private state: Pick<ToForm, 'busy' | 'focus' | 'interruptions'> = { interruptions: 0 };
  private failure: unknown;
  /** The fields that were empty when a button was last pressed. */
  private due: string[] = [];

  constructor(
    extension: vscode.Uri,
    private readonly spec: FormSpec,
  ) {
    this.page = new Page(extension, {
      name: 'form',
      title: plain(spec.title),
      element: 'curfew-form',
      messages: FromForm,
      onReady: () => void this.start(),
      onMessage: (message) => void this.receive(message),
    });
    this.panel = this.page.panel;
    this.panel.onDidDispose(() => open.delete(spec.title));
    let place: string | undefined;
    this.panel.onDidChangeViewState(({ webviewPanel: { visible, viewColumn } }) => {
      const before = place;
      place = `${String(visible)} ${String(viewColumn)}`;
      if (place !== before) void this.show({ interruptions: this.state.interruptions + 1 });
    });
  }

  private describe() {
    const fields = new Fields(this.spec.title, this.answers);
    const buttons = this.spec.describe(fields, this.failure);
    return { fields: fields.list, buttons };
  }

  private async start(): Promise<void> {
    const { fields } = this.describe();
    const first = fields.find(({ label }) => label === this.spec.startsWith);
    if (first?.answer.value === '' && !this.state.busy) await this.prompt(first);
    else await this.show(this.focusOn(fields.find(({ answer }) => answer.value === '') ?? fields[0]));
  }

  private async receive(message: FromForm): Promise<void> {
    const { fields, buttons } = this.describe();
    const field = fields.find(({ label }) => label === message.label);
    const button = buttons.find(({ label }) => label === message.label);
    if (message.do === 'change' && field) {
      this.answers.set(answerKey(field), typed(field.prompt ? '' : message.value));
      await this.show();
    }
    if (this.state.busy) return;
    if (message.do === 'ask' && field) await this.prompt(field);
    if (message.do === 'press' && button) await this.press(button, fields);
  }

  /** A command can answer a prompt, so an answer sends nothing: the person still has to press a button. */
  private async prompt(field: Field): Promise<void> {
    await this.whileBusy('Answer in the editor’s own prompt.', async () => {
      if (field.prompt) this.answers.set(answerKey(field), await field.prompt());
    });
    await this.show({ ...this.focusOn(field), interruptions: this.state.interruptions + 1 });
  }

  private async press(button: Button, fields: Field[]): Promise<void> {
    const needed = fields.filter(({ label }) => label !== button.skips);
    let wanting = undefined as Field | undefined;
    await this.whileBusy(button.busy, async () => {
      const views = await Promise.all(needed.map((field) => viewOf(field, true)));
      wanting = needed.find((_, index) => views[index]?.problem);
      if (wanting) return;
      this.failure = undefined;
      await button.run();
      this.panel.dispose();
    });
    this.due = needed.filter(({ answer }) => answer.value === '').map(({ label }) => label);
    await this.show(this.focusOn(wanting));
  }

  private async whileBusy(busy: string, work: () => Promise<void>): Promise<void> {
    void this.show({ busy });
    try {
      await work();
    } catch (error) {
      if (isCancelled(error)) return;
      this.failure = error;
      if (open.get(this.spec.title) !== this) void notify('error', errorText(error));
    } finally {
      this.state.busy = undefined;
    }
  }

  private focusOn(field: Field | undefined): Partial<ToForm> {
    return field ? { focus: { label: field.label, turn: (this.state.focus?.turn ?? 0) + 1 } } : {};
  }

  /** A check may ask the broker, and one that a later change has overtaken is not shown. */
  private async show(change: Partial<Form['state']> = {}): Promise<void> {
    const view = (this.state = { ...this.state, ...change });
    const { fields, buttons } = this.describe();
    const views = await Promise.all(fields.map((field) => viewOf(field, this.due.includes(field.label))));
    if (view !== this.state) return;
    this.page.post({
      ...view,
      title: this.spec.title,
      intro: this.spec.intro,
      fields: views,
      buttons: buttons.map(({ label }) => label),
      failure: this.failure === undefined ? undefined : errorText(this.failure),
    });
  }
}
