import { Command, CommanderError, Option } from 'commander';
import { invalid } from '../protocol/errors';
import { version } from '../protocol/version';
import { connect } from '../sdk/connect';
import { Cli } from './cli';
import { each } from './options';
import { withCommandMarked } from './remote-command';

/** Commander's command, with a method for each kind of declaration that Curfew makes often. */
export class CurfewCommand extends Command {
  private endsInCommand = false;

  override createCommand(name?: string): CurfewCommand {
    return new CurfewCommand(name);
  }

  /** Its arguments are a target and a command, which may have options of its own. */
  takesCommand(): this {
    this.endsInCommand = true;
    return this;
  }

  override parseOptions(words: string[]) {
    return super.parseOptions(this.endsInCommand ? withCommandMarked(words, this.options) : words);
  }

  /** Adds a command below this one, and returns it. `usage` may name its arguments, as in `show <grant>`. */
  subcommand(usage: string, description: string): CurfewCommand {
    return this.command(usage).description(description);
  }

  /** A subcommand that an earlier group added, to add more below it. */
  child(name: string): CurfewCommand {
    const found = this.commands.find((command) => command.name() === name);
    if (!(found instanceof CurfewCommand)) throw new Error(`The command ${name} is not registered yet.`);
    return found;
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', examplesText(...lines));
  }

  /** An option whose values are collected in a list. */
  repeatable(flags: string, description: string): this {
    return this.option(flags, `${description}; may be repeated`, each);
  }

  /** An option that takes one of `values`. */
  choice(flags: string, description: string, values: readonly string[]): this {
    return this.addOption(new Option(flags, description).choices(values));
  }

  /** An option that is refused together with any of `others`. */
  exclusive<T>(
    flags: string,
    description: string,
    others: string | string[],
    parse?: (value: string, earlier: T) => T,
  ): this {
    const option = new Option(flags, description).conflicts(others);
    return this.addOption(parse ? option.argParser(parse) : option);
  }
}

export function examplesText(...lines: string[]): string {
  return ['', lines.length > 1 ? 'Examples:' : 'Example:', ...lines.map((line) => `  ${line}`)].join('\n');
}

/** Adds some commands to `program`. Each is given `--json`. */
export type CommandGroup = (program: CurfewCommand, cli: Cli) => void;

/** Runs one command line, and sets the exit code. `sections` has the groups under each heading of the help. */
export async function runProgram(sections: Record<string, CommandGroup[]>, words: string[]): Promise<void> {
  // A command line that does not parse must fail in JSON too.
  const own = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  const cli = new Cli({ json: own.includes('--json') }, connect);
  const program = new CurfewCommand('curfew')
    .description('Lend an AI agent access to production for one task, take it back, and prove both.')
    .version(version)
    .enablePositionalOptions()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: () => undefined })
    .hook('preAction', (_, command) => void (cli.options = command.optsWithGlobals()))
    .addHelpText('after', overview);
  for (const [heading, groups] of Object.entries(sections)) {
    program.commandsGroup(`${heading}:`);
    for (const register of groups) register(program, cli);
  }
  addJsonAndErrors(program);

  await cli.run(() =>
    program.parseAsync(words, { from: 'user' }).catch((error: unknown) => {
      // Commander has printed the help or the version that was asked for.
      if (!(error instanceof CommanderError)) throw error;
    }),
  );
}

const overview = `${examplesText(
  'curfew init',
  'curfew target add ops https://ops.example.internal --auth bearer',
  'curfew watch',
  "curfew request --task INC-482 --purpose 'Find the fault' --for 30m --allow 'ops GET /status'",
)}

CURFEW_HOME names the store (default ~/.curfew).
Exit codes: 0 done, 1 failed, 2 usage, 69 unreachable, 75 pending, 77 refused.`;

function addJsonAndErrors(command: Command, path = command.name()): void {
  command.option('--json', 'print one JSON value, also on failure').exitOverride((error) => {
    if (error.exitCode === 0) throw error;
    const hint = `See \`${path} --help\`.`;
    if (error.code === 'commander.help') throw invalid('Name a command.', hint);
    const message = error.message.replace(/^error: /, '').replaceAll('\n', ' ');
    throw invalid(message.charAt(0).toUpperCase() + message.slice(1), hint);
  });
  for (const option of command.options) refuseSecondValue(command, option, path);
  for (const child of command.commands) addJsonAndErrors(child, `${path} ${child.name()}`);
}

/** Commander would keep the last value and drop the others. An option that collects a list may be repeated. */
function refuseSecondValue(command: Command, option: Option, path: string): void {
  const given = new Set<unknown>();
  command.on(`option:${option.name()}`, (value: unknown) => {
    if (given.add(value).size === 1 || Array.isArray(command.getOptionValue(option.attributeName()))) return;
    throw invalid(
      `--${option.name()} was given more than once, and takes one value.`,
      `Nothing was done. Give it once, or run \`${path}\` once for each value.`,
    );
  });
}
