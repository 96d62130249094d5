import { setTimeout as sleep } from 'node:timers/promises';
import { styleText } from 'node:util';
import { visible } from '../words/text';

const colours = { you: 'yellow', agent: 'cyan', curfew: 'magenta', good: 'green', bad: 'red' } as const;
const stepMs = 600;
const actMs = 200;
const indent = ' '.repeat(11);

/** Resolves with what the person typed. Aborting withdraws the question. */
export type AskPerson = (question: string, signal?: AbortSignal) => Promise<string>;

/** Prints the demo. Without `ask`, nobody is watching, and it does not pause. */
export class Narrator {
  private steps = 0;

  constructor(
    private readonly output: NodeJS.WriteStream,
    readonly ask?: AskPerson,
  ) {}

  say(...lines: string[]): void {
    for (const line of lines) this.write(visible(line));
  }

  async step(title: string): Promise<void> {
    await this.pause(stepMs);
    this.write(`\n${this.paint('bold', `${++this.steps}. ${title}`)}\n`);
  }

  /** What someone does, and any lines beneath it. */
  async act(who: 'you' | 'agent' | 'curfew', line: string, ...more: string[]): Promise<void> {
    await this.pause(actMs);
    this.write(`   ${this.paint(colours[who], who.padEnd(8))}${visible(line)}`);
    this.detail(...more);
  }

  result(kind: 'good' | 'bad', line: string, ...more: string[]): void {
    this.write(indent + this.paint(colours[kind], `→ ${visible(line)}`));
    this.detail(...more.map((each) => `  ${each}`));
  }

  detail(...lines: string[]): void {
    for (const line of lines) this.write(indent + visible(line));
  }

  /** As `ask`, in line with the story. */
  async prompt(question: string, signal?: AbortSignal): Promise<string> {
    return (await this.ask?.(indent + question, signal)) ?? '';
  }

  private async pause(ms: number): Promise<void> {
    if (this.ask) await sleep(ms);
  }

  private paint(style: Parameters<typeof styleText>[0], text: string): string {
    return this.output.isTTY && this.output.hasColors() ? styleText(style, text) : text;
  }

  private write(line: string): void {
    this.output.write(`${line}\n`);
  }
}

/** The demo's scratch folder, the store inside it, and the folder of Curfew's programs. */
export interface DemoFolders {
  folder: string;
  home: string;
  dist: string;
}
