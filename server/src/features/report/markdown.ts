/** Markdown in which a value can make no link, image, HTML or table cell: each is a code span that it cannot close. */
import type { Line } from './line';

type Text = Line | string;

/** Blocks of Markdown. A part with nothing to say has none. */
export type Blocks = string[];

export const page = (...parts: Blocks[]) => `${parts.flat().join('\n\n')}\n`;

export const title = (text: Text): Blocks => [`# ${inline(text)}`];

/** With no content there is no heading either. */
export function section(heading: Text, content: Blocks[], level = '##'): Blocks {
  const blocks = content.flat();
  return blocks.length > 0 ? [`${level} ${inline(heading)}`, ...blocks] : [];
}

export const paragraph = (text: Text | false | undefined): Blocks => (text ? [inline(text)] : []);

export const list = (items: Text[]): Blocks => lines(items.map((item) => `- ${inline(item)}`));

/** Labels with their values. An empty one is left out. */
export function facts(named: Record<string, Text | false | undefined>): Blocks {
  return lines(
    Object.entries(named).flatMap(([label, text]) =>
      text && text.length > 0 ? `- **${label}:** ${inline(text)}` : [],
    ),
  );
}

export function warning(headline: string, advice: Text, items: Text[]): Blocks {
  const blocks = [`**${inline(headline)}** ${inline(advice)}`, ...list(items)];
  return [blocks.join('\n\n').replace(/^/gm, '> ').replace(/ $/gm, '')];
}

/** A column is a heading and what it shows of a row. One that is empty in every row is left out. */
export function table<Row>(
  rows: Row[],
  columns: Record<string, (row: Row) => Text | false | undefined>,
): Blocks {
  const filled = Object.entries(columns)
    .map(([heading, cell]) => [heading, '---', ...rows.map((row) => inline(cell(row) || '', cellCode))])
    .filter((column) => column.slice(2).some(Boolean));
  return lines((filled[0] ?? []).map((_, at) => `| ${filled.map((column) => column[at]).join(' | ')} |`));
}

const lines = (texts: string[]): Blocks => (texts.length > 0 ? [texts.join('\n')] : []);

function inline(text: Text, show = code): string {
  return (typeof text === 'string' ? [text] : text)
    .map((part) => (typeof part === 'string' ? part.replace(/[\\`*_[\]<>|&$~]/g, '\\$&') : show(part.value)))
    .join('');
}

function code(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  // A renderer takes one space off each end, unless there are only spaces.
  const pad = /^[` ]|[` ]$/.test(text) && /[^ ]/.test(text) ? ' ' : '';
  return text && `${fence}${pad}${text}${pad}${fence}`;
}

/** Renderers differ on whether `\\|` ends a cell, so a bar that follows a backslash goes between two spans. */
function cellCode(text: string): string {
  return text
    .split(/(?<=\\)\|/)
    .map((piece) => code(piece.replaceAll('|', '\\|')))
    .join('\\|');
}
