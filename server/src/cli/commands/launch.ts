/** Commands that start an agent, or the MCP server that it talks to. */
import spawn from 'cross-spawn';
import { once } from 'node:events';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { invalid, messageOf } from '../../protocol/errors';
import { ambientCredentials } from '../ambient';
import { withoutDaemon } from '../no-daemon';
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
    .repeatable('--keep <name>', 'leave this variable in')
    .examples('curfew run -- claude', 'curfew run --keep NPM_TOKEN -- ./nightly.sh')
    .action(async (command: string, args: string[], { keep = [] }: { keep?: string[] }) => {
      const removed = ambientCredentials(process.env).filter((name) => !keep.includes(name));
      const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !removed.includes(name)));
      // The launcher sets this for Curfew. It would turn an editor that is started here into plain Node.
      delete env.ELECTRON_RUN_AS_NODE;
      cli.note(
        `curfew: removed ${removed.join(', ') || 'nothing'} from the environment. \`curfew doctor\` lists what files still hold.`,
      );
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
