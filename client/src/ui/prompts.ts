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

interface InputQuestion extends Omit<vscode.InputBoxOptions, 'validateInput'> {
  prompt: string;
  optional?: boolean;
  /** Returns or throws what is wrong with an answer. */
  check?: (answer: string) => string | undefined;
  /** Something to know about an answer, which is accepted all the same. */
  warn?: (answer: string) => string | undefined;
}

/** An input box. Commands can fill and accept one, so its answer is no proof of a person. */
export async function ask({ optional, check, warn, ...options }: InputQuestion): Promise<string> {
  const tidy = (answer: string) => (options.password ? answer : answer.trim());
  const validateInput = (answer: string) => {
    if (tidy(answer) === '') return optional ? undefined : 'This cannot be empty.';
    try {
      const message = warn?.(tidy(answer));
      return (
        check?.(tidy(answer)) ?? (message && { message, severity: vscode.InputBoxValidationSeverity.Warning })
      );
    } catch (error) {
      return explain(error);
    }
  };
  const box = { ...options, prompt: plain(options.prompt), ignoreFocusOut: true, validateInput };
  return tidy(answered(await vscode.window.showInputBox(box)));
}

export async function askNewPassphrase(title: string): Promise<string> {
  const prompt = 'Choose a passphrase. It approves requests in a terminal, and enrols other editors.';
  const passphrase = await ask({ title, prompt, password: true, warn: passphraseWarning });
  const check = (again: string) => (again === passphrase ? undefined : 'The two do not match.');
  await ask({ title, prompt: 'Type the passphrase again.', password: true, check });
  return passphrase;
}

/** A quick pick. Commands can accept one, so its answer is no proof of a person. */
export async function pick<T extends vscode.QuickPickItem>(title: string, placeHolder: string, items: T[]) {
  const options = { title, placeHolder, ignoreFocusOut: true, matchOnDescription: true, matchOnDetail: true };
  return answered(await vscode.window.showQuickPick(items, options));
}

/** A modal dialog, which no command can answer. Gives the button that the person chose. */
export async function confirm<T extends string>(question: string, detail: string, ...buttons: [T, ...T[]]) {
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
