/** Cursor has no `mcp add`, so its file is edited in place, comments and line ends kept. */
import { applyEdits, type JSONPath, modify, parse, type ParseError } from 'jsonc-parser/lib/esm/main.js';
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { invalid } from '../../protocol/errors';
import { replaceFileSync } from '../../sdk/launcher';

export const cursorFolder = (): string => join(homedir(), '.cursor');

export function addToCursor(command: string, args: string[]): void {
  mkdirSync(cursorFolder(), { recursive: true });
  const named = join(cursorFolder(), 'mcp.json');
  const exists = existsSync(named);
  // People link such files into a repository of their own.
  const path = exists ? realpathSync(named) : named;
  const [, mark = '', saved = ''] = /^(\ufeff?)([^]*)$/.exec(exists ? readFileSync(path, 'utf8') : '') ?? [];
  let text = saved.trim() ? saved : '{}\n';
  check(text, named);
  for (const [key, value] of Object.entries({ command, args }))
    text = set(text, ['mcpServers', 'curfew', key], value);

  replaceFileSync(path, mark + text, exists ? statSync(path).mode : 0o600);
}

function check(text: string, path: string): void {
  const errors: ParseError[] = [];
  const root: unknown = parse(text, errors, { allowTrailingComma: true });
  const hint = 'Nothing was changed. Correct the file, and connect again.';
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw invalid(`${path} is not JSON in UTF-8: see line ${line}.`, hint);
  }
  const { mcpServers = {} } = isObject(root) ? root : { mcpServers: null };
  if (!isObject(mcpServers) || (mcpServers.curfew !== undefined && !isObject(mcpServers.curfew))) {
    throw invalid(`${path} does not have the shape {"mcpServers": {"NAME": {…}}}.`, hint);
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function set(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}
