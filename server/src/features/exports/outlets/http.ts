/** An outlet that is reached over HTTP: what an approver may say of one, and posting to it. */
import { type HttpReply, sendRequest } from '../../../platform/http-request';
import { systemClock } from '../../../platform/system-clock';
import { invalid, messageOf } from '../../../protocol/errors';
import type { Params } from '../../../protocol/methods';
import { httpAddress, isUnencrypted, publicRoute } from '../../destinations';
import type { Outlet } from '../protocol/schema';
import type { WithSecrets } from './definition';

export const deliveryLimitMs = 30_000;

export function defineHttp(spec: Params<'stream/add'>): WithSecrets<Outlet> {
  const { name, address, proxy, allow_plain_http } = spec;
  const url = httpAddress(
    address,
    'That',
    'Give https://host[:port][/path], and any secret with --secret-stdin.',
  );
  if (isUnencrypted(url, proxy) && !allow_plain_http) {
    throw invalid(
      'Plain http beyond loopback shows everything to the network.',
      'Use https, or pass --allow-plain-http.',
    );
  }
  const definition = { name, address: url.href, ...publicRoute(spec, { proxyMayHavePath: true }) };
  return { definition, secrets: { headers: headersOf(spec), proxy } };
}

function headersOf({ secret, header }: Params<'stream/add'>): Record<string, string> {
  if (secret === undefined && header === undefined) return {};
  const value = secret?.trim() ?? '';
  if (!/^[ -~]+$/.test(value)) {
    throw invalid(
      'The secret is empty, or holds a line break or a character beyond ASCII.',
      'Give the secret alone.',
    );
  }
  if (header === undefined) return { authorization: `Bearer ${value}` };
  if (!/^[\w-]+$/.test(header))
    throw invalid('That is not a header’s name.', 'Give the name alone, such as X-Api-Key.');
  return { [header.toLowerCase()]: value };
}

/** The reply's body may echo the secret, so no error may quote it. */
export async function post(
  { definition: { address, ca }, secrets }: WithSecrets<Outlet>,
  type: string,
  body: Buffer,
): Promise<HttpReply> {
  const request = { headers: { ...secrets.headers, 'content-type': type }, body, ca, proxy: secrets.proxy };
  try {
    return await sendRequest(address, request, { clock: systemClock, limitMs: deliveryLimitMs });
  } catch (error) {
    const why = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    throw new Error(`It could not be reached: ${why}`);
  }
}

export function isAccepted({ status }: HttpReply): boolean {
  return status >= 200 && status < 300;
}
