/** Which environment variables hand a program the person's credentials. Only names leave this file. */

/** An agent cannot work without its model's key, or the token that it was given for Curfew. */
const agentsOwn =
  /^((ANTHROPIC|OPENAI|GEMINI|CODEX|CURSOR|OPENROUTER)_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|CURFEW_TOKEN_FILE)$/;

/** Holds a secret, by its name. */
const secretName =
  /(^|_)(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|PASS|CREDENTIALS?|APIKEY|AUTHTOKEN|KEY|PAT|JWT)(_|$)/;

/** Gives a login without being a secret by name: a socket, a helper program, a profile or a file. */
const loginVariables = new Set(
  `SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS GIT_ASKPASS SUDO_ASKPASS VSCODE_GIT_IPC_HANDLE GPG_AGENT_INFO KRB5CCNAME
   KUBECONFIG DOCKER_HOST DOCKER_CERT_PATH DOCKER_AUTH_CONFIG AWS_PROFILE AWS_DEFAULT_PROFILE AWS_CONFIG_FILE
   AWS_ROLE_ARN CLOUDSDK_CONFIG AZURE_CONFIG_DIR AZURE_CLIENT_CERTIFICATE_PATH PGPASSWORD PGPASSFILE MYSQL_PWD
   REDISCLI_AUTH SSHPASS NETRC BW_SESSION CURFEW_APPROVER_FILE`.split(/\s+/),
);

const urlWithPassword = /:\/\/[^\s/:@]*:[^\s/@]+@/;
const isProxy = /^(HTTPS?|ALL)_PROXY$/;

/** The names, sorted. A proxy stays even with a login in it, or the agent would reach nothing. */
export function ambientCredentials(env: NodeJS.ProcessEnv): string[] {
  const isCredential = (name: string, value: string) =>
    secretName.test(name) ||
    loginVariables.has(name) ||
    name.startsWith('OP_SESSION_') ||
    (urlWithPassword.test(value) && !isProxy.test(name));
  return Object.entries(env)
    .filter(([name, value]) => value && !agentsOwn.test(name) && isCredential(name.toUpperCase(), value))
    .map(([name]) => name)
    .sort();
}
