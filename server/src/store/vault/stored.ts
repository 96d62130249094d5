import * as z from 'zod';
import { CurfewError } from '../../protocol/errors';

const Versioned = z.object({ version: z.number().gt(1) });

/** Parses a stored file of version 1. Undefined if it is damaged; one from a later release throws. */
export function parseStored<T>(schema: z.ZodType<T>, text: string, what: string): T | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (Versioned.safeParse(value).success) {
    throw new CurfewError('version_mismatch', `${what} was written by a later Curfew.`, 'Update Curfew.');
  }
  return schema.safeParse(value).data;
}

export function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOENT';
}
