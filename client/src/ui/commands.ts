import * as vscode from 'vscode';
import { notify } from './notify';
import { errorText } from './text';

export type Flow = (argument: unknown) => unknown;

/** Thrown when a person backs out of a prompt. It ends the flow quietly. */
export class Cancelled extends Error {
  /** Each bundle has its own copy of this class, so it is known by this mark. */
  readonly cancelled = true;
}

export const isCancelled = (error: unknown) => error instanceof Error && 'cancelled' in error;

/** Runs a flow, and tells the person if it fails. */
export async function attempt(flow: () => unknown): Promise<void> {
  try {
    await flow();
  } catch (error) {
    if (!isCancelled(error)) void notify('error', errorText(error));
  }
}

/**
 * Registers `curfew.NAME` for each flow. An agent can run any command with any argument, so a flow that
 * widens access must end in `confirm`, a form or the card, and no command gives its caller a result.
 */
export function registerCommands(context: vscode.ExtensionContext, flows: Record<string, Flow>): void {
  for (const [name, flow] of Object.entries(flows)) {
    const run = (argument: unknown) => attempt(() => flow(argument));
    context.subscriptions.push(vscode.commands.registerCommand(`curfew.${name}`, run));
  }
}

/** What a command is about: an id as such, or the `key` of the sidebar row that it was run on. */
export function keyOf(argument: unknown): string | undefined {
  const key = argument instanceof Object && 'key' in argument ? argument.key : argument;
  return typeof key === 'string' ? key : undefined;
}
