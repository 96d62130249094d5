import { targetNotes, verdictSentences, verdictWord } from '../../words/labels';
import { MarkupKind, type Hover, type Position } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { grantFileKeys } from '../../protocol/grant-file';
import type { RuleView } from '../../protocol/rule';
import type { Target } from '../../protocol/target';
import { visible } from '../../words/text';
import { describeRule, type Catalog } from '../../core/rules';
import { addressOf } from '../../core/channel';
import type { Inspection } from '../../core/documents/grant-file/read';
import { rangeOf } from './diagnostics';

export function describeTarget(target: Target, { channels }: Catalog): string {
  return `${target.name}: ${addressOf(target, channels)} (${targetNotes(target).join(', ')})`;
}

export function hover(
  document: TextDocument,
  position: Position,
  found: Inspection,
  catalog: Catalog,
): Hover | null {
  const offset = document.offsetAt(position);
  const isHere = ({ span }: { span: [number, number] }) => span[0] <= offset && offset <= span[1];
  const rules = found.rules.filter(isHere);
  const targets = found.targets.filter(isHere);
  const place = rules[0] ?? targets[0];
  if (!place) return hoverKey(document, position);
  const all = found.rules.map(({ rule }) => rule);
  const lines = [
    ...targets.map(({ target }) => describeTarget(target, catalog)),
    ...rules.flatMap(({ rule }) => ruleLines(describeRule(rule, catalog, all), catalog)),
  ];
  return { contents: plain(lines), range: rangeOf(document, place.span) };
}

/** Never Markdown: the file's text is not ours. */
function plain(lines: string[]): Hover['contents'] {
  return { kind: MarkupKind.PlainText, value: lines.map((line) => visible(line)).join('\n') };
}

function ruleLines(view: RuleView, catalog: Catalog): string[] {
  const target = catalog.target(view.target);
  return [
    ...(target ? [describeTarget(target, catalog)] : []),
    view.words,
    `Class: ${view.class}. ${verdictSentences[verdictWord(view)]}`,
    ...(view.exceptions ?? []).map(({ words }) => words),
    view.on_end === 'finish'
      ? 'A call may finish after the grant ends.'
      : 'The end of the grant cancels a call.',
  ];
}

function hoverKey(document: TextDocument, { line, character }: Position): Hover | null {
  const text = document.getText({ start: { line, character: 0 }, end: { line: line + 1, character: 0 } });
  const [key, meaning] = Object.entries(grantFileKeys).find(([name]) => text.startsWith(`${name}:`)) ?? [];
  return key && meaning && character <= key.length ? { contents: plain([meaning]) } : null;
}
