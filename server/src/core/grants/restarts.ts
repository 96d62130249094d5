/** Which grants an agent may ask for again after it has restarted. A person or a role still has to approve. */
import type { Caller } from '../identity/caller';
import type { Run } from '../identity/runs';
import type { Context } from '../state';
import type { Grant } from './grant';
import { findRuns } from './lookup';

/** Those of `grants` that the same agent had for the same subject, and that ended only because its process went. */
export async function leftByRestart(context: Context, caller: Caller, grants: Grant[]): Promise<Grant[]> {
  const left = grants.filter(
    ({ approval, end, terms }) =>
      approval &&
      terms.subject === caller.subject &&
      (end?.source === 'run_exited' || end?.source === 'rebooted'),
  );
  const runs = await findRuns(context, left);
  return left.filter((grant) => runs.some((run) => run.run === grant.run && isSameAgent(run, caller.run)));
}

/** The same token, or else the same program as the OS attests it. A claimed name can only tell two apart. */
function isSameAgent(one: Run, other: Run): boolean {
  if (one.token !== other.token || one.claimed_name !== other.claimed_name) return false;
  const program = ['executable', 'script', 'user', 'editor_host'] as const;
  const isKnown = one.token !== undefined || (one.process.attested && one.process.executable !== undefined);
  return isKnown && program.every((fact) => one.process[fact] === other.process[fact]);
}
