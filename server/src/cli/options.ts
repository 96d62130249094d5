/** What commands share in declaring their options. */
import type { Command } from 'commander';
import { parseDuration } from '../words/time';
import { invalid } from '../protocol/errors';

/** For `addHelpText('after', …)`. */
export function examples(...lines: string[]): string {
  return ['', lines.length > 1 ? 'Examples:' : 'Example:', ...lines.map((line) => `  ${line}`)].join('\n');
}

/** Parses an option that may be given many times. */
export function each(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export const milliseconds = (duration: string): number => parseDuration(duration);

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw invalid(
    `${JSON.stringify(text.slice(0, 40))} is not a whole number.`,
    'Give digits only, such as 50.',
  );
}

/** Lets a command reach a broker elsewhere, or act as a token's subject. `Cli.connect` reads these. */
export function withBrokerOptions(command: Command): Command {
  return command
    .optionsGroup('Reaching the broker:')
    .option('--url <url>', 'a broker’s ws: or wss: address (default: CURFEW_URL)')
    .option('--token-file <file>', 'act as this token’s subject (default: CURFEW_TOKEN_FILE)')
    .optionsGroup('Options:');
}

/** A command that an earlier group made, to add subcommands to. */
export function groupNamed(program: Command, name: string): Command {
  const group = program.commands.find((command) => command.name() === name);
  if (!group) throw new Error(`The command ${name} is not registered yet.`);
  return group;
}
