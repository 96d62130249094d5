/** Credentials that any program of this user's can reach without Curfew. Only names ever leave this file. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { ambientCredentials } from '../ambient';

interface Exposure {
  kind: 'variable' | 'file' | 'socket';
  name: string;
}

const anything = /\S/;
const privateKey = /-----BEGIN [A-Z ]*PRIVATE KEY-----/;
const largestFile = 4 * 2 ** 20;

/** Below the home folder, each with what shows that it holds a login and not only settings. */
const knownFiles: [path: string, sign: RegExp][] = [
  ['.aws/credentials', /aws_secret_access_key/i],
  ['.aws/config', /aws_secret_access_key|credential_process/i],
  ['.config/gcloud/credentials.db', /refresh_token|private_key/],
  ['.config/gcloud/application_default_credentials.json', anything],
  ['.azure/msal_token_cache.json', /"secret"/],
  ['.docker/config.json', /"(auth|identitytoken|credsStore|credHelpers)"\s*:/],
  ['.config/gh/hosts.yml', /oauth_token|user:/],
  ['.config/glab-cli/config.yml', /^\s*token: *\S/m],
  ['.git-credentials', anything],
  ['.netrc', /password/],
  ['.npmrc', /_auth(Token)?\s*=|_password\s*=/],
  ['.pypirc', /password/],
  ['.pgpass', anything],
  ['.my.cnf', /password/],
  ['.vault-token', anything],
  ['.terraform.d/credentials.tfrc.json', /"token"/],
];
const kubeLogin = /\b(token|tokenFile|password|client-key(-data)?|exec|auth-provider)"?:/;
const secretSetting = /^\s*(export\s+)?\w*(TOKEN|SECRET|PASSWORD|_KEY)\w*\s*=\s*\S/im;

export function findExposed(env = process.env, home = homedir(), cwd = process.cwd()): Exposure[] {
  const below = (folder: string, sign: RegExp, named = anything) =>
    namesIn(folder).flatMap((name) => (named.test(name) ? [[join(folder, name), sign] as const] : []));
  const kubeConfigs = [join(home, '.kube', 'config'), ...(env.KUBECONFIG?.split(delimiter) ?? [])];
  const candidates = [
    ...below(join(home, '.ssh'), privateKey),
    ...below(join(home, '.aws', 'sso', 'cache'), /"accessToken"/),
    ...knownFiles.map(([path, sign]) => [join(home, path), sign] as const),
    ...kubeConfigs.map((path) => [path, kubeLogin] as const),
    ...below(cwd, secretSetting, /^\.env(rc|\.(?!example|sample|template).+)?$/),
  ];
  const files = new Set(candidates.filter(([path, sign]) => sign.test(textOf(path))).map(([path]) => path));
  // A ControlMaster socket is a login that needs no key.
  const sockets = below(join(home, '.ssh'), anything).filter(([path]) => statOf(path)?.isSocket());
  return [
    ...ambientCredentials(env).map((name) => ({ kind: 'variable' as const, name })),
    ...[...files].map((name) => ({ kind: 'file' as const, name })),
    ...sockets.map(([name]) => ({ kind: 'socket' as const, name })),
  ];
}

/** What this user cannot read, neither can an agent of theirs. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const namesIn = (folder: string) => ifReadable(() => readdirSync(folder).sort()) ?? [];
const statOf = (path: string) => ifReadable(() => statSync(path));

/** Reading a pipe, which some secret managers leave in place of a file, would hang. */
function textOf(path: string): string {
  const found = statOf(path);
  return (found?.isFile() && found.size <= largestFile && ifReadable(() => readFileSync(path, 'utf8'))) || '';
}
