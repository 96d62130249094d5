/** Commands that help with setting up. Each loads its work only when it runs. */
import { withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';
import { ask } from '../prompt';

export const setUpCommands: CommandGroup = (program, cli) => {
  withBrokerOptions(
    program.subcommand('connect', 'give an agent Curfew’s tools; with no name, list the agents'),
  )
    .argument('[agent...]', 'claude, codex, gemini or cursor')
    .option('--print', 'print the command with which any MCP client starts the server')
    .option(
      '--leave-permissions',
      'do not allow Curfew’s tools in the agent, which then asks before each call',
    )
    .examples('curfew connect claude codex', 'curfew connect --print')
    .action(
      async (names: string[], { print, leavePermissions }: { print?: true; leavePermissions?: true }) => {
        const { connectAgents, listAgents } = await import('../connect/connect.main');
        if (names.length > 0 || print) await connectAgents(cli, names, leavePermissions);
        else listAgents(cli);
      },
    );

  withBrokerOptions(
    program.subcommand(
      'doctor',
      'check each part, and name the credentials that an agent could reach directly',
    ),
  )
    .examples('curfew doctor', 'curfew run -- curfew doctor')
    .action(async () => {
      const { doctor } = await import('../doctor/doctor.main');
      await doctor(cli);
    });

  program
    .subcommand('demo', 'watch an agent borrow access and lose it, in a throw-away store')
    .option('--terminal', 'ask here, even where `code` is on PATH')
    .exclusive('--auto', 'play the person’s part too, as with no terminal', 'terminal')
    .examples('curfew demo', 'curfew demo --auto')
    .action(async ({ terminal, auto }: { terminal?: true; auto?: true }) => {
      const output = cli.json ? process.stderr : process.stdout;
      const watched = !auto && process.stdin.isTTY && output.isTTY;
      const askHere = (question: string, signal?: AbortSignal) =>
        ask(question, { otherwise: 'Use --auto.', signal });
      const { runDemo } = await import('../../demo/demo.main');
      const options = {
        dist: cli.dist,
        output,
        ask: watched ? askHere : undefined,
        editor: watched && !terminal,
      };
      cli.show(await runDemo(options), []);
    });
};
