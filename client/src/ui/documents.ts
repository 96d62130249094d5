import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

const scheme = 'curfew';

/** Read-only documents that live in memory, so that nothing from the ledger lands in a plain file unasked. */
export class Documents implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(scheme, this),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => this.forget(closed)),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? 'Run the command again to see this.';
  }

  /** The ending of `name` picks the language. */
  async show(name: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.put(name, text));
  }

  /** Shows Markdown rendered. A `secret` one gets an address that no command can guess. */
  async preview(name: string, markdown: string, { secret = false } = {}): Promise<void> {
    const uri = this.put(name, markdown, secret ? randomUUID() : '');
    await dropLastRendering();
    await vscode.commands.executeCommand('vscode.openWith', uri, 'vscode.markdown.preview.editor');
  }

  private put(name: string, text: string, query = ''): vscode.Uri {
    const uri = vscode.Uri.from({ scheme, path: `/${name.replace(/[\\/]/g, '-')}`, query });
    this.texts.set(uri.toString(), text);
    this.changes.fire(uri);
    return uri;
  }

  /** Any command can reopen a closed tab, so a secret document goes with its last one. */
  private forget(closed: readonly vscode.Tab[]): void {
    const open = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.flatMap(secretsIn)).map(String);
    for (const uri of closed.flatMap(secretsIn)) {
      if (open.includes(uri.toString()) || !this.texts.delete(uri.toString())) continue;
      this.changes.fire(uri);
      void dropLastRendering();
    }
  }
}

/**
 * VS Code keeps the last Markdown that it rendered, by address and version, and a reopened document starts again at
 * version 1. It would be shown with its old text, unless another is rendered in between.
 */
async function dropLastRendering(): Promise<void> {
  const other = await vscode.workspace.openTextDocument(vscode.Uri.from({ scheme, path: '/none.md' }));
  await vscode.commands.executeCommand('markdown.api.render', other);
}

function secretsIn({ input }: vscode.Tab): vscode.Uri[] {
  const isDocument = input instanceof vscode.TabInputCustom || input instanceof vscode.TabInputText;
  return isDocument && input.uri.scheme === scheme && input.uri.query ? [input.uri] : [];
}
