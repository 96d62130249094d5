import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { ExportFormat, Selection } from '../../../server/src/features/exports/protocol/schema';
import { exportFileName, saveExport } from '../../../server/src/sdk/export';
import { plural } from '../../../server/src/words/text';
import type { Broker } from '../broker/broker';
import { Cancelled } from '../ui/commands';
import { notify } from '../ui/notify';
import { confirm, pick, tell, withProgress } from '../ui/prompts';
import { plain } from '../ui/text';
import { fieldsOf, inWords, type RecordChoice } from './scopes';

const title = 'Export Records';

const formats: { format: ExportFormat; label: string; detail: string }[] = [
  {
    format: 'bundle',
    label: 'Evidence Bundle',
    detail: 'A readable report that verifies on another machine, with no secret',
  },
  { format: 'jsonl', label: 'JSON Lines', detail: 'One record on each line' },
  { format: 'csv', label: 'CSV', detail: 'For a spreadsheet' },
  { format: 'ocsf', label: 'OCSF', detail: 'API Activity events, for a SIEM' },
];

/** Asks only if there is a choice, or a detail to read. `describe` says what a selection comes to. */
export async function chooseScope(
  heading: string,
  scopes: RecordChoice[],
  describe: (selection: Selection) => string,
) {
  const items = scopes.map(({ label, detail, selection }) => ({
    label: plain(label),
    description: plain(describe(selection)),
    detail: detail ? plain(detail) : undefined,
    selection,
  }));
  const [only, second] = items;
  return (only && !second && !only.detail ? only : await pick(heading, 'Which records?', items)).selection;
}

export async function exportRecords(broker: Broker, scopes: RecordChoice[]): Promise<void> {
  const describe = (selection: Selection) => inWords(selection, Date.now());
  const selection = await chooseScope(title, scopes, describe);
  const offered = formats.filter(({ format }) => format !== 'bundle' || isWhole(selection));
  const { format, label } = await pick(title, 'In which format?', offered);
  const params = { format, ...selection };
  // Not the workspace, where an agent reads and git adds.
  const defaultUri = vscode.Uri.file(join(homedir(), exportFileName(params)));
  const path = (await vscode.window.showSaveDialog({ title, defaultUri }))?.fsPath;
  if (path === undefined) throw new Cancelled();
  const answer = await confirm(
    `Export ${describe(selection)}?`,
    `${label}, to ${path}\n\nThe file is not encrypted, and retention does not reach it. ` +
      'Protected values are ids in paths and whole commands. The ledger records the export.',
    'Export',
    'Export with Protected Values',
  );
  const reveal = answer !== 'Export';
  const done = await withProgress('Exporting…', () => saveExport(broker, { ...params, reveal }, path));
  const { records, incomplete = [], notes = [] } = done;
  const outcome = `Exported ${plural(records, 'record')} to ${path}.`;
  if (incomplete.length === 0) tell([outcome, ...notes].join(' '));
  else void notify('warning', ['The export is incomplete.', ...incomplete, outcome, ...notes].join(' '));
}

/** A bundle must hold all the records of one grant, task or case, or of some calls. */
function isWhole(selection: Selection): boolean {
  const [field = '', ...more] = fieldsOf({ ...selection, ledger: undefined });
  return more.length === 0 && ['grant', 'task', 'case', 'calls'].includes(field);
}
