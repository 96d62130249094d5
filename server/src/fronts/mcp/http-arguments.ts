import { invalid } from '../../protocol/errors';
import { jsonIn } from '../../protocol/json-outline';
import { asListed, type Given, isEmpty, pairs } from './arguments';

export const headers = pairs('Each as "Name: value".', ':').optional();

const [json, form] = ['application/json', 'application/x-www-form-urlencoded'];
const blankJson = /^(?:\{\}|\[\]|null|None|\s+)$/;

/** What the `http` tool's method, body and headers say of one another. */
export function httpTogether(given: Given): Given {
  const { method, body, body_base64 } = given;
  const isRead = typeof method === 'string' ? /^(?:get|head)$/i.test(method) : method === undefined;
  // With a read, an empty object only fills the place. As text, it must not make a POST of a call with no method.
  const isFiller =
    isEmpty(body) || (method === undefined && typeof body === 'string' && blankJson.test(body));
  if (isFiller && (isRead || body_base64 !== undefined)) return httpTogether({ ...given, body: undefined });
  // As with curl, and `curfew http -d`.
  const isImplied = method === undefined && (body ?? body_base64) !== undefined;
  const call = isImplied ? { ...given, method: 'POST' } : given;
  // Text that comes with a method is sent with no type, and programs may rely on that.
  const type = typeof body === 'object' ? json : isImplied && typeof body === 'string' && typeOfText(body);
  if (!type) return call;

  const listed = asListed({ headers: given.headers }, { headers }).headers ?? [];
  if (!Array.isArray(listed)) return call;
  const own: unknown = listed.find((header) => isContentType(String(header)));
  if (own === undefined) return { ...call, headers: [...(listed as unknown[]), `Content-Type: ${type}`] };
  if (typeof body === 'string' || /json|yaml/i.test(own as string)) return call;
  throw invalid(
    'body: It is JSON, and the Content-Type is not.',
    'Give the body as a string, as it is to be sent.',
  );
}

function typeOfText(body: string): string | undefined {
  if (typeof jsonIn(body) === 'object') return json;
  return /^[\w.%[\]-]+=/.test(body) ? form : undefined;
}

const isContentType = (header: string) => /^content-type:/i.test(header);

/** A server that passes over a body with no type seldom says so. */
export function typeWarning(
  call: { body?: string; headers?: string[] },
  status?: number,
): string | undefined {
  const type = call.body && [400, 415, 422].includes(status ?? 0) && typeOfText(call.body);
  if (!type || call.headers?.some(isContentType)) return undefined;
  return `The body was sent with no type. If the server did not read it, add the header Content-Type: ${type}`;
}
