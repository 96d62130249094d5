/** How methods and events are declared, and the kinds of field that they share. */
import * as z from 'zod';
import type { Duty } from './approver';
import { invalid } from './errors';

/**
 * Who may call a method: any client; any client of the local socket; a connection that has logged in
 * with an enrolled key; or one whose key has that duty.
 */
export type Access = 'agent' | 'local' | 'approver' | Duty;

/** Declares a JSON-RPC request. An unknown parameter is refused, so a misspelt limit cannot go unnoticed. */
export function method<P extends z.ZodRawShape, R extends z.ZodType>(access: Access, params: P, result: R) {
  return { access, params: z.strictObject(params), result };
}

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** The same schema as one generated function, which is several times quicker. It is made at first use. */
export function compiled<S extends z.ZodType>(schema: S): S {
  if (!compiledSchemas.has(schema)) compiledSchemas.set(schema, z.compile(schema));
  return compiledSchemas.get(schema) as S;
}

/** Throws `invalid_request`, naming the first member that is wrong and never quoting its value. */
export function checkParams<S extends z.ZodType>(schema: S, params: unknown): z.output<S> {
  const parsed = schema.safeParse(params ?? {});
  if (parsed.success) return parsed.data;
  const { path = [], message = '' } = parsed.error.issues[0] ?? {};
  const where = path.map(String).join('.') || 'params';
  throw invalid(`${where}: ${message}.`.slice(0, 300), 'Mend that, and send the request again.');
}

export const Nothing = z.object({});

/** A grant, call or run id. */
export const Id = z.string().min(1).max(64);
/** A short name that a person or an agent chose. */
export const Label = z.string().trim().min(1).max(200);
export const Prose = z.string().trim().min(1).max(4000);
/** RFC 3339 in UTC. */
export const Time = z.string();
export const Count = z.number().int().nonnegative();

export type MainClass = 'action' | 'denial' | 'grant' | 'governance';

/**
 * Declares a kind of record: the class of its main part, and the only fields that it may hold. The
 * members `protected`, `diagnostic` and `capture` are stored as parts of their own.
 */
export function event<S extends z.ZodRawShape>(mainClass: MainClass, fields: S) {
  return { class: mainClass, fields: z.object(fields) };
}

/** A field that names a person, or may. */
export const Personal = z.string().meta({ personal: true });
