/** Every reason to refuse an HTTP call that is known without running a command or connecting. Pure. */
import { type AwsKeys, canSignForAws, parseAwsKeys } from './aws';
import { type Credential, hasSecrets, headersSetBy } from './credential';
import { Failure } from './failure';
import { folded, setsKey } from './request';
import type { HttpAction, HttpEndpoint } from './schema';

const alwaysOurs = ['host', 'cookie', 'proxy-authorization'];

/** Throws a Failure. */
export function checkSendable(
  action: HttpAction,
  endpoint: HttpEndpoint,
  credential: Credential,
  { subjectToken, now }: { subjectToken?: string; now: number },
): void {
  checkHeaders(action, endpoint, credential);
  const query = /\?(.*)/.exec(action.path)?.[1] ?? '';
  for (const auth of credential.auth) {
    if (auth.kind === 'query' && query.split(/[&;]/).some((pair) => setsKey(pair, auth.name)))
      throw refusal(`The query key ${auth.name} is set by Curfew.`, 'Leave it out.');
    if (auth.kind === 'token-exchange') requireSubjectToken(subjectToken);
    if (auth.kind !== 'aws-sigv4') continue;
    if (!canSignForAws(action.path, auth))
      throw refusal('The URL cannot be signed for AWS.', 'Percent-encode it as UTF-8.');
    if ('value' in auth.secret) checkUnexpired(parseAwsKeys(auth.secret.value, auth), now);
  }
}

/** The agent may not set what the credential does, or ask for a response in pieces too small to scrub. */
function checkHeaders({ headers }: HttpAction, endpoint: HttpEndpoint, credential: Credential): void {
  const ours = [...alwaysOurs, ...credential.auth.flatMap(headersSetBy)].map(folded);
  for (const [name, value] of headers) {
    if (ours.includes(folded(name))) throw refusal(`The ${name} header is set by Curfew.`, 'Leave it out.');
    if (hasSecrets(endpoint, credential) && /(?:^|-)range$/.test(folded(name)) && /bytes/i.test(value)) {
      throw refusal(
        `The ${name} header is refused: byte ranges could return a credential in pieces.`,
        'Ask for the whole body. `curfew http -o FILE` saves one of any size.',
      );
    }
  }
}

export function requireSubjectToken(subjectToken: string | undefined): string {
  if (subjectToken) return subjectToken;
  throw new Failure(
    'no_credential',
    "This target exchanges a person's own token, and the call carries none.",
    'Send the OIDC token of the person that the agent acts for.',
  );
}

export function checkUnexpired({ expiresAt = Infinity }: Pick<AwsKeys, 'expiresAt'>, now: number): void {
  if (expiresAt > now) return;
  throw new Failure(
    'no_credential',
    'The AWS credential has expired.',
    'An approver can sign in again, or rotate it.',
  );
}

function refusal(message: string, hint: string): Failure {
  return new Failure('invalid_request', message, hint);
}
