import { CurfewError, invalid } from '../../../protocol/errors';
import { quoted } from '../../../core/rules/catalog';

export type Header = [name: string, value: string];

const mostHeaders = 100;
const mostHeaderBytes = 32 * 1024;

const forbidden: [names: RegExp, why: string][] = [
  [
    /^(authorization|cookie2?|proxy-.*|x-amz-security-token)$/,
    'Curfew adds the credential and keeps the cookies.',
  ],
  [/^(impersonate-.*|sudo)$/, 'It would change whose authority the call has.'],
  [/^(x-)?(http-)?method(-override)?$/, 'Use the method itself.'],
  [
    /^(host|destination|forwarded|x-forwarded-.*|x-real-ip|x-(http-)?host(-override)?|x-(envoy-)?(original|rewrite|override)-(url|uri|path|host|method))$/,
    'The URL alone says where a call goes.',
  ],
  [
    /^(connection|keep-alive|te|trailer|transfer-encoding|upgrade|http2-settings|expect|content-length)$/,
    'Curfew manages the connection and frames the body.',
  ],
];

/** Returns the headers as they will be sent. A message never quotes a value. */
export function checkHeaders(headers: Header[]): Header[] {
  const bytes = headers.reduce((sum, [name, value]) => sum + name.length + value.length, 0);
  if (headers.length > mostHeaders || bytes > mostHeaderBytes) {
    throw new CurfewError('too_large', 'The headers are too large.', 'Send at most 100, and 32 KiB in all.');
  }
  return headers.map(checkHeader);
}

function checkHeader([name, value]: Header): Header {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
    throw invalid('A header name is empty, or holds a space or a separator.', 'Write it as "Name: value".');
  }
  // CGI and its heirs read `X_Method` and `X.Method` as `X-Method`.
  const spelling = name.toLowerCase().replace(/[^a-z\d]/g, '-');
  const why = forbidden.find(([names]) => names.test(spelling))?.[1];
  if (why) throw invalid(`An agent may not set the header ${quoted(name)}.`, `Leave out ${name}. ${why}`);
  if (/[^\t\x20-\x7e]/.test(value)) {
    throw invalid(`The header ${quoted(name)} holds more than printable ASCII.`, 'Encode its value.');
  }
  return [name, value.trim()];
}

export function headerValues(headers: Header[], name: string): string[] {
  return headers.filter(([key]) => key.toLowerCase().replaceAll('_', '-') === name).map(([, value]) => value);
}
