import * as vscode from 'vscode';
import { commandsNamedIn, inEditorWords } from './hints';
import { plain } from './text';

/** VS Code shows one line of a notification that has no button, and 1,000 characters of one that has. */
const oneLine = 44;
const longest = 1000;

const shows = {
  info: 'showInformationMessage',
  warning: 'showWarningMessage',
  error: 'showErrorMessage',
} as const;

/**
 * A notification that can be read whole, with a button for each of the editor's commands that it names. Gives the one
 * of `buttons` that was pressed. A command can press the first, so that is no proof of a person.
 */
export async function notify<T extends string>(
  level: keyof typeof shows,
  message: string,
  ...buttons: T[]
): Promise<T | undefined> {
  const text = plain(inEditorWords(message));
  const commands = commandsNamedIn(text);
  const offered: string[] = [...buttons, ...commands.keys()];
  if (text.length > longest) offered.push('Read It All');
  if (text.length > oneLine && offered.length === 0) offered.push('OK');

  const pressed = await vscode.window[shows[level]](text, ...offered);
  if (pressed === 'Read It All') {
    await vscode.window[shows[level]]('Curfew', { modal: true, detail: text });
    return notify(level, message, ...buttons);
  }
  const command = commands.get(pressed ?? '');
  if (command) await vscode.commands.executeCommand(command);
  return buttons.find((button) => button === pressed);
}
