/** A sidebar row as data. Its text may come from anywhere: `RowTree` keeps it text. */
export interface Row {
  /** What a command that is run on the row is about. Unique among the siblings that have the same `under`. */
  key: string;
  /** The key of the sibling above that this row gives a detail of. */
  under?: string;
  label: string;
  description?: string;
  /** Lines. */
  tooltip?: (string | false | undefined)[];
  /** A codicon, and a theme colour for it. */
  icon?: [name: string, color?: string];
  /** Picks its actions in package.json, as `curfew.KIND`. */
  kind?: string;
  /** Runs on a click, with the row's `kind` and `key`. */
  command?: string;
  /** What the click is about, if not this row. */
  argument?: { kind: string; key: string };
}

/**
 * Only rows at the top can have children. VS Code fetches the children of open rows in batches, and when it
 * redraws from its cache, as after a reload, a third level starts a batch before the second has been handed
 * out. Rows then get another row's children, or none: one task would show another's agent and rules.
 */
export interface TreeRow extends Row {
  children?: Row[];
  expanded?: boolean;
}

/** A row's place in a tree, and the argument of its buttons. VS Code knows it by identity, so it lasts while its row changes. */
export interface TreeNode {
  readonly id: string;
  readonly key: string;
  kind?: string;
  row: Omit<TreeRow, 'children'>;
  children: TreeNode[];
}

export function placesOf(rows: TreeRow[], parent = ''): TreeNode[] {
  return rows.map(({ children = [], ...row }) => {
    const { key, under = '', kind, expanded } = row;
    // VS Code heeds `expanded` only for an id that is new to it, and a task should fold when it is over.
    const id = `${parent}/${under}/${encodeURIComponent(key)}${expanded ? '+' : ''}`;
    return { id, key, kind, row, children: placesOf(children, id) };
  });
}

/**
 * A tree's rows, kept so that VS Code redraws as little as it can. While it redraws a list, the buttons of its
 * rows lose their argument, and their commands have to ask for it. While it redraws one row, that row loses
 * its `command`.
 */
export class TreeRows {
  private places: TreeNode[] = [];
  /** VS Code has yet to fetch the list. It will get the latest rows, so it need not hear of them too. */
  private isFetchDue = true;

  /** Returns the places to redraw, or undefined if the list itself must be. */
  set(rows: TreeRow[]): TreeNode[] | undefined {
    const next = placesOf(rows);
    const redrawn = this.isFetchDue ? [] : update(this.places, next);
    this.isFetchDue ||= !redrawn;
    if (this.isFetchDue) this.places = next;
    return redrawn;
  }

  fetch(): TreeNode[] {
    this.isFetchDue = false;
    return this.places;
  }
}

/** Brings `shown` up to date, and returns the places that changed. Undefined means that the list needs replacing. */
function update(shown: TreeNode[], next: TreeNode[]): TreeNode[] | undefined {
  if (shown.length !== next.length) return undefined;
  const redrawn = [];
  for (const [index, place] of shown.entries()) {
    const { id, kind, row, children } = next[index] as TreeNode;
    const differs = JSON.stringify(row) !== JSON.stringify(place.row);
    if (id !== place.id || (differs && row.command)) return undefined;
    const below = update(place.children, children);
    Object.assign(place, { kind, row });
    if (!below) place.children = children;
    redrawn.push(...(differs || !below ? [place] : below));
  }
  return redrawn;
}
