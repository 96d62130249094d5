/** A sidebar row as data. Its text may come from anywhere: `Tree` keeps it text. */
export interface TreeRow {
  /** What a command that is run on the row is about. Unique among its siblings. */
  key: string;
  label: string;
  description?: string;
  /** Lines. */
  tooltip?: (string | false | undefined)[];
  /** A codicon, and a theme colour for it. */
  icon?: [name: string, color?: string];
  /** Picks its actions in package.json, as `curfew.KIND`. */
  kind?: string;
  /** Runs on a click, with the row's key. */
  command?: string;
  children?: TreeRow[];
  expanded?: boolean;
}

/** A row's place in a tree. VS Code knows it by identity, so it lasts while its row changes. */
export interface TreeNode {
  readonly id: string;
  readonly key: string;
  row: Omit<TreeRow, 'children'>;
  children: TreeNode[];
}

export function placesOf(rows: TreeRow[], parent = ''): TreeNode[] {
  return rows.map(({ children = [], ...row }) => {
    // VS Code heeds `expanded` only for an id that is new to it, and a grant should fold when it ends.
    const id = `${parent}/${encodeURIComponent(row.key)}${row.expanded ? '+' : ''}`;
    return { id, key: row.key, row, children: placesOf(children, id) };
  });
}

/**
 * Brings `shown` up to date, and returns the places to redraw, or undefined if the list itself must be.
 * While VS Code redraws a list, the buttons of its rows lose their argument. While it redraws one row, that
 * row loses its `command`.
 */
export function update(shown: TreeNode[], next: TreeNode[]): TreeNode[] | undefined {
  if (shown.length !== next.length) return undefined;
  const redrawn = [];
  for (const [index, place] of shown.entries()) {
    const { id, row, children } = next[index] as TreeNode;
    const differs = JSON.stringify(row) !== JSON.stringify(place.row);
    if (id !== place.id || (differs && row.command)) return undefined;
    const below = update(place.children, children);
    place.row = row;
    if (!below) place.children = children;
    redrawn.push(...(differs || !below ? [place] : below));
  }
  return redrawn;
}
