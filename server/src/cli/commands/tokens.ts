import { open, rm } from 'node:fs/promises';
import { invalid, messageOf } from '../../protocol/errors';
import type { Result } from '../../protocol/methods';
import type { Requester } from '../../sdk/client';
import type { Cli } from '../cli';
import { table, until } from '../format';
import { approverRequest, asApprover, signOption } from '../login';
import { each } from '../options';
import type { CommandGroup } from '../program';
import { takeAway } from '../removal';

const outOption = [
  '--out <file>',
  'write the secret to this new, private file in place of printing it',
] as const;

export const tokenCommands: CommandGroup = (program, cli) => {
  const tokens = program
    .subcommand('token', 'issue, rotate or revoke tokens for unattended and contained agents')
    .examples(
      'curfew token create nightly --role nightly --for 90d --out nightly.token',
      'curfew token delegate --for 8h --out agent.token',
    );

  tokens.subcommand('list', 'list the tokens by id').action(async () => {
    const { tokens } = await approverRequest(cli, 'identity/list', {});
    const rows = tokens.map((one) => [
      one.token,
      one.subject,
      one.owner,
      until(one.expires_at),
      one.shared ? 'YES' : 'no',
    ]);
    cli.show(
      { tokens },
      table(['TOKEN', 'SUBJECT', 'OWNER', 'EXPIRES', 'SHARED'], rows, 'There are no tokens.'),
    );
  });

  tokens
    .subcommand('create <name>', 'make the identity system:NAME and its token, which is shown once')
    .requiredOption('--role <name>', 'may be repeated', each)
    .requiredOption('--for <duration>', 'how long it is valid, such as 90d')
    .option('--owner <name>', 'who answers for it (default: you)')
    .option(...outOption)
    .action((name: string, options: { role: string[]; for: string; owner?: string; out?: string }) => {
      const { role: roles, for: duration, owner, out } = options;
      return issue(cli, out, (client) => client.request('token/create', { name, roles, duration, owner }));
    });

  tokens
    .subcommand('delegate', 'make a token with which a contained agent acts for you')
    .requiredOption('--for <duration>', 'how long it is valid, a day at most')
    .option(...outOption)
    .action(({ for: duration, out }: { for: string; out?: string }) =>
      issue(cli, out, (client) => client.request('token/delegate', { duration })),
    );

  tokens
    .subcommand('rotate', 'replace a system token')
    .argument('<token>', 'its name, or its id from `curfew token list`')
    .option('--for <duration>', 'how long the new one is valid (default: what the old one had left)')
    .option(...outOption)
    .action((token: string, { for: duration, out }: { for?: string; out?: string }) =>
      issue(cli, out, (client) => client.request('token/rotate', { token, duration })),
    );

  tokens
    .subcommand('revoke', 'revoke a token, and end the runs that use it; needs no passphrase')
    .argument('<token>', 'its name or id; a person’s name for all that they delegated')
    .option(...signOption)
    .action(async (token: string) => {
      const revoked = await takeAway(cli, [{ kind: 'token', token }], (client) =>
        client.request('token/revoke', { token }),
      );
      cli.show(revoked, `Revoked ${token}.`);
    });
};

/** The file is made first, because the broker gives a secret only once. */
async function issue(
  cli: Cli,
  out: string | undefined,
  make: (client: Requester) => Promise<Result<'token/create'>>,
) {
  const { client } = await asApprover(cli);
  const about = ({ token, subject, expires_at }: Omit<Result<'token/create'>, 'secret'>) =>
    `${token} acts for ${subject} until ${until(expires_at)}.`;
  if (out === undefined) {
    const issued = await make(client);
    cli.show(issued, issued.secret);
    if (!cli.json) cli.note(`${about(issued)} Its secret is not shown again.`);
    return;
  }
  const file = await open(out, 'wx', 0o600).catch((error: unknown) => {
    throw invalid(`Cannot make ${out}: ${messageOf(error)}`, 'Name a new file. No token was issued.');
  });
  try {
    const { secret, ...token } = await make(client);
    await file.writeFile(`${secret}\n`).catch(async (error: unknown) => {
      // Nobody has the secret, and the token would keep its name from being used again.
      await client.request('token/revoke', { token: token.token });
      const hint = `The new token was revoked. Name a file that can be written, and issue another.`;
      throw invalid(`Cannot write ${out}: ${messageOf(error)}`, hint);
    });
    cli.show({ ...token, file: out }, `${about(token)} Its secret is in ${out}`);
  } catch (error) {
    await rm(out);
    throw error;
  } finally {
    await file.close();
  }
}
