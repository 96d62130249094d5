import { invalid } from '../../protocol/errors';
import { asListed, type Given, isEmpty, pairs } from './arguments';

export const headers = pairs('Each as "Name: value".', ':').optional();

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
  if (method === undefined && (body ?? body_base64) !== undefined)
    return httpTogether({ ...given, method: 'POST' });
  if (typeof body !== 'object') return given;

  const listed = asListed({ headers: given.headers }, { headers }).headers ?? [];
  if (!Array.isArray(listed)) return given;
  const type: unknown = listed.find((header) => /^content-type:/i.test(String(header)));
  if (type === undefined)
    return { ...given, headers: [...(listed as unknown[]), 'Content-Type: application/json'] };
  if (/json|yaml/i.test(type as string)) return given;
  throw invalid(
    'body: It is JSON, and the Content-Type is not.',
    'Give the body as a string, as it is to be sent.',
  );
}
