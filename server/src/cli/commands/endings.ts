/** Taking access away, which needs no passphrase, and lifting a stop, which does. */
import { CurfewError, invalid, isCurfewError } from '../../protocol/errors';
import type { Ending } from '../../protocol/grant';
import type { Requester } from '../../sdk/client';
import { type Cli, exitCodes } from '../cli';
import { at } from '../format';
import { asApprover, signOption } from '../login';
import { type AgentOptions, forPerson, withAgentOptions } from '../options';
import { whyUnrecorded } from '../problems';
import type { CommandGroup } from '../program';
import { takeAway } from '../removal';

interface EndOptions extends AgentOptions {
  reason?: string;
  run?: string[];
}

const reasonOption = ['--reason <text>', 'why, for the record'] as const;

export const finishCommand: CommandGroup = (program, cli) => {
  withAgentOptions(
    program.subcommand('finish <grant>', 'end one of this run’s own grants, because the work is done'),
  )
    .option(...reasonOption)
    .examples("curfew finish $GRANT --reason 'The worker is healthy'")
    .action(async (grant: string, options: EndOptions) => {
      const finish = { grant, reason: options.reason, ...(await forPerson(options)) };
      await showEnding(cli, await (await cli.connect()).request('grant/finish', finish));
    });
};

export const endingCommands: CommandGroup = (program, cli) => {
  withAgentOptions(program.subcommand('revoke [grant]', 'end a grant now, or every grant of a run'))
    .repeatable('--run <id>', 'end this run’s grants')
    .option(...reasonOption)
    .option(...signOption)
    .examples('curfew revoke $GRANT', "curfew revoke --run $RUN --reason 'It is looping'")
    .action(async (grant: string | undefined, options: EndOptions) => {
      const { run, reason } = options;
      if (grant !== undefined && run === undefined) {
        const params = { grant, reason, ...(await forPerson(options)) };
        const revoke = (client: Requester) => client.request('grant/revoke', params);
        await showEnding(cli, await takeAway(cli, [{ kind: 'grant', grant, reason }], revoke));
      } else if (run !== undefined && grant === undefined) {
        const removals = run.map((run) => ({ kind: 'run', run, reason }) as const);
        const endings = await takeAway(cli, removals, (client) =>
          forEachRun(run, (run) => client.request('run/revoke', { run, reason })),
        );
        await showEnding(cli, merged(endings));
      } else throw invalid('Name either a grant or, with --run, a run.', 'To end everything: curfew stop');
    });

  program
    .subcommand('task', 'close a task, or link it to a tracker')
    .examples('curfew task close INC-482')
    .subcommand('close <task>', 'end every run’s grants and pending requests on a task')
    .option(...reasonOption)
    .option(...signOption)
    .action(async (task: string, { reason }: EndOptions) => {
      const ending = await takeAway(cli, [{ kind: 'task', task, reason }], (client) =>
        client.request('task/close', { task, reason }),
      );
      await showEnding(cli, ending, `Closed ${task}.`);
    });

  program
    .subcommand('stop', 'emergency stop: end all access, and refuse requests until an approver resumes')
    .requiredOption(...reasonOption)
    .repeatable('--run <id>', 'stop only this run')
    .option(...signOption)
    .examples("curfew stop --reason 'The agent is deleting pods'")
    .action(async ({ reason, run }: { reason: string; run?: string[] }) => {
      const runs = run ?? [undefined];
      const removals = runs.map((run) => ({ kind: 'stop', run, reason }) as const);
      const endings = await takeAway(cli, removals, (client) =>
        forEachRun(runs, (run) => client.request('stop/engage', { reason, run })),
      );
      const stopped = run?.join(', ') ?? 'everything';
      await showEnding(cli, merged(endings), `Stopped ${stopped}, until an approver runs \`curfew resume\`.`);
    });

  program
    .subcommand('resume', 'lift every emergency stop; no grant comes back')
    .repeatable('--run <id>', 'lift only this run’s stop')
    .examples('curfew resume')
    .action(async ({ run }: EndOptions) => {
      const { client } = await asApprover(cli);
      await forEachRun(run ?? [undefined], (run) => client.request('stop/resume', { run }));
      const { stops } = await client.request('broker/status', {});
      cli.show({}, [
        run ? `Resumed ${run.join(', ')}.` : 'Resumed. Agents may ask for access again.',
        ...stops.map((stop) => `Still stopped: ${stop.run ?? 'everything'} (${stop.reason})`),
      ]);
    });
};

/** Acts on every run, even if one of them fails. */
async function forEachRun<Run extends string | undefined, T>(
  runs: Run[],
  act: (run: Run) => Promise<T>,
): Promise<T[]> {
  const distinct = [...new Set(runs)];
  const results = await Promise.allSettled(distinct.map(act));
  const done = distinct.filter((_, index) => results[index]?.status === 'fulfilled');
  return results.map((result, index) => {
    if (result.status === 'fulfilled') return result.value;
    const error: unknown = result.reason;
    if (done.length === 0 || !isCurfewError(error)) throw error;
    const message = `Done for ${done.join(', ')}, but not for ${distinct[index] ?? ''}: ${error.message}`;
    throw new CurfewError(error.reason, message, error.hint);
  });
}

function merged(endings: Ending[]): Ending {
  return {
    grants: endings.flatMap(({ grants }) => grants),
    durable: endings.every(({ durable }) => durable),
  };
}

async function showEnding(cli: Cli, ending: Ending, headline?: string): Promise<void> {
  if (!ending.durable) process.exitCode = exitCodes.failed;
  const ended = ending.grants.map(({ grant }) => grant);
  cli.show(ending, [
    headline,
    ...ending.grants.map(
      ({ grant, task, state, ended_at, end_source = state }) =>
        `${grant}${task && ` (${task})`} ${ended_at ? `ended at ${at(ended_at)}: ${end_source}` : `is ${state}`}`,
    ),
    ...ending.grants.map(
      ({ grant, superseded_by: next }) =>
        next && !ended.includes(next) && `${next} replaced ${grant}, and this did not end it.`,
    ),
    ending.grants.length === 0 && 'No grant was live.',
    ...(ending.durable ? [] : await whyUnrecorded(cli)),
  ]);
}
