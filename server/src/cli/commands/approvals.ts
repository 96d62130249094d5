import { briefLines, cardLines } from '../card';
import {
  decisionLine,
  narrowingOf,
  type NarrowingOptions,
  offer,
  type OfferOptions,
  offerOwn,
  transcriptOption,
  yesOption,
} from '../deciding';
import { asApprover } from '../login';
import type { CommandGroup } from '../program';
import { watch } from '../watch';

type RenewOptions = OfferOptions & { for?: string; purpose?: string; run?: string };

export const approvalCommands: CommandGroup = (program, cli) => {
  program
    .subcommand('watch', 'ask for the passphrase once, then show and decide requests as they come')
    .examples('curfew watch')
    .action(() => watch(cli));

  program
    .subcommand('pending', 'list the requests that wait for a person, or show one in full')
    .argument('[id]', 'a grant or a call')
    .examples('curfew pending', 'curfew pending $ID')
    .action(async (id: string | undefined) => {
      const { client } = await asApprover(cli);
      if (id !== undefined) {
        const request = await client.request('request/show', { id });
        cli.show(request, cardLines(request));
        return;
      }
      const { requests } = await client.request('request/list', {});
      cli.show({ requests }, requests.length > 0 ? requests.flatMap(briefLines) : 'No request is waiting.');
    });

  program
    .subcommand('approve', 'show a request, and approve it whole or narrowed')
    .argument('<id>', 'a grant or a call')
    .option(...yesOption)
    .option('--for <duration>', 'give less time than was asked for')
    .repeatable('--drop <n>', 'leave out the rule with this number')
    .repeatable('--ask <n>', 'make the rule with this number prompt for each call')
    .option('--add-rules', 'for a call outside the grant: also add the rules that its card shows')
    .option(...transcriptOption)
    .examples('curfew approve $ID', 'curfew approve $ID --for 10m --drop 3 --ask 2')
    .action(async (id: string, options: NarrowingOptions & OfferOptions) => {
      const session = await asApprover(cli);
      const request = await session.client.request('request/show', { id });
      const narrowing = narrowingOf(request, options);
      const shown = narrowing ? await session.client.request('request/show', { id, narrowing }) : request;
      await offer(cli, session, shown, { ...options, narrowing });
    });

  program
    .subcommand('deny', 'turn a request down')
    .argument('<id>', 'a grant or a call')
    .option('--note <text>', 'what the agent is told')
    .examples("curfew deny $ID --note 'Use staging'")
    .action(async (id: string, { note }: { note?: string }) => {
      const { client, approver } = await asApprover(cli);
      const decided = await approver.deny(await client.request('request/show', { id }), note);
      cli.show({ ...decided, approved: false }, decisionLine(decided, false));
    });

  program
    .subcommand('renew <grant>', 'give more time, as a new grant with the same scope')
    .option('--for <duration>', 'how long (default: as before)')
    .option('--purpose <text>', 'a revised purpose')
    .option('--run <id>', 'give it to another live run')
    .option(...transcriptOption)
    .option(...yesOption)
    .examples("curfew renew $GRANT --for 20m --purpose 'Confirm the fix'")
    .action(async (grant: string, { for: duration, purpose, run, ...options }: RenewOptions) => {
      const session = await asApprover(cli);
      const request = await session.client.request('grant/renew', { grant, duration, purpose, run });
      await offerOwn(cli, session, request, options);
    });
};
