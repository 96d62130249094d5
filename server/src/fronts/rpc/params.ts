import type * as z from 'zod';
import { invalid } from '../../protocol/errors';

/** Throws `invalid_request`, naming the first member that is wrong and never quoting its value. */
export function parseParams<S extends z.ZodType>(schema: S, params: unknown): z.output<S> {
  const parsed = schema.safeParse(params ?? {});
  if (parsed.success) return parsed.data;
  const { path = [], message = '' } = parsed.error.issues[0] ?? {};
  const where = path.map(String).join('.') || 'params';
  throw invalid(`${where}: ${message}.`.slice(0, 300), 'Mend that, and send the request again.');
}
