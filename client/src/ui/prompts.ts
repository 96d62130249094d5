import { readFile, stat } from 'node:fs/promises';
import * as vscode from 'vscode';
import { invalid } from '../../../server/src/protocol/errors';
import { passphraseWarning } from '../../../server/src/words/passphrase';
import { Cancelled } from './commands';
import { notify } from './notify';
import { explain, plain } from './text';

const largestFile = 1_000_000;

function answered<T>(answer: T | undefined): T {
  if (answer === undefined) throw new Cancelled();
  return answer;
}

let answeredPrompt: vscode.QuickInput | undefined;

function closeAnsweredPrompt(): void {
  answeredPrompt?.dispose();
  answeredPrompt = undefined;
}

/**
 * Shows a prompt until it is accepted with an answer. It then stays for one more turn, so that a next question
 * takes its place. Closing it first would focus the page behind, which can keep the focus from that next question.
 */
function show<T>(
  prompt: vscode.InputBox | vscode.QuickPick<vscode.QuickPickItem>,
  read: () => T | undefined,
) {
  return new Promise<T>((resolve, reject) => {
    prompt.onDidAccept(() => {
      const answer = read();
      if (answer === undefined) return;
      answeredPrompt = prompt;
      setImmediate(closeAnsweredPrompt);
      resolve(answer);
    });
    prompt.onDidHide(() => {
      prompt.dispose();
      reject(new Cancelled());
    });
    prompt.ignoreFocusOut = true;
    prompt.show();
  });
}

interface InputQuestion extends Pick<vscode.InputBoxOptions, 'title' | 'value' | 'placeHolder' | 'password'> {
  prompt: string;
  optional?: boolean;
  /** Returns or throws what is wrong with an answer. */
  check?: (answer: string) => string | undefined;
  /** Something to know about an answer, which is accepted all the same. */
  warn?: (answer: string) => string | undefined;
}

/** An input box. Commands can fill and accept one, so its answer is no proof of a person. */
export function ask({
  prompt,
  placeHolder,
  optional,
  check,
  warn,
  ...options
}: InputQuestion): Promise<string> {
  const box = Object.assign(vscode.window.createInputBox(), {
    ...options,
    prompt: plain(prompt),
    placeholder: placeHolder,
  });
  const typed = () => (box.password ? box.value : box.value.trim());
  const problem = () => {
    if (typed() === '') return optional ? undefined : 'This cannot be empty.';
    try {
      return check?.(typed());
    } catch (error) {
      return explain(error);
    }
  };
  const validate = () => {
    const message = warn?.(typed());
    box.validationMessage =
      problem() ?? (message && { message, severity: vscode.InputBoxValidationSeverity.Warning });
  };
  box.onDidChangeValue(validate);
  box.onDidAccept(validate);
  return show(box, () => (problem() === undefined ? typed() : undefined));
}

export async function askNewPassphrase(title: string): Promise<string> {
  const prompt = 'Choose a passphrase. It approves requests in a terminal, and enrols other editors.';
  const passphrase = await ask({ title, prompt, password: true, warn: passphraseWarning });
  const check = (again: string) => (again === passphrase ? undefined : 'The two do not match.');
  await ask({ title, prompt: 'Type the passphrase again.', password: true, check });
  return passphrase;
}

/** A quick pick. Commands can accept one, so its answer is no proof of a person. */
export function pick<T extends vscode.QuickPickItem>(title: string, placeholder: string, items: T[]) {
  const options = { title, placeholder, items, matchOnDescription: true, matchOnDetail: true };
  const list = Object.assign(vscode.window.createQuickPick<T>(), options);
  return show(list, () => list.selectedItems[0]);
}

/** A modal dialog, which no command can answer. Gives the button that the person chose. */
export async function confirm<T extends string>(question: string, detail: string, ...buttons: [T, ...T[]]) {
  // A dialog gives the focus back to where it found it, which must not be a prompt that is about to close.
  closeAnsweredPrompt();
  const options = { modal: true, detail: plain(detail, { multiline: true }) };
  return answered(await vscode.window.showWarningMessage(plain(question), options, ...buttons));
}

export async function chooseFile(title: string, folder?: string): Promise<{ path: string; text: string }> {
  const defaultUri = folder === undefined ? undefined : vscode.Uri.file(folder);
  const { fsPath: path } = answered((await vscode.window.showOpenDialog({ title, defaultUri }))?.[0]);
  if ((await stat(path)).size > largestFile) throw invalid(`${path} is over 1 MB.`, 'Choose another file.');
  return { path, text: await readFile(path, 'utf8') };
}

/** In the status bar: after three notifications in quick succession, VS Code hides the next, which is the result. */
export function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  const location = vscode.ProgressLocation.Window;
  return vscode.window.withProgress({ location, title: plain(title) }, work);
}

export function tell(message: string): void {
  void notify('info', message);
}
