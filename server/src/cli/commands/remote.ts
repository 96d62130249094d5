/** How agents elsewhere reach the broker, and which issuer names the people that they serve. */
import { invalid } from '../../protocol/errors';
import type { Issuer } from '../../protocol/subject';
import { facts } from '../format';
import { readTextIfNamed } from '../input';
import { approverRequest } from '../login';
import { each, wholeNumber } from '../options';
import type { CommandGroup } from '../program';
import { takeAwayAsApprover } from '../removal';

export const remoteCommands: CommandGroup = (program, cli) => {
  const showIssuer = (issuer: Issuer | undefined) =>
    cli.show(
      { issuer: issuer ?? null },
      issuer
        ? [
            issuer.issuer,
            ...facts({ Audience: issuer.audience, Claim: issuer.claim, Roles: issuer.roles.join(', ') }),
          ]
        : 'No issuer is set.',
    );
  const issuers = program
    .subcommand('issuer', 'trust an OIDC issuer, for one agent that serves many people')
    .examples('curfew issuer set https://id.example.com --audience curfew --claim email --role reader');
  issuers
    .subcommand('show', 'show the issuer')
    .action(async () => showIssuer((await approverRequest(cli, 'identity/list', {})).issuer));
  issuers
    .subcommand('set <url>', 'set or replace the issuer')
    .requiredOption('--audience <audience>', 'whom its tokens must be for')
    .requiredOption('--role <name>', 'a role for its people; may be repeated', each)
    .option('--claim <name>', 'the claim that names the person (default: sub)')
    .option('--ca-file <file>', 'PEM certificates to trust when fetching its keys')
    .action(
      async (
        issuer: string,
        options: { audience: string; role: string[]; claim?: string; caFile?: string },
      ) => {
        const { audience, role: roles, claim } = options;
        const ca = await readTextIfNamed(options.caFile);
        showIssuer(await approverRequest(cli, 'issuer/set', { issuer, audience, roles, claim, ca }));
      },
    );
  issuers.subcommand('remove', 'stop trusting it').action(async () => {
    await approverRequest(cli, 'issuer/remove', {});
    showIssuer(undefined);
  });

  const showListener = (url: string | undefined) =>
    cli.show(
      { url: url ?? null },
      url ? `Agents with a token reach the broker at ${url}` : 'WebSocket is off.',
    );
  const ws = program
    .subcommand('ws', 'let agents in a container or another account reach the broker over WebSocket')
    .examples(
      'curfew ws on --port 7482',
      'CURFEW_URL=ws://127.0.0.1:7482 CURFEW_TOKEN_FILE=agent.token curfew target list',
    );
  ws.subcommand('on', 'listen, across restarts too')
    .option('--host <address>', 'beyond loopback it needs TLS (default: 127.0.0.1)')
    .option('--port <n>', 'the port (default: a free one)', wholeNumber)
    .option('--tls-cert <file>', 'a PEM certificate chain')
    .option('--tls-key <file>', 'its private key, which goes into the vault')
    .action(async (options: { host?: string; port?: number; tlsCert?: string; tlsKey?: string }) => {
      const [cert, key] = [await readTextIfNamed(options.tlsCert), await readTextIfNamed(options.tlsKey)];
      const tls = cert !== undefined && key !== undefined ? { cert, key } : undefined;
      if (!tls && (cert ?? key) !== undefined)
        throw invalid('TLS needs a certificate and its key.', 'Give --tls-cert and --tls-key.');
      showListener(
        (await approverRequest(cli, 'ws/on', { host: options.host, port: options.port, tls })).url,
      );
    });
  ws.subcommand('off', 'stop listening').action(async () => {
    await takeAwayAsApprover(cli, { kind: 'ws' }, (client) => client.request('ws/off', {}));
    showListener(undefined);
  });
  ws.subcommand('status', 'show the address, if it listens').action(async () =>
    showListener((await approverRequest(cli, 'identity/list', {})).ws_url),
  );
};
