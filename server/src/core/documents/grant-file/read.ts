import { invalid, orNothing } from '../../../protocol/errors';
import type { GrantFile } from '../../../protocol/grant-file';
import { limits } from '../../../protocol/limits';
import type { Mode } from '../../../protocol/rule';
import { parseCall } from '../../rules/call';
import { firstWord, quoted, type Catalog } from '../../rules/catalog';
import { decide } from '../../rules/decide';
import { checkRule } from '../../rules/marks';
import type { Rule } from '../../rules/matcher';
import { parseRule } from '../../rules/rule';
import { lineOf, type TextSpan } from '../yaml';
import { applyAction, applyWhereItFits, resolveAddress } from './addresses';
import { GrantFileText, type FileEntry, type FileProblem, isError } from './source';
import type { ListedTarget } from '../../channel-wording';
import { readTerms } from './terms';

/** A grant file as far as it can be read, with the place of each thing in it. */
export interface Inspection {
  source: GrantFileText;
  file: GrantFile;
  /** In the order of the text. */
  problems: FileProblem[];
  rules: { rule: Rule; span: TextSpan }[];
  targets: (ListedTarget & { span: TextSpan })[];
}

/** Throws `invalid_request`, naming the line of each error. */
export function readGrantFile(text: string, catalog: Catalog, now: number): GrantFile {
  const { file, problems } = inspectGrantFile(text, catalog, now);
  const errors = problems.filter(isError).slice(0, 5);
  if (errors.length === 0) return file;
  throw invalid(
    errors.map(({ span, message }) => `Line ${lineOf(text, span)}: ${message}`).join(' '),
    errors[0]?.hint,
  );
}

export function inspectGrantFile(text: string, catalog: Catalog, now: number): Inspection {
  const source = new GrantFileText(text);
  const { problems } = source;
  if (!source.readable)
    return { source, file: { allow: [], ask: [], verify: [] }, problems, rules: [], targets: [] };

  const terms = readTerms(source, now);
  const targets = bounded(source, source.list('targets')).flatMap((entry) => {
    const listed = source.attempt(entry, (address) => resolveAddress(address, catalog));
    return listed ? { ...listed, span: entry.span } : [];
  });
  const rules = readRules(source, targets, catalog);
  const hasAllRules = !source.hasError('targets', 'allowed_actions', 'allow', 'ask');
  if (hasAllRules && rules.length === 0) {
    source.error(
      [text.length, text.length],
      'The file has no rules.',
      'Add allow or ask, or targets with allowed_actions.',
    );
  }
  const parsed = rules.map(({ rule }) => rule);
  // A rule that could not be read may be the one that covers a verification.
  const verifiable = hasAllRules && rules.length > 0 ? source.list('verification_action') : [];
  const verify = bounded(source, verifiable).flatMap(
    (entry) => source.attempt(entry, (action) => resolveVerification(action, parsed, targets, catalog)) ?? [],
  );
  const textsOf = (mode: Mode) => [
    ...new Set(parsed.filter((rule) => rule.mode === mode).map((rule) => rule.text)),
  ];
  problems.sort((a, b) => a.span[0] - b.span[0]);
  return {
    source,
    file: { ...terms, allow: textsOf('allow'), ask: textsOf('ask'), verify },
    problems,
    rules,
    targets,
  };
}

function bounded<T extends FileEntry>(source: GrantFileText, entries: T[]): T[] {
  const extra = entries[limits.rulesPerGrant];
  if (extra)
    source.error(extra.span, `A grant holds ${limits.rulesPerGrant} of these at most.`, 'Use a preset.');
  return entries.slice(0, limits.rulesPerGrant);
}

function readRules(source: GrantFileText, targets: ListedTarget[], catalog: Catalog): Inspection['rules'] {
  // An action is not blamed for an address that failed.
  const apply = source.hasError('targets') ? applyWhereItFits : applyAction;
  const applied = bounded(source, source.list('allowed_actions')).flatMap((entry) => {
    const texts = source.attempt(entry, (action) => apply(typed(action), targets, catalog)) ?? [];
    return texts.map((text) => ({ text, span: entry.span }));
  });
  const entries = [
    ...[...applied, ...source.list('allow')].map((entry) => ({ ...entry, mode: 'allow' as const })),
    ...source.list('ask').map((entry) => ({ ...entry, mode: 'ask' as const })),
  ];
  return bounded(source, entries).flatMap((entry) => {
    const rule = source.attempt(entry, (text) => {
      const parsed = parseRule({ text: typed(text), mode: entry.mode }, catalog);
      checkRule(parsed, catalog);
      return parsed;
    });
    return rule ? { rule, span: entry.span } : [];
  });
}

/** What a word processor or a chat leaves behind would make a rule that looks right and matches nothing. */
function typed(text: string): string {
  const [stray] =
    /[\u00a0\u200b\u202f‘’“”]|(?<=\s)[–—](?=\w)/.exec(text.replace(/'[^']*'|"[^"]*"/g, '')) ?? [];
  if (!stray) return text;
  const code = stray.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  throw invalid(
    `This holds a typographic quote, dash or space (U+${code}).`,
    'Type the plain one in its place.',
  );
}

/** A verification is `TARGET ACTION`, or an action alone, for each target on which a rule covers it. */
function resolveVerification(
  text: string,
  rules: Rule[],
  listed: ListedTarget[],
  catalog: Catalog,
): string[] {
  const names = [...new Set(rules.map((rule) => rule.target))];
  const isCovered = (call: string) =>
    orNothing(
      () => decide(rules, parseCall(call, catalog.targets(), catalog.channels), catalog).verdict !== 'refuse',
    );
  if (names.includes(firstWord(text)[0]) && isCovered(text)) return [text];

  const unlisted = names.filter((name) => !listed.some(({ target }) => target.name === name));
  const all = [...listed, ...unlisted.map((name) => resolveAddress(name, catalog))];
  const calls = [...new Set(orNothing(() => applyAction(text, all, catalog)))].filter(isCovered);
  if (calls.length > 0) return calls;
  throw invalid(
    `No rule in the file covers ${quoted(text)}, so it could prove nothing.`,
    'Name a call that one does.',
  );
}
