/**
 * Finds the secrets inside a credential. A target may echo what it parsed, such as one cookie's value or
 * a decoded password, and the scrubber would not see the whole credential in that.
 */
import { unescape } from 'node:querystring';
import { jsonIn } from '../../protocol/json-outline';
import { invalid } from '../../protocol/errors';
import { type Field, isCommonValue, isSecretField, looksRandom } from './secret-fields';

/** As in a password in a URL in JSON in base64. It also bounds the work that a target's cookie can cause. */
const deepestNesting = 5;
/** Redacting a shorter text everywhere would spoil the output. */
const shortestValue = 4;
const shortestGuess = 6;
/** A target does not issue a shorter word or number as a secret. */
const shortestIssuedWord = 8;

/** The secret, and each secret inside it. `guarded` is how its fields are judged: see `isSecretField`. */
export function withParts(secret: string, { guarded = true, depth = deepestNesting } = {}): string[] {
  const parts = depth === 0 ? [] : partsOf(secret, guarded).filter((part) => part && part !== secret);
  return [secret, ...parts.flatMap((part) => withParts(part, { guarded, depth: depth - 1 }))];
}

/** The secrets in a header's value. The scheme of `ApiKey abc…` is not one. */
export function secretsOfHeader(value: string): string[] {
  const [, scheme = '', rest = ''] = /^([A-Za-z][\w-]{0,30}) +(.+)$/.exec(value) ?? [];
  const login = /^basic$/i.test(scheme) ? Buffer.from(rest, 'base64').toString() : '';
  if (login.includes(':')) return [rest, ...secretsOfLogin(login)];
  const couldBeToken = rest.length >= shortestGuess && (rest.includes('=') || !rest.includes(' '));
  const hasScheme = /^(?:bearer|token)$/i.test(scheme) || (couldBeToken && !looksRandom(scheme));
  return withParts(hasScheme ? rest : value);
}

/** The secret parts of `user:password`. Some APIs take the key as the user, with a filler for a password. */
export function secretsOfLogin(login: string): string[] {
  if (!login.includes(':')) throw invalid('A basic secret has no colon.', 'Give it as user:password.');
  const [user, password] = splitAt(':', login);
  const isFiller = /^(?:x?|x-oauth-basic|api_token)$/i.test(password);
  const userIsKey =
    isFiller || /^(?=.*\d)\w{20,}$/.test(user) || (isLongAndRandom(user) && !looksRandom(password));
  return [
    ...(userIsKey ? withParts(user) : []),
    ...(isFiller ? [] : withParts(password)),
    // The scrubber does not look for so short a password in base64.
    ...(password.length < 8 ? [Buffer.from(login).toString('base64')] : []),
  ];
}

/** The secrets in a stored Cookie header. If every cookie looks like a setting, any could be the credential. */
export function secretsOfCookieHeader(header: string): string[] {
  const cookies = header.split(';').map(fieldOf);
  const secret = cookies.filter((cookie) => isSecretField(cookie, { guarded: true }));
  return (secret.length > 0 ? secret : cookies).flatMap(secretsOfField);
}

/**
 * The secrets in a cookie that a target set. A session often carries ordinary data, such as a name or a
 * column to sort by, which later responses have too. So a short word is redacted only after the cookie's name.
 */
export function secretsOfIssuedCookie(pair: string, httpOnly: boolean): string[] {
  const cookie = fieldOf(pair);
  if (!isSecretField(cookie, { guarded: httpOnly })) return [];
  const couldBeIssued = (text: string) =>
    text.length >= (looksRandom(text) ? shortestValue : shortestIssuedWord);
  if (!couldBeIssued(cookie.value)) return [`${cookie.name}=${cookie.value}`];
  return withParts(cookie.value, { guarded: false }).filter(couldBeIssued);
}

function secretsOfField({ name, value }: Field): string[] {
  if (value.length >= shortestValue) return withParts(value);
  return value ? [`${name}=${value}`] : [];
}

/** Reads `name=value` or `name="value"`. Other text, such as padded base64, is a value with no name. */
export function fieldOf(pair: string): Field {
  const [name, value] = /=[^=]/.test(pair) || !looksRandom(pair) ? splitAt('=', pair) : ['', pair];
  return { name: name.trim(), value: value.trim().replace(/^(["'])(.*)\1$/, '$2') };
}

/** Takes off one layer. The first reader that recognises the text decides. */
function partsOf(text: string, guarded: boolean): string[] {
  for (const read of [inJson, inUrl, inPairs, inPercentEncoding, inJwt, inBase64, inLogin]) {
    const parts = read(text, guarded);
    if (parts) return parts;
  }
  const pieces = text.split(/[\s|.~!$*@,;]+|--/);
  if (pieces.length > 1) return pieces.filter((piece) => piece.length >= 8 && looksRandom(piece));
  return [text.replace(/^(?:[a-z]{1,10}[_-]){1,3}/, '')].filter(isLongAndRandom);
}

function inJson(text: string, guarded: boolean): string[] | undefined {
  const json = /^[{["]/.test(text) ? jsonIn(text) : undefined;
  if (json === undefined) return undefined;
  const entries: [string, unknown][] = [['', json]];
  const fields: Field[] = [];
  for (const [name, value] of entries) {
    if (typeof value === 'string' || typeof value === 'number') fields.push({ name, value: String(value) });
    else if (Array.isArray(value)) for (const item of value) entries.push([name, item]);
    else if (value instanceof Object) for (const entry of Object.entries(value)) entries.push(entry);
  }
  return secretValues(fields, guarded);
}

function inUrl(text: string, guarded: boolean): string[] | undefined {
  const url = /^[\w+.-]{1,30}:\/\//.test(text) ? URL.parse(text) : null;
  if (!url) return undefined;
  const { username, password, pathname, search, hash } = url;
  const others = [username, ...pathname.split('/')].filter(isLongAndRandom);
  return [password, ...others, ...(inPairs(`${search.slice(1)}&${hash.slice(1)}`, guarded) ?? [])];
}

/** The parameters of a scheme, a form or a connection string. */
function inPairs(text: string, guarded: boolean): string[] | undefined {
  if (!/=[^=]/.test(text)) return undefined;
  return secretValues((text.match(/(?:"[^"]*"|[^\s,;&"])+/g) ?? []).map(fieldOf), guarded);
}

function inPercentEncoding(text: string): string[] | undefined {
  return /%[\da-f]{2}/i.test(text) ? [unescape(text)] : undefined;
}

/** Only its signature is secret: the claims are names and ids that ordinary output has too. */
function inJwt(text: string): string[] | undefined {
  return /^eyJ[\w-]*\.[\w-]*\.([\w-]{8,})$/.exec(text)?.slice(1);
}

function inBase64(text: string): string[] | undefined {
  const decoded = /^[\w+/-]{12,}=*$/.test(text) ? Buffer.from(text, 'base64').toString() : '';
  const isSecret = /^[ -~\s]+$/.test(decoded) && (decoded.includes(':') || looksRandom(decoded));
  return isSecret ? [decoded] : undefined;
}

function inLogin(text: string): string[] | undefined {
  if (!text.includes(':')) return undefined;
  const [user, password] = splitAt(':', text);
  const isPassword = password.length >= shortestGuess && !isCommonValue(password);
  return [...(isLongAndRandom(user) ? [user] : []), ...(isPassword ? [password] : [])];
}

function secretValues(fields: Field[], guarded: boolean): string[] {
  return fields
    .filter((field) => field.value.length >= shortestValue && isSecretField(field, { guarded }))
    .map(({ value }) => value);
}

function isLongAndRandom(text: string): boolean {
  return text.length >= 12 && looksRandom(text);
}

/** With no separator, it is all in the second half. */
function splitAt(separator: string, text: string): [string, string] {
  const at = text.indexOf(separator);
  return [text.slice(0, Math.max(0, at)), text.slice(at + 1)];
}
