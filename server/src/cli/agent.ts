/** What an agent's commands share. */
import { readTextIfNamed } from './input';
import { withBrokerOptions } from './options';
import type { CurfewCommand } from './program';

export interface AgentOptions {
  personTokenFile?: string;
}

export function withAgentOptions(command: CurfewCommand): CurfewCommand {
  return withBrokerOptions(command)
    .optionsGroup('Reaching the broker:')
    .option('--person-token-file <file>', 'act for the person whose OIDC token this is')
    .optionsGroup('Options:');
}

export async function forPerson({ personTokenFile }: AgentOptions): Promise<{ person_token?: string }> {
  return { person_token: (await readTextIfNamed(personTokenFile))?.trim() };
}
