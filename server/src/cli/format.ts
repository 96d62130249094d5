/** Lays text out for a person. What comes back is safe to print. */
import { exact, visible } from '../words/text';
import { formatDuration, localTime } from '../words/time';

type Cell = string | number | undefined;
type FactValue = string | false | undefined;

export const at = (time: string | number): string => localTime(time, Date.now());

/** Such as `4:30 PM (in 29m)`. */
export function until(time: string | number): string {
  const left = new Date(time).getTime() - Date.now();
  const unit = left > 172_800_000 ? 86_400_000 : left > 120_000 ? 60_000 : 1000;
  return left > 0 ? `${at(time)} (in ${formatDuration(Math.round(left / unit) * unit)})` : at(time);
}

/** With no rows, just `empty`. */
export function table(headings: string[], rows: Cell[][], empty: string): string[] {
  if (rows.length === 0) return [empty];
  const cells = [headings, ...rows].map((row) => row.map((cell) => visible(String(cell ?? '-'))));
  const widths = headings.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

const labelWidth = 14;

/** Values beside their labels. A missing one is left out. */
export function facts(entries: Record<string, FactValue | FactValue[]>): string[] {
  return Object.entries(entries).flatMap(([label, value]) =>
    [value]
      .flat()
      .flatMap((text) => (text ? fold(visible(text), labelWidth, true) : []))
      .map((line, index) => `  ${index === 0 ? label : ''}`.padEnd(labelWidth) + line),
  );
}

/** Exact text. `│` starts each of its lines, and `┆` goes on with one that is wider than the terminal. */
export function block(text: string): string[] {
  return text
    .split('\n')
    .flatMap((line) => fold(exact(line), 4, false).map((part, index) => `  ${index ? '┆' : '│'} ${part}`));
}

/** Left to the terminal, long text could wrap to the margin and pass there for Curfew's own. */
function fold(text: string, indent: number, atSpaces: boolean): string[] {
  const columns = process.stderr.isTTY ? process.stderr.columns : 0;
  if (!columns) return [text];
  const room = Math.max(columns - indent - 1, 10);
  const lines: string[] = [];
  let line = '';
  let used = 0;
  for (const character of text) {
    if (used + widthOf(character) > room) {
      const cut = (atSpaces && line.lastIndexOf(' ') + 1) || line.length;
      lines.push(line.slice(0, cut));
      line = line.slice(cut);
      used = Array.from(line, widthOf).reduce((sum, width) => sum + width, 0);
    }
    line += character;
    used += widthOf(character);
  }
  return [...lines, line];
}

/** An upper bound: no character before Hangul Jamo takes two columns. */
const widthOf = (character: string): number => (character < '\u1100' ? 1 : 2);
