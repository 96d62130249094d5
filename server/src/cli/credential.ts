/** Turns `--auth` and its options into a credential. */
import { surroundings } from '../machine/paths';
import type { SecretSource } from '../protocol/credential';
import { hasReason, invalid } from '../protocol/errors';
import type { Cli } from './cli';
import { readTextIfNamed } from './input';
import { each } from './options';
import type { CurfewCommand } from './program';
import { ask, hasTerminal } from './prompt';
import { readSecrets, type SecretOptions } from './secrets';
import type { Auth, CredentialSpec } from '../protocol/channel';

export interface CredentialOptions extends SecretOptions {
  auth?: string[];
  subject?: string;
  certFile?: string;
  keyPassphraseFile?: string;
  tokenUrl?: string;
  clientId?: string;
  scope?: string;
  audience?: string;
  principal?: string[];
  forceCommand?: string;
}

type AuthKind = Auth['kind'];

/** How each kind is written after `--auth`. */
const spellings: Record<AuthKind, string> = {
  none: 'none',
  bearer: 'bearer',
  basic: 'basic',
  header: 'header:NAME',
  query: 'query:NAME',
  oauth2: 'oauth2',
  'token-exchange': 'token-exchange',
  'aws-sigv4': 'aws-sigv4:REGION:SERVICE',
  'client-cert': 'client-cert',
  'ssh-config': 'ssh-config',
  'ssh-key': 'ssh-key',
  'ssh-password': 'ssh-password',
  'ssh-agent': 'ssh-agent',
  'ssh-ca': 'ssh-ca',
};
const allKinds = Object.values(spellings).join(', ');

const oauth: AuthKind[] = ['oauth2', 'token-exchange'];
const privateKeys: AuthKind[] = ['client-cert', 'ssh-key', 'ssh-ca'];
const lockable: AuthKind[] = [...privateKeys, 'ssh-config'];
const secretless: AuthKind[] = ['none', 'ssh-config', 'ssh-agent'];

/** An option that no chosen kind reads is refused: it may have been meant as a restriction. */
const readBy: [keyof CredentialOptions, AuthKind[]][] = [
  ['certFile', ['client-cert', 'ssh-key']],
  ['keyPassphraseFile', lockable],
  ['tokenUrl', oauth],
  ['clientId', oauth],
  ['scope', oauth],
  ['audience', oauth],
  ['principal', ['ssh-ca']],
  ['forceCommand', ['ssh-ca']],
];

export function withCredentialOptions(command: CurfewCommand): CurfewCommand {
  return command
    .optionsGroup('The credential:')
    .option('--auth <kind>', `${allKinds}; HTTP kinds combine`, each)
    .exclusive('--secret-stdin', 'read the secret from standard input; with several, one a line', [
      'secretFile',
      'secretCommand',
    ])
    .exclusive('--secret-file <file>', 'read it from this file; repeat for several', 'secretCommand', each)
    .option(
      '--secret-command <command>',
      'have the broker run this when it needs the secret; repeat for several',
      each,
    )
    .option('--subject <name>', 'whose credential it is (default: the store’s person)')
    .option('--cert-file <file>', 'client-cert: a PEM chain with its key; ssh-key: the key’s certificate')
    .option('--key-passphrase-file <file>', 'unlocks a private key (default: you are asked)')
    .option('--token-url <url>', 'oauth2, token-exchange: the token endpoint')
    .option('--client-id <id>', 'oauth2, token-exchange: the client')
    .option('--scope <scope>', 'oauth2, token-exchange: what to ask for')
    .option('--audience <audience>', 'oauth2, token-exchange: for which service')
    .repeatable('--principal <name>', 'ssh-ca: a principal for each certificate')
    .option('--force-command <command>', 'ssh-ca: the certificates’ forced command')
    .optionsGroup('Options:');
}

export async function readCredential(
  words: string[] | undefined,
  options: CredentialOptions,
): Promise<Auth[]> {
  if (!words) throw invalid('Say how Curfew logs in, with --auth.', `The kinds are ${allKinds}.`);
  const chosen = words.map(parseKind);
  for (const [option, kinds] of readBy) {
    if (options[option] === undefined || chosen.some(({ kind }) => kinds.includes(kind))) continue;
    throw invalid(`${flagOf(option)} goes only with --auth ${kinds.join(' or ')}.`, 'Leave it out.');
  }
  const certificate = await readTextIfNamed(options.certFile);
  const passphrase = (await readTextIfNamed(options.keyPassphraseFile))?.replace(/\r?\n$/, '');
  const fromCertFile = (kind: AuthKind) => kind === 'client-cert' && certificate !== undefined;
  const needing = chosen.filter(({ kind }) => !secretless.includes(kind) && !fromCertFile(kind));
  const isPiped = options.secretStdin && !process.stdin.isTTY;
  if (
    needing.some(({ kind }) => privateKeys.includes(kind)) &&
    !isPiped &&
    !(options.secretFile ?? options.secretCommand)
  ) {
    throw invalid('A private key cannot be typed in.', 'Give it with --secret-file or --secret-command.');
  }
  const secrets = await readSecrets(
    needing.map(({ word }) => word),
    options,
  );
  return chosen.map((one) => {
    const secret = secrets[needing.indexOf(one)] ?? { value: certificate ?? '' };
    return authOf(one, options, { secret, certificate, passphrase });
  });
}

function parseKind(word: string) {
  const [name = '', ...values] = word.split(':');
  // What follows a kind may be a secret in the wrong place, so it is never quoted.
  if (!Object.hasOwn(spellings, name))
    throw invalid('That is not a kind of credential.', `The kinds are ${allKinds}.`);
  const kind = name as AuthKind;
  if (values.length === spellings[kind].split(':').length - 1 && values.every(Boolean))
    return { word, kind, values };
  throw invalid(
    `Write it as --auth ${spellings[kind]}.`,
    'The secret goes by --secret-stdin, --secret-file or --secret-command.',
  );
}

function authOf(
  { kind, values: [first = '', second = ''] }: ReturnType<typeof parseKind>,
  options: CredentialOptions,
  { secret, certificate, passphrase }: { secret: SecretSource; certificate?: string; passphrase?: string },
): Auth {
  switch (kind) {
    case 'none':
    case 'ssh-agent':
      return { kind };
    case 'bearer':
    case 'basic':
    case 'ssh-password':
      return { kind, secret };
    case 'header':
    case 'query':
      return { kind, name: first, secret };
    case 'oauth2':
    case 'token-exchange': {
      const { tokenUrl: token_url, clientId: client_id, scope, audience } = options;
      if (token_url && client_id) return { kind, token_url, client_id, scope, audience, secret };
      throw invalid(
        `--auth ${kind} needs --token-url and --client-id.`,
        'The secret is the client’s secret.',
      );
    }
    case 'aws-sigv4':
      return { kind, region: first, service: second, secret };
    case 'client-cert':
      return { kind, secret, passphrase };
    case 'ssh-config':
      return { kind, passphrase };
    case 'ssh-key':
      return { kind, secret, passphrase, certificate };
    case 'ssh-ca':
      return { kind, secret, passphrase, principals: options.principal, force_command: options.forceCommand };
  }
}

const flagOf = (option: string) => `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** Hands a credential to `save`, and asks the person to unlock a key for as long as it is locked. */
export async function saveCredential<T>(
  cli: Cli,
  auth: Auth[],
  save: (spec: CredentialSpec) => Promise<T>,
): Promise<T> {
  for (;;) {
    try {
      return await save({ auth, surroundings: surroundings() });
    } catch (error) {
      if (!hasReason(error, 'key_locked') || !hasTerminal()) throw error;
      cli.note(error.message);
      const passphrase = await ask('The key’s passphrase:', { hidden: true });
      for (const one of auth) if (lockable.includes(one.kind)) Object.assign(one, { passphrase });
    }
  }
}
