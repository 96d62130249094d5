/**
 * The kinds of argument that tools take. Each is listed with one flat type, because several clients refuse anything
 * more. Clients and models send other forms too, so each kind also reads those that can have only one meaning.
 */
import * as z from 'zod';
import { invalid } from '../../protocol/errors';
import { isObject, jsonIn } from '../../protocol/json-outline';
import { quoteWord } from '../../words/text';
import { withShortUnits } from '../../words/time';

export type Given = Record<string, unknown>;

/** Gives the listed form of a value, or undefined for none. What it does not know, it leaves for the schema to refuse. */
type Read = (value: unknown) => unknown;

const kinds = z.registry<{ read: Read; mayBeEmpty?: boolean }>();

function kind<S extends z.ZodType>(schema: S, description: string, read: Read, mayBeEmpty?: boolean): S {
  const described = schema.describe(description);
  kinds.add<z.ZodType>(described, { read, mayBeEmpty });
  return described;
}

const kindOf = (schema: unknown) =>
  kinds.get((schema instanceof z.ZodOptional ? schema.unwrap() : schema) as z.ZodType);

export const isEmpty = (value: unknown) => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

/** Models write null, `""`, `[]` or `{}` for an argument that they leave out. A misspelt name is still an error. */
export function withoutBlanks(given: Given, shape: z.ZodRawShape): Given {
  const isBlank = (value: unknown, schema: unknown) =>
    value === null ||
    (schema instanceof z.ZodOptional && (value === '' || (isEmpty(value) && !kindOf(schema)?.mayBeEmpty)));
  return Object.fromEntries(Object.entries(given).filter(([name, value]) => !isBlank(value, shape[name])));
}

/** Throws a CurfewError, which names the argument, for a value that could mean two things. */
export function asListed(given: Given, shape: z.ZodRawShape): Given {
  const entries = Object.entries(given).flatMap(([name, value]): [string, unknown][] => {
    if (value === undefined) return [];
    if (!Object.hasOwn(shape, name)) return [[name, value]];
    try {
      const read = kindOf(shape[name])?.read(value);
      return read === undefined ? [] : [[name, read]];
    } catch (error) {
      throw error instanceof Unclear ? invalid(`${name}: ${error.message}`, error.hint) : error;
    }
  });
  return Object.fromEntries(entries);
}

class Unclear extends Error {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** By the time a number gets here, JSON's parser has rounded it. */
function exactly(number: number): number {
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  throw new Unclear(
    'A number is too large to have kept all its digits.',
    'Give the whole argument as a string.',
  );
}

function asText(value: unknown): unknown {
  if (Array.isArray(value) && value.length === 1 && typeof value[0] === 'string') return value[0];
  return typeof value === 'number' ? String(exactly(value)) : value;
}

/** A list, a number or a boolean that was written as JSON text. */
function decoded(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  return /^\s*(?:null|None)?\s*$/.test(value) ? undefined : (jsonIn(value) ?? value);
}

/** One string is a list of one. */
function asList(value: unknown): unknown {
  const list = decoded(value);
  if (list === undefined) return undefined;
  if (!Array.isArray(list))
    return typeof value === 'string' && !isObject(list) ? [value] : isEmpty(list) ? undefined : list;
  const items = list.filter((item) => item !== '' && item !== null);
  return items.length > 0 ? items : undefined;
}

export const text = (description: string) => kind(z.string(), description, asText);

export const choice = <const T extends string>(description: string, values: T[]) =>
  kind(z.enum(values), description, (value) => (typeof value === 'string' ? value.toLowerCase() : value));

export const count = (description: string, least = 0) => kind(z.int().min(least), description, decoded);

export const flag = (description: string) =>
  kind(z.boolean(), description, (value) => {
    const read = decoded(typeof value === 'string' ? value.toLowerCase() : value);
    return read === 0 || read === 1 ? read === 1 : read;
  });

export const texts = (description: string) =>
  kind(z.array(z.string()), description, (value) => {
    if (typeof value === 'string' && decoded(value) === value && value.trim().includes('\n'))
      throw new Unclear('Several lines could be one entry or several.', 'Give a list of strings.');
    return asList(value);
  });

/** A list of `name=value` or `Name: value`. Also an object, or a list of `[name, value]` or of `{name, value}`. */
export function pairs(description: string, separator: '=' | ':') {
  const joined = ([name, value]: unknown[]): unknown[] => {
    if (typeof name !== 'string' || name.includes(separator))
      throw new Unclear(`A name is not text, or holds ${separator}`, `Give a list of name${separator}value.`);
    return [value ?? []].flat().map((one: unknown) => {
      const text = typeof one === 'boolean' ? String(one) : asText(one);
      return typeof text === 'string' ? name + separator + text : one;
    });
  };
  const fromItem = (item: unknown): unknown[] => {
    if (Array.isArray(item)) return item.length === 2 && typeof item[1] !== 'object' ? joined(item) : [item];
    if (!isObject(item)) return [item];
    const names = Object.keys(item).sort().join();
    if (names === 'name,value' || names === 'key,value') return joined([item.name ?? item.key, item.value]);
    return Object.entries(item).flatMap(joined);
  };
  return kind(z.array(z.string()), description, (value) => {
    if (typeof value === 'string' && decoded(value) === value) {
      if (separator === ':') return asList(value.split(/\r?\n/));
      if (/[&\n][^=&\s]+=/.test(value))
        throw new Unclear(
          'This could be one parameter or several.',
          'Give a list with one name=value in each entry.',
        );
    }
    const list = asList(value);
    if (isObject(list)) return Object.entries(list).flatMap(joined);
    return Array.isArray(list) ? list.flatMap(fromItem) : list;
  });
}

/** Text that is passed on as it is. Any other JSON value stands for its own text: with `mayBeEmpty`, also `{}` and `[]`. */
export function document(description: string, { mayBeEmpty = false } = {}) {
  const keepingDigits = (_: string, value: unknown) => (typeof value === 'number' ? exactly(value) : value);
  const read: Read = (value) => (typeof value === 'string' ? value : JSON.stringify(value, keepingDigits));
  return kind(z.string(), description, read, mayBeEmpty);
}

/** A bare number is seconds. One below `leastSeconds` is as likely to be minutes. */
export function duration(description: string, { leastSeconds = 0 } = {}) {
  return kind(z.string(), description, (value) => {
    const given = typeof value === 'number' ? String(value) : asText(value);
    if (typeof given !== 'string') return given;
    if (!/^\s*\d+(?:\.\d+)?\s*$/.test(given)) return withShortUnits(given);
    const seconds = Math.ceil(Number(given));
    if (seconds >= leastSeconds) return `${seconds}s`;
    throw new Unclear(
      `${seconds} is not a duration: it could be minutes or seconds.`,
      `Add the unit, as in ${seconds}m.`,
    );
  });
}

/** A bare number is calls a minute. */
export const rate = (description: string) =>
  kind(z.string(), description, (value) => {
    const given = asText(value);
    return typeof given === 'string'
      ? given.replace(/^\s*(\d+)(?:\s*(?:\/|per)\s*m(?:in(?:ute)?)?)?\s*$/, '$1/min')
      : given;
  });

/** A command line, or a list of a program and its arguments, each of which is then quoted. */
export const commandLine = (description: string) =>
  kind(z.string(), description, (given) => {
    // A list as JSON text. The shell's `[ "a" ]` is JSON too, but has no comma.
    const value = typeof given === 'string' && /^\s*\[\s*"[^"]*"\s*,/.test(given) ? decoded(given) : given;
    if (!Array.isArray(value) || value.length < 2) return asText(value);
    const words = value.map(asText);
    if (!words.every((word) => typeof word === 'string')) return words;
    if (/\s/.test(words[0] ?? '') || words.some((word) => /^(?:\|\|?|&&?|;|<|\d?>.*)$/.test(word)))
      throw new Unclear(
        'This list is not just one program and its arguments.',
        'Give one command line, as a string.',
      );
    return words.map(quoteWord).join(' ');
  });
