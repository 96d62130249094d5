import * as vscode from 'vscode';
import { plain } from '../ui/text';
import { type TreeNode, type TreeRow, TreeRows } from './rows';

/** A native tree that shows whatever rows it was last given. */
export class RowTree implements vscode.TreeDataProvider<TreeNode>, vscode.Disposable {
  readonly view: vscode.TreeView<TreeNode>;
  private readonly changes = new vscode.EventEmitter<TreeNode[] | undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly rows = new TreeRows();

  constructor(name: string) {
    this.view = vscode.window.createTreeView(`curfew.${name}`, { treeDataProvider: this });
  }

  /** Redraws only what has changed, since a redraw closes the hover that a person may be reading. */
  show(rows: TreeRow[]): void {
    const redrawn = this.rows.set(rows);
    if (redrawn?.length !== 0) this.changes.fire(redrawn);
  }

  getChildren(parent?: TreeNode): TreeNode[] {
    return parent?.children ?? this.rows.fetch();
  }

  getTreeItem({ id, row, children }: TreeNode): vscode.TreeItem {
    const { key, label, description, tooltip, icon, kind, command, argument = { kind, key }, expanded } = row;
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const lines = (tooltip ?? [label, description]).flatMap((line) => (line ? plain(line) : []));
    return Object.assign(new vscode.TreeItem(plain(label)), {
      id,
      description: description && plain(description),
      tooltip: lines.join('\n'),
      accessibilityInformation: { label: plain([label, description].filter(Boolean).join(', ')) },
      iconPath: icon && new vscode.ThemeIcon(icon[0], icon[1] ? new vscode.ThemeColor(icon[1]) : undefined),
      contextValue: kind && `curfew.${kind}`,
      command: command ? { command, title: '', arguments: [argument] } : undefined,
      collapsibleState: children.length > 0 ? (expanded ? Expanded : Collapsed) : None,
    });
  }

  dispose(): void {
    this.view.dispose();
  }
}
