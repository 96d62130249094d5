/** Ways to give a secret that keep it out of a process's arguments. */
import type { SecretSource } from '../protocol/credential';
import { invalid } from '../protocol/errors';
import { plural } from '../words/text';
import { readText } from './input';
import { ask } from './prompt';

export interface SecretOptions {
  secretStdin?: boolean;
  secretFile?: string[];
  secretCommand?: string[];
}

/** One secret for each of `names`, in order. With no option, a person is asked for each. */
export async function readSecrets(names: string[], options: SecretOptions): Promise<SecretSource[]> {
  const secrets = (await given(names.length, options)) ?? (await typed(names));
  if (secrets.length === names.length) return secrets;
  const needs = names.length === 0 ? 'no secret' : `${plural(names.length, 'secret')} (${names.join(', ')})`;
  throw invalid(
    `This takes ${needs}, and was given ${secrets.length}.`,
    'Give one for each --auth that has one, in order.',
  );
}

async function given(count: number, options: SecretOptions): Promise<SecretSource[] | undefined> {
  const { secretStdin, secretFile, secretCommand } = options;
  if (secretCommand) return secretCommand.map((command) => ({ command: splitWords(command) }));
  if (secretFile) return Promise.all(secretFile.map(async (file) => ({ value: await readText(file) })));
  // On a terminal, standard input would echo the secret.
  if (!secretStdin || process.stdin.isTTY) return undefined;
  const text = await readText('-');
  const values = count === 1 ? [text] : text.split(/\r?\n/).filter((line) => line.trim());
  return values.map((value) => ({ value }));
}

async function typed(names: string[]): Promise<SecretSource[]> {
  const otherwise = 'Give the secret with --secret-stdin, --secret-file or --secret-command.';
  const secrets = [];
  for (const name of names)
    secrets.push({ value: await ask(`Secret for ${name}:`, { hidden: true, otherwise }) });
  return secrets;
}

export interface ProxyOptions {
  proxy?: string;
  proxyLoginFile?: string;
}

/** The proxy's address, with the `user:password` from its login file in it. */
export async function readProxy({ proxy, proxyLoginFile }: ProxyOptions): Promise<string | undefined> {
  if (proxyLoginFile === undefined) return proxy;
  const url = URL.parse(proxy ?? '');
  if (!url?.host) throw invalid('--proxy-login-file goes with --proxy.', 'Give --proxy http://host:port.');
  const [, user, password] = /^([^:\r\n]+):(.*)$/.exec((await readText(proxyLoginFile)).trim()) ?? [];
  if (!user || !password)
    throw invalid("The proxy's login is not user:password.", 'Put that alone in the file.');
  return Object.assign(url, { username: encodeURIComponent(user), password: encodeURIComponent(password) })
    .href;
}

const wordPiece = /'([^']*)'|"((?:[^"\\$`]|\\.)*)"|\\(.)|([^\s'"\\|&;<>()$`]+)|(\s+)|./gs;

/** Splits a command that will run with no shell, and refuses what only a shell could do. */
function splitWords(command: string): string[] {
  const words = [''];
  for (const [, single, double, escaped, bare, space] of command.trim().matchAll(wordPiece)) {
    const text = single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? bare;
    if (space) words.push('');
    else if (text !== undefined) words.push(`${words.pop() ?? ''}${text}`);
    else {
      const hint = "It runs with no shell. If it needs one, write: sh -c '…'";
      throw invalid('The secret command has an unclosed quote, or a pipe, variable or redirection.', hint);
    }
  }
  return words;
}
