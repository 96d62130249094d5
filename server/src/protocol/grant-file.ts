import type { GrantRequest } from './grant';

/** Every key of a `*.grant.yaml` file, with what the editor says of it. */
export const grantFileKeys = {
  version: 'The version of this format: 1.',
  task: 'The work item, such as INC-482. Closing it ends the grant.',
  ends_on_task_close: 'The task whose closing ends the grant. It says the same as task.',
  purpose: 'Why access is needed. The approver reads this.',
  owner: 'Who answers for the grant. By default, the approver.',
  done_when: 'What counts as done.',
  duration: 'How long the grant lasts once it is approved, such as 30m or 1h30m.',
  ends_at: 'When the grant ends, with a zone, such as 2031-04-18T16:30:00Z.',
  allow: 'Rules whose calls run with no prompt: TARGET [options] ACTION.',
  ask: 'Rules whose calls each need approval: TARGET [options] ACTION.',
  targets: 'The addresses or names of the targets that allowed_actions apply to.',
  allowed_actions: 'Routes for the HTTP targets, within each listed path, and commands for the SSH ones.',
  verification_action: 'A call that is tried after the end, to prove that access has ended.',
  closure_required: 'Every grant gets a closure, so this can only be true.',
  max_calls: 'The most calls that the grant may make.',
  rate: 'The most calls in a minute, such as 30/min.',
  grant_id: 'The grant that this file was written from. A new request gets a new id.',
  agent_run_id: 'The run that held that grant. A new request is for the run that makes it.',
  created_at: 'When that grant was made.',
} as const;
export type GrantFileKey = keyof typeof grantFileKeys;

/** What a grant file asks for. A request may supply what it leaves out. */
export type GrantFile = Omit<GrantRequest, 'file' | 'supersedes'> &
  Record<'allow' | 'ask' | 'verify', string[]>;

/** The editor's command behind "Grant this…". Its one argument is the document's URI. */
export const grantFileCommand = 'curfew.grantFile';

/** The message that refuses a request with no task. "Grant this…" then asks for one. */
export const noTask = 'The request names no task.';
