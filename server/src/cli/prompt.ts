/** Questions for a person. They go to the terminal itself, so standard input stays free for a secret. */
import { closeSync, openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { invalid } from '../protocol/errors';
import { visible } from '../words/text';

const terminal = process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty';

interface PromptOptions {
  /** What to do where there is no terminal. */
  otherwise?: string;
  hidden?: boolean;
  /** First discards what is typed for this long: it was meant for something other than this question. */
  settleMs?: number;
  /** Withdraws the question, which then rejects. */
  signal?: AbortSignal;
}

/** An agent's shell often shares a person's terminal, but captures what is printed. It is never asked. */
export function hasTerminal(): boolean {
  if (!process.stderr.isTTY) return false;
  try {
    closeSync(openSync(terminal, 'r+'));
    return true;
  } catch {
    return false;
  }
}

export async function ask(question: string, options: PromptOptions = {}): Promise<string> {
  const { otherwise = 'Run it in a terminal.', hidden, settleMs, signal } = options;
  if (!hasTerminal()) throw invalid('There is no terminal to ask on.', otherwise);
  const input = new ReadStream(openSync(terminal, 'r+'));
  if (settleMs) await discard(input, settleMs);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const lines = createInterface({ input, output, terminal: true, historySize: 0 });
  lines.on('SIGINT', interrupt).on('close', interrupt);
  const prompt = `${visible(question)} `;
  try {
    if (hidden) process.stderr.write(prompt);
    return await lines.question(prompt, { signal });
  } finally {
    if (hidden) process.stderr.write('\n');
    lines.off('close', interrupt).close();
    input.destroy();
  }
}

async function discard(input: ReadStream, ms: number): Promise<void> {
  const watchForControlC = (typed: Buffer) => typed.includes(3) && interrupt();
  input.setRawMode(true).on('data', watchForControlC);
  await sleep(ms);
  input.off('data', watchForControlC);
}

/** Node restores the terminal's mode on exit. */
function interrupt(): never {
  process.stderr.write('\n');
  process.exit(130);
}

/** Long enough to read all that was typed ahead. */
export const typeAheadMs = 300;

export async function confirm(question: string, otherwise?: string): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N]`, { otherwise, settleMs: typeAheadMs })).trim());
}
