/** Commands that start an agent, or the MCP server that it talks to. */
import spawn from 'cross-spawn';
import { once } from 'node:events';
import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { programNamed, wrappers } from '../../machine/processes';
import { invalid, messageOf } from '../../protocol/errors';
import { quoteWord } from '../../words/text';
import { ambientCredentials } from '../ambient';
import { providerKeys } from '../connect/provider-keys';
import { withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';

export const mcpCommand: CommandGroup = (program, cli) => {
  withBrokerOptions(
    program.subcommand(
      'mcp',
      'serve the MCP tools on stdin and stdout; `curfew connect` adds this to an agent',
    ),
  )
    .examples('curfew mcp', 'curfew mcp --url wss://broker:7300 --token-file /run/token')
    .action(async () => {
      const { url, tokenFile } = cli.options;
      const { serveMcp } = await import('../../fronts/mcp/mcp.main');
      await serveMcp({ url, tokenFile });
    });
};

export const runCommand: CommandGroup = (program, cli) => {
  program
    .command('run')
    .description('start an agent as a run of its own, without the credentials in your environment')
    .argument('<command>')
    .argument('[arguments...]')
    .usage('[options] -- <command> [arguments...]')
    .passThroughOptions()
    .repeatable('--keep <name>', 'leave this variable in, such as a custom model provider’s key')
    .examples('curfew run -- claude', 'curfew run --keep NPM_TOKEN -- ./nightly.sh')
    .action(async (command: string, args: string[], { keep = [] }: { keep?: string[] }) => {
      const removed = ambientCredentials(process.env).filter((name) => !keep.includes(name));
      const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !removed.includes(name)));
      // The launcher sets this for Curfew. It would turn an editor that is started here into plain Node.
      delete env.ELECTRON_RUN_AS_NODE;
      cli.note(
        `curfew: removed ${removed.join(', ') || 'nothing'} from the environment. \`curfew doctor\` lists what files still hold.`,
      );
      if (removed.length > 0) cli.note(howToKeep(removed, keep, [command, ...args]));
      const { words, note } = await withoutDaemon([command, ...args], env);
      if (note) cli.note(note);

      // Listening comes first, or an early signal would leave the command running alone.
      for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
      // A terminal sends these to the command as well, and twice means "quit" to many agents.
      const onTerminal = [0, 1, 2].some(isatty);
      for (const signal of ['SIGINT', 'SIGQUIT'] as const)
        process.on(signal, () => onTerminal || child.kill(signal));

      // With --json, standard output is kept for the one value.
      const child = spawn(command, words.slice(1), { env, stdio: [0, cli.json ? 2 : 1, 2] });
      await once(child, 'exit').catch((error: unknown) => {
        throw invalid(`Cannot start ${command}: ${messageOf(error)}`, 'Name a program on your PATH.');
      });
      const exit_code = child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
      process.exitCode = exit_code;
      cli.show({ removed, exit_code }, []);
    });
};

/** A provider's key is not kept unasked: it may open production too, and an agent can edit the settings that name it. */
function howToKeep(removed: string[], kept: string[], words: string[]): string {
  const needed = providerKeys(removed, isCodex(words.find((word) => !comesBefore(word)) ?? ''));
  if (needed.length === 0)
    return 'curfew: if the agent needs one, such as its model provider’s key, use: curfew run --keep NAME -- …';
  const flags = [...kept, ...needed].map((name) => `--keep ${quoteWord(name)}`).join(' ');
  return `curfew: the agent’s model provider needs ${needed.join(', ')}. Start it with: curfew run ${flags} -- …`;
}

/**
 * Interactive Codex runs its tools in a background server that all of a user's conversations share. That
 * server keeps the environment of whoever started it, so `curfew run` can hide nothing from it.
 */
const noDaemon = '--no-daemon';

/** Also `codex.js`, and a package such as `@openai/codex@latest`. */
const isCodex = (word: string) => /^codex(\.js|@.+)?$/.test(programNamed(word));

/** A word that can come before the program itself: a launcher, an option, a number or a variable. */
function comesBefore(word: string): boolean {
  const name = programNamed(word);
  return (
    wrappers.has(name) || /^(node|npm|pnpm|yarn|bun|exec|x|dlx)$/.test(name) || /^(-|\d|\w+=)/.test(word)
  );
}

/** The command line, with `--no-daemon` added if it starts Codex, and what to tell the person. */
async function withoutDaemon(
  words: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ words: string[]; note?: string }> {
  const program = words.findIndex((word) => !comesBefore(word));
  if (!isCodex(words[program] ?? '')) {
    const line = words.join(' ');
    if (!/(^|[\s;&|(/])codex([\s;]|$)/.test(line) || line.includes(noDaemon)) return { words };
    const note = `curfew: if this starts Codex, give it ${noDaemon}. Otherwise its tools run in a shared server, which may still have your credentials.`;
    return { words, note };
  }
  const [start, rest] = [words.slice(0, program + 1), words.slice(program + 1)];
  const options = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
  if (options.includes(noDaemon) || (await predatesDaemon(start, env))) return { words };
  return {
    words: [...start, noDaemon, ...rest],
    note: `curfew: added ${noDaemon}, so that Codex runs its tools itself and not in its shared server.`,
  };
}

/** An older Codex has no server, and refuses the flag. One whose help cannot be read is given the flag. */
async function predatesDaemon([command = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<boolean> {
  const child = spawn(command, [...args, '--help'], {
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: 10_000,
  });
  child.on('error', () => undefined);
  const help = await text(child.stdout);
  return help.includes('Usage: codex') && !help.includes(noDaemon);
}
