import { CompletionItemKind, type CompletionItem, type Position } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { grantFileKeys } from '../../protocol/grant-file';
import type { Preset } from '../../protocol/preset';
import type { Target } from '../../protocol/target';
import { channelOf } from '../../core/channel';
import { builtInPresets, presetsFor, type Catalog } from '../../core/rules';
import { describeTarget } from './hover';

const item = (kind: CompletionItemKind, label: string, detail?: string): CompletionItem => ({
  kind,
  label,
  detail,
});

/** Works from the text before the cursor, since a file that is being typed is seldom valid YAML. */
export function complete(document: TextDocument, position: Position, catalog: Catalog): CompletionItem[] {
  const text = document.getText();
  const lines = text.slice(0, document.offsetAt(position)).split(/\r?\n/);
  const line = (lines.at(-1) ?? '').slice(-2000);
  const key = lines.findLast((above) => /^\w+:/.test(above))?.split(':', 1)[0];
  const items = /^\w*$/.test(line) ? missingKeys(text) : valuesFor(key, wordsOfValue(line), catalog);
  const typed = /[\w@./:-]*$/.exec(line)?.[0] ?? '';
  const range = { start: { ...position, character: position.character - typed.length }, end: position };
  return items.map(({ insertText, ...rest }) => ({
    ...rest,
    textEdit: { range, newText: insertText ?? rest.label },
  }));
}

function missingKeys(text: string): CompletionItem[] {
  return Object.entries(grantFileKeys)
    .filter(([key]) => !['grant_id', 'agent_run_id', 'created_at'].includes(key))
    .filter(([key]) => !new RegExp(`^${key}:`, 'm').test(text))
    .map(([key, meaning]) => ({
      ...item(CompletionItemKind.Property, key, meaning),
      insertText: `${key}: `,
    }));
}

/** The words of the value under the cursor. The last is the one being typed. */
function wordsOfValue(line: string): string[] {
  const inBrackets = /^\w+:\s*\[/.test(line);
  const value = line.replace(/^\w+:\s*\[?|^\s*-\s/, '');
  const current = inBrackets ? (value.split(/,\s|,(?=["'])/).at(-1) ?? '') : value;
  return current.replace(/^\s*["']?/, '').split(/\s+/);
}

function valuesFor(key: string | undefined, words: string[], catalog: Catalog): CompletionItem[] {
  const targets = catalog
    .targets()
    .map((target) => item(CompletionItemKind.Module, target.name, describeTarget(target, catalog)));
  if (key === 'duration')
    return ['15m', '30m', '1h', '4h'].map((length) => item(CompletionItemKind.Value, length));
  if (key === 'targets') return targets;
  if (key === 'allowed_actions') return actionsFor(catalog.targets(), words, catalog);
  if (key !== 'allow' && key !== 'ask') return [];
  const [name = '', ...rest] = words;
  const target = catalog.target(name);
  if (rest.length === 0) return targets;
  return target ? actionsFor([target], rest, catalog) : [];
}

const options = Object.entries({
  finish: 'A running call may finish after the grant ends',
  cancel: 'The end of the grant cancels a running call',
  stdin: 'The agent may give the command input',
  otherwise: 'Ask only where no allow rule covers the call',
  'by=': 'The one approver who may say yes',
});

function actionsFor(targets: Target[], words: string[], catalog: Catalog): CompletionItem[] {
  if (/^\[[^\]]*$/.test(words.join(' '))) {
    return options.map(([name, meaning]) => item(CompletionItemKind.Keyword, name, meaning));
  }
  const [first = '', ...settings] = words
    .join(' ')
    .replace(/^\[[^\]]*\] ?/, '')
    .split(' ');
  if (settings.length > 0)
    return settingsFor(first.startsWith('@') ? catalog.preset(first.slice(1)) : undefined, settings);

  const { channels } = catalog;
  const known = catalog.presets?.() ?? builtInPresets(channels);
  const presets = new Map(
    targets.flatMap((target) => presetsFor(target, known, channels)).map((preset) => [preset.name, preset]),
  );
  const starts = new Set(targets.flatMap((target) => channelOf(target, channels).ruleWording.starts ?? []));
  return [
    ...Array.from(starts, (start) => ({
      ...item(CompletionItemKind.Method, start.split(' ')[0] ?? ''),
      insertText: start,
    })),
    ...Array.from(presets.values(), ({ name, usage, summary }) => ({
      ...item(CompletionItemKind.Function, `@${name}`, usage),
      documentation: summary,
    })),
  ];
}

function settingsFor(preset: Preset | undefined, given: string[]): CompletionItem[] {
  if (given.at(-1)?.includes('=')) return [];
  const settings = [
    ...Object.keys(preset?.parameters ?? {}).map((name) => `${name}=`),
    ...(preset?.sudo ? ['sudo=yes'] : []),
  ];
  return settings
    .filter((setting) => !given.some((word) => word.startsWith(setting)))
    .map((setting) => item(CompletionItemKind.Field, setting));
}
