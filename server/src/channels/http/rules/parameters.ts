import { isInMemory } from '../../../core/input';
import type { Input } from '../../../protocol/action';
import { oncePer } from '../../../core/rules/lookup';
import { headerValues, type Header } from './headers';
import { decode, fullyDecoded } from './url';

export type Pair = [key: string, value: string];

/** What a server could take as a call's named inputs. */
export interface Parameters {
  /** The query as the URL standard reads it. */
  query: Pair[];
  /** The query and a form body as any server might read them, by `looseKey`. */
  anywhere: Map<string, string[]>;
  /** True if the body could hold parameters that are not in `anywhere`. */
  hidden: boolean;
  /** Every API action that the call names, wherever it does. */
  actions: string[];
}

const mostFormFields = 10_000;
export const longestKey = 256;

/** Frameworks fold `Service`, `service[]` and `service[0]` into `service`, and PHP folds dots and spaces. */
export function looseKey(key: string): string {
  const [name = ''] = fullyDecoded(key)
    .trim()
    .replace(/^\[+/, '')
    .split(/[[\]\0]/, 1);
  return name.toLowerCase().replace(/[. ]/g, '_');
}

export function readParameters(query: string, headers: Header[], input: Input | undefined): Parameters {
  const types = contentTypes(headers);
  const body = input && isInMemory(input) ? input.start : undefined;
  const fields = body?.length && mayBeForm(types, body) ? body.toString().split(/[&;]/, mostFormFields) : [];
  const anywhere = new Map<string, string[]>();
  for (const field of [...query.split(/[&;]/), ...fields]) {
    if (field === '') continue;
    const [key, value] = toPair(field);
    if (key === '' || key.length > longestKey) continue;
    const name = looseKey(key);
    const values = anywhere.get(name) ?? [];
    values.push(value);
    anywhere.set(name, values);
  }
  const encoded = headerValues(headers, 'content-encoding').length > 0 || types.some(isUnreadable);
  return {
    query: query.split('&').map(toPair),
    anywhere,
    hidden: Boolean(input?.size) && (!body || encoded || fields.length === mostFormFields),
    actions: [
      ...headerValues(headers, 'x-amz-target'),
      ...(anywhere.get('action') ?? []),
      ...(anywhere.get('operation') ?? []),
    ],
  };
}

export const contentTypes = (headers: Header[]): string[] =>
  headerValues(headers, 'content-type').map((type) => type.toLowerCase());

const actionField = /[&;][+ ]{0,8}(a|%[46]1)(c|%[46]3)(t|%[57]4)(i|%[46]9)(o|%[46]f)(n|%[46]e)=/i;

/** Some servers read a form whatever its label says, so only a body that also looks like JSON is passed over. */
export function mayBeForm(types: string[], body: Buffer): boolean {
  if (types.some((type) => type.includes('urlencoded'))) return true;
  const json = types.length > 0 && types.every((type) => type.includes('json'));
  return !(json && /^\s*[[{]/.test(body.toString('latin1', 0, 64))) || actionField.test(body.toString());
}

function isUnreadable(type: string): boolean {
  return type.includes('multipart/') || /charset="?(?!"|utf-?8|us-ascii|iso-8859-1)/.test(type);
}

export function toPair(field: string): Pair {
  const plain = field.replaceAll('+', ' ');
  const equals = plain.indexOf('=');
  return equals < 0 ? [decode(plain), ''] : [decode(plain.slice(0, equals)), decode(plain.slice(equals + 1))];
}

const firstValues = oncePer((query: Pair[]) => new Map(query.toReversed()));

/** The value of a key that is in the query once, and nowhere else under any spelling. */
export function soleValue(parameters: Parameters, key: string): string | undefined {
  if (parameters.hidden || parameters.anywhere.get(looseKey(key))?.length !== 1) return undefined;
  return firstValues(parameters.query).get(key);
}

/** The action, if the call names exactly one and nothing could hide another. */
export function soleAction({ actions, hidden }: Parameters): string | undefined {
  const [action = ''] = actions;
  return actions.length === 1 && !hidden && /^\w[\w.]{0,199}$/.test(action) ? action : undefined;
}
