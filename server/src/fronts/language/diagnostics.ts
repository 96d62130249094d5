import { DiagnosticSeverity, type Diagnostic, type Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { visible } from '../../words/text';
import { describePolicy, redact, type Catalog } from '../../core/rules';
import type { Inspection } from '../../core/documents/grant-file/read';
import { type FileProblem, isError } from '../../core/documents/grant-file/source';
import { longestFile } from '../../core/documents/yaml';
import { objectionsTo, type RequestPolicy } from './objections';

const mostDiagnostics = 200;

export function rangeOf(document: TextDocument, [start, end]: FileProblem['span']): Range {
  return { start: document.positionAt(start), end: document.positionAt(end) };
}

/** What is wrong with the file, and what the card will warn of. */
export function diagnose(
  document: TextDocument,
  inspection: Inspection,
  catalog: Catalog,
  policy: RequestPolicy,
): Diagnostic[] {
  const problems = objectionsTo(inspection, policy);
  const views = describePolicy({
    catalog,
    rules: inspection.rules.map(({ rule }) => rule),
    dropped: [],
  }).rules;
  const warnings = inspection.rules.flatMap(({ span }, place) =>
    (views[place]?.warnings ?? []).map((message): FileProblem => ({
      severity: 'warning',
      message,
      span,
    })),
  );
  // Errors first, so that warnings cannot crowd them out.
  return [...findSecrets(document.getText()), ...problems, ...warnings]
    .sort((a, b) => Number(isError(b)) - Number(isError(a)))
    .slice(0, mostDiagnostics)
    .map(({ severity, message, hint, span }) => ({
      source: 'curfew',
      severity: severity === 'error' ? DiagnosticSeverity.Error : DiagnosticSeverity.Warning,
      range: rangeOf(document, span),
      message: visible(hint ? `${message} ${hint}` : message),
    }));
}

/** Comments count too: the file goes into git whole. */
function findSecrets(text: string): FileProblem[] {
  const message =
    'This looks like a secret. Remove it and replace it at its source: Curfew holds the credentials.';
  return Array.from(text.slice(0, longestFile).matchAll(/\S[^\r\n]*/g))
    .filter(([line]) => redact(line) !== line)
    .map((match) => ({ severity: 'warning', message, span: [match.index, match.index + match[0].length] }));
}
