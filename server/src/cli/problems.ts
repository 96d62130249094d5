import { storeHome } from '../machine/paths';
import type { Problem } from '../protocol/problem';
import { MarkerFolder } from '../sdk/markers';
import { exitCodes } from './exit-codes';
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

/** For when no broker runs to say it. */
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
