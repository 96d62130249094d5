import type { Closure } from '../../protocol/closure';
import { hasReason } from '../../protocol/errors';
import type { GrantState, GrantView } from '../../protocol/grant';
import type { Params, Result } from '../../protocol/methods';
import type { Requester } from '../../sdk/client';
import { excludedLines, proofPath, verdictWord } from '../../words/labels';
import { plural } from '../../words/text';
import type { Cli } from '../cli';
import { type OfferOptions, offerOwn, transcriptOption, yesOption } from '../deciding';
import { at, facts, table, until } from '../format';
import { approverRequest, asApprover, canUnlock } from '../login';
import { type AgentOptions, forPerson, wholeNumber, withAgentOptions } from '../options';
import type { CommandGroup } from '../program';
import { printRemote } from '../remote-output';
import { termsOf, type TermsOptions, withTermsOptions } from '../terms';

interface ListOptions extends AgentOptions {
  all?: boolean;
  task?: string;
  state?: GrantState;
  limit?: number;
}

export const grantCommands: CommandGroup = (program, cli) => {
  const grants = program
    .subcommand('grant', 'show, list or give grants')
    .examples('curfew grant list --all --state active', 'curfew grant show $GRANT --markdown');

  withAgentOptions(
    grants.subcommand('show <grant>', 'show a grant and its closure; another run’s takes the passphrase'),
  )
    .exclusive('--yaml', 'as a grant file, which `request --file` takes', 'markdown')
    .option('--markdown', 'the closure, for a postmortem')
    .action(async (grant: string, options: AgentOptions & { yaml?: boolean; markdown?: boolean }) => {
      const params = { grant, ...(await forPerson(options)) };
      const showDocument = (value: object, text: string) =>
        cli.json ? cli.show(value, []) : void printRemote(text);
      await asOwnerOrApprover(cli, async (client) => {
        if (options.yaml) {
          const file = await client.request('grant/file', params);
          showDocument(file, file.yaml);
        } else if (options.markdown) {
          const report = await client.request('grant/report', params);
          showDocument(report, report.markdown);
        } else {
          const view = await client.request('grant/show', params);
          cli.show({ ...alwaysPresent, ...view }, grantLines(view));
        }
      });
    });

  withAgentOptions(grants.subcommand('list', 'list this run’s grants, newest first'))
    .option('--all', 'every run’s; takes the passphrase')
    .option('--task <task>', 'only this task’s')
    .choice('--state <state>', 'only these', ['pending', 'active', 'denied', 'ended'])
    .option('--limit <n>', 'at most this many (default: 100)', wholeNumber)
    .action(async (options: ListOptions) => {
      const { all, task, state, limit } = options;
      const client = all ? (await asApprover(cli)).client : await cli.connect();
      const list = await listGrants(client, { task, state, limit, ...(await forPerson(options)) });
      const rows = list.grants.map((view) => [
        view.grant,
        view.task,
        view.state,
        endWords(view),
        view.actor,
        view.purpose,
      ]);
      const empty = all ? 'No grants.' : 'This run has no grants. For every run’s, add --all.';
      cli.show(
        list,
        table(['GRANT', 'TASK', 'STATE', 'END', 'AGENT', 'PURPOSE'], rows, ifWhole(list, empty)),
      );
      noteIfCut(cli, rows.length, list);
    });

  withTermsOptions(grants.subcommand('give', 'draw up a grant for a live run, and approve it'))
    .requiredOption('--run <id>', 'the run, from `curfew runs`')
    .option(...transcriptOption)
    .option(...yesOption)
    .examples('curfew grant give --run $RUN --file INC-482.grant.yaml')
    .action(async (options: TermsOptions & OfferOptions & { run: string }) => {
      const proposal = { ...(await termsOf(options)), run: options.run };
      const session = await asApprover(cli);
      await offerOwn(cli, session, await session.client.request('grant/propose', proposal), options);
    });

  program
    .subcommand('runs', 'list agents’ processes, with their grants and refusals')
    .option('--limit <n>', 'at most this many (default: 100)', wholeNumber)
    .examples('curfew runs --limit 10')
    .action(async ({ limit }: { limit?: number }) => {
      const list = await approverRequest(cli, 'run/list', { limit });
      const rows = list.runs.map(({ run, started_at, ended_at, grants, refusals, actor }) => [
        run,
        at(started_at),
        ended_at && at(ended_at),
        grants.length,
        refusals,
        actor,
      ]);
      const empty = ifWhole(list, 'No agent has run yet.');
      cli.show(list, table(['RUN', 'STARTED', 'ENDED', 'GRANTS', 'REFUSALS', 'AGENT'], rows, empty));
      noteIfCut(cli, rows.length, list);
    });
};

/** The broker limits an answer's size, so a long list comes in pages. */
async function listGrants(client: Requester, { limit = 100, ...filter }: Params<'grant/list'>) {
  const grants: GrantView[] = [];
  for (;;) {
    const next = { limit: limit - grants.length, before: grants.at(-1)?.grant };
    const page = await client.request('grant/list', { ...filter, ...next });
    grants.push(...page.grants);
    // A later page would not count what this one passed over.
    const isLast = !page.not_shown || page.unreadable !== undefined || page.grants.length === 0;
    if (isLast || grants.length >= limit) return { ...page, grants };
  }
}

type LeftOut = Pick<Result<'grant/list'>, 'not_shown' | 'unreadable'>;

const ifWhole = (list: LeftOut, empty: string) => (list.not_shown ? 'None can be shown.' : empty);

function noteIfCut(cli: Cli, shown: number, list: LeftOut): void {
  const { not_shown: notShown = 0, unreadable = 0 } = list;
  const all = shown + notShown;
  if (unreadable > 0)
    cli.note(
      `Part of the ledger cannot be read, so ${unreadable} that have ended were passed over. Check it with: curfew audit verify`,
    );
  if (notShown > unreadable)
    cli.note(`These are the newest ${shown} of ${all}. For all of them, add --limit ${all}.`);
}

/** These members of `grant show --json` are always there. */
const alwaysPresent = {
  grant: null,
  state: null,
  ends_at: null,
  ended_at: null,
  end_source: null,
  closure: null,
};

async function asOwnerOrApprover(cli: Cli, look: (client: Requester) => Promise<void>): Promise<void> {
  try {
    await look(await cli.connect());
  } catch (error) {
    if (!hasReason(error, 'wrong_run') || !canUnlock(cli)) throw error;
    await look((await asApprover(cli)).client);
  }
}

function endWords({ ends_at, ended_at, end_source }: GrantView): string | undefined {
  return ended_at ? `${at(ended_at)}, ${end_source ?? ''}` : ends_at && until(ends_at);
}

function grantLines(view: GrantView): string[] {
  const { calls_used, max_calls, rate_per_min, attempts_after_end, closure } = view;
  const rules = (verdict: ReturnType<typeof verdictWord>) =>
    view.rules
      .filter((rule) => verdictWord(rule) === verdict)
      .flatMap(({ text, exceptions = [] }) => [text, ...exceptions.map(({ words }) => `  ${words}`)]);
  return [
    `${view.grant}  ${view.state}`,
    ...facts({
      Task: view.task,
      Purpose: view.purpose,
      'Done when': view.done_when,
      Agent: `${view.actor}, run ${view.run}`,
      For: view.subject,
      Owner: view.owner,
      Approver: view.approver,
      Note: view.note,
      Allow: rules('allow'),
      Ask: rules('ask'),
      Refused: [...rules('refused'), ...excludedLines(view)],
      Calls: `${calls_used}${max_calls ? ` of ${max_calls}` : ''}${rate_per_min ? `, at most ${rate_per_min}/min` : ''}`,
      Replaces: view.supersedes,
      [view.ended_at ? 'Ended' : 'Ends']: endWords(view),
      Tracker: view.tracking?.words,
      'Item closed': closure?.tracker_closed_at && `${at(closure.tracker_closed_at)}, by the tracker's clock`,
      'Ended by': view.ended_by,
      Reason: view.end_reason,
      'Replaced by': view.superseded_by,
      'Since then': attempts_after_end > 0 && `${plural(attempts_after_end, 'call')} refused`,
      Closure: closure && closureLines(closure),
    }),
  ];
}

function closureLines(closure: Closure): (string | undefined)[] {
  const { verified, calls_succeeded, proofs } = closure;
  return [
    `${verified ? 'Verified' : 'NOT VERIFIED'}. ${plural(calls_succeeded, 'call')} succeeded.`,
    ...proofs.map(
      ({ channel, target = channel, operation = '', reason }) => `${target} ${operation}: ${reason}`,
    ),
    proofPath(closure),
  ];
}
