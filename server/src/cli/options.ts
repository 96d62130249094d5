/** Options that several commands share. `curfew http` loads this, so it imports only commander's types. */
import { invalid } from '../protocol/errors';
import { readTextIfNamed } from './input';
import type { CurfewCommand } from './program';

/** Parses an option that may be given many times. */
export function each(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw invalid(
    `${JSON.stringify(text.slice(0, 40))} is not a whole number.`,
    'Give digits only, such as 50.',
  );
}

/** Lets a command reach a broker elsewhere, or act as a token's subject. `Cli.connect` reads these. */
export function withBrokerOptions(command: CurfewCommand): CurfewCommand {
  return command
    .optionsGroup('Reaching the broker:')
    .option('--url <url>', 'a broker’s ws: or wss: address (default: CURFEW_URL)')
    .option('--token-file <file>', 'act as this token’s subject (default: CURFEW_TOKEN_FILE)')
    .optionsGroup('Options:');
}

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
