import { appendFileSync, renameSync, statSync } from 'node:fs';
import { isCurfewError } from '../protocol/errors';
import { logFile } from '../machine/paths';

const mostBytes = 256 * 1024;
const longestEntry = 4000;

/** Notes an error in broker.log. When that is full it becomes broker.log.1, replacing the last. */
export function logError(home: string, error: unknown): void {
  const path = logFile(home);
  const entry = `${new Date().toISOString()} ${describe(error).slice(0, longestEntry)}\n`;
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > mostBytes) renameSync(path, `${path}.1`);
    appendFileSync(path, entry, { mode: 0o600 });
  } catch {
    // The disk is full or the store is gone, and there is nowhere else to say so.
  }
}

/** The kind of error and where it arose. Libraries quote their input in messages, so most are left out. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return `A thrown ${typeof error}`;
  const { name, message, stack = '', code, syscall } = error as NodeJS.ErrnoException;
  const detail = isCurfewError(error) || syscall !== undefined ? message : code;
  const afterMessage = stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length) : '';
  const frames = afterMessage.split('\n').filter((line) => line.startsWith('    at '));
  return [detail === undefined ? name : `${name}: ${detail}`, ...frames].join('\n');
}
