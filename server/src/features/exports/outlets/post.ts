import { exchange, type Reply } from '../../../platform/http-request';
import { messageOf } from '../../../protocol/errors';
import type { Outlet } from '../protocol/schema';
import type { Defined } from './definition';

export const deliveryLimitMs = 30_000;

/** The reply's body may echo the secret, so no error may quote it. */
export async function post(
  { definition, secrets }: Defined<Outlet>,
  type: string,
  body: Buffer,
): Promise<Reply> {
  const headers = { ...secrets.headers, 'content-type': type };
  const question = { url: definition.address, ca: definition.ca, proxy: secrets.proxy, headers, body };
  const signal = AbortSignal.timeout(deliveryLimitMs);
  try {
    return await exchange(question, signal);
  } catch (error) {
    const why = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    throw new Error(`It could not be reached: ${signal.aborted ? 'it did not answer in time' : why}`);
  }
}

export function isAccepted({ status }: Reply): boolean {
  return status >= 200 && status < 300;
}
