import { examples, withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';

export const mcpCommand: CommandGroup = (program, cli) => {
  program.commandsGroup('For an agent:');
  withBrokerOptions(program.command('mcp'))
    .description('serve the MCP tools on stdin and stdout; `curfew connect` adds this to an agent')
    .addHelpText(
      'after',
      examples('curfew mcp', 'curfew mcp --url wss://broker:7300 --token-file /run/token'),
    )
    .action(async () => {
      const { url, tokenFile } = cli.options;
      const { serveMcp } = await import('../../fronts/mcp/mcp.main');
      await serveMcp({ url, tokenFile });
    });
};
