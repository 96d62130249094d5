import type { PersonProof } from './person-token';
import type { Run } from './run-book';

/** Whose authority a request carries, and which run makes it. */
export interface Caller {
  run: Run;
  subject: string;
  /** Where an agent serves many people: its own subject, and with each call the person's verified token. */
  delegation?: { agent: string; proof?: PersonProof };
}

/** What a record says of the process: for a delegation, the agent's own identity too. */
export function actorOf({ run, delegation }: Caller): string {
  return delegation ? `${delegation.agent} as ${run.actor}` : run.actor;
}
