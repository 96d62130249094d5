/** How commands report what is wrong with the broker. */
import { storeHome } from '../machine/paths';
import type { Problem } from '../protocol/problem';
import { MarkerFolder } from '../sdk/markers';
import { answerInTime } from '../sdk/removal';
import { type Cli, exitCodes } from './cli';
import { at } from './format';

export function describeProblem({ message, since }: Problem): string {
  return since === undefined ? message : `${message} (since ${at(since)})`;
}

export function problemLines(problems: Problem[] = []): string[] {
  return problems.flatMap((problem) => [`Problem: ${describeProblem(problem)}`, `  ${problem.hint}`]);
}

/** Makes the command exit with 1 if there is any, for whatever monitors it. */
export function failOnProblems(problems: Problem[] = []): void {
  if (problems.length > 0) process.exitCode = exitCodes.failed;
}

/** The problem that a broker would report about waiting markers, for when none is running. */
export function waitingMarkers(): Problem[] {
  if (new MarkerFolder(storeHome()).list().length === 0) return [];
  return [
    {
      code: 'removal_unrecorded',
      message: 'Access was taken away, and the ledger has not recorded that yet. It waits in a marker.',
      hint: 'The next broker obeys and records it before any call. Leave the store’s markers folder as it is.',
    },
  ];
}

/** Why an end is not in the ledger. The cause matters: an end in a copy of the store leaves the original as it was. */
export async function whyUnrecorded(cli: Cli): Promise<string[]> {
  const caveat = 'This is in force, but is not in the ledger yet.';
  const asking = cli.connect({ start: false }).then((client) => client.request('broker/status', {}));
  const status = await answerInTime(asking).catch(() => undefined);
  return status?.problems?.length
    ? [caveat, ...problemLines(status.problems)]
    : [`${caveat} \`curfew broker status\` says why, and whether it outlasts a restart.`];
}
