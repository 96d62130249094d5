/** The options that say what a grant is for. */
import type { GrantRequest } from '../protocol/grant';
import { readTextIfNamed } from './input';
import { each, wholeNumber } from './options';
import type { CurfewCommand } from './program';

export interface TermsOptions extends Pick<
  GrantRequest,
  'task' | 'purpose' | 'allow' | 'ask' | 'verify' | 'owner' | 'supersedes' | 'rate' | 'file'
> {
  for?: string;
  until?: string;
  doneWhen?: string;
  maxCalls?: number;
}

export function withTermsOptions(command: CurfewCommand): CurfewCommand {
  return command
    .option('--task <task>', 'the work item, such as INC-482')
    .option('--purpose <text>', 'why access is needed')
    .option('--for <duration>', 'how long, such as 30m or 1h30m')
    .option('--until <time>', 'when it ends, such as 2031-04-18T16:30:00Z')
    .repeatable('--allow <rule>', '"TARGET ACTION" that runs with no prompt')
    .repeatable('--ask <rule>', '"TARGET ACTION" that needs approval each time')
    .option('--verify <action>', '"TARGET ACTION" that is tried after the end, as proof', each)
    .option('--done-when <text>', 'what counts as done')
    .option('--owner <name>', 'who answers for the grant (default: the approver)')
    .option('--supersedes <grant>', 'the grant that this one replaces')
    .option('--max-calls <n>', 'the most calls in all', wholeNumber)
    .option('--rate <n/min>', 'the most calls in a minute')
    .option('--file <file>', 'a grant file, which the other options override');
}

export async function termsOf(options: TermsOptions): Promise<GrantRequest> {
  const { task, purpose, allow, ask, verify, owner, supersedes, rate } = options;
  return {
    ...{ task, purpose, allow, ask, verify, owner, supersedes, rate },
    duration: options.for,
    ends_at: options.until,
    done_when: options.doneWhen,
    max_calls: options.maxCalls,
    file: await readTextIfNamed(options.file),
  };
}
