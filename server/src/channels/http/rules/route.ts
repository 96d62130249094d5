import { invalid } from '../../../protocol/errors';
import { firstWord, quoted } from '../../../core/rules/catalog';
import type { BoundPreset } from '../../preset-settings';
import { type Conditions, parseConditions } from './conditions';
import { looseKey, toPair } from './parameters';
import { canonical, hasDotSegment, segmentsOf, splitQuery, toWire } from './url';

/** `*`, `{name}`, `{name}` between literal text, or `{name=a|b}`. */
export interface Slot {
  name?: string;
  prefix: string;
  suffix: string;
  /** It finishes a name that a preset was given, so it takes no list or pattern: `logs-1,users`. */
  plain?: boolean;
  /** All that it takes. */
  choices?: string[];
}

export type Part = string | Slot;

export interface QueryTerm {
  key: string;
  /** Absent where any value will do. */
  value?: string;
  name?: string;
}

/** The ACTION of an HTTP rule: `METHOD /path[?query] [action=Name,…] [condition…]`. */
export interface Route {
  text: string;
  /** Upper case, or `*`. */
  method: string;
  /** The path as written. */
  template: string;
  segments: Part[];
  /** The path ends in `/**`, which is not in `segments`. */
  below: boolean;
  query: QueryTerm[];
  actions?: string[];
  conditions?: Conditions;
  /** A `GET` that covers `HEAD` too, as in rules since matcher version 2. */
  coversHead?: true;
  /** From its preset. It matches no call that resembles one of these. */
  except?: Route[];
}

/** One route, or those that a preset stands for. */
export type HttpPattern = ({ kind: 'route'; text: string } | BoundPreset) & {
  routes: Route[];
  /** They read what the pattern names along with more. It does not cover them, but it restricts them. */
  wider?: Route[];
};

export const patternOf = (route: Route): HttpPattern => ({
  kind: 'route',
  text: route.text,
  routes: [route],
});

export function parseMethod(text: string): string {
  if (!/^[a-z][a-z-]{1,19}$/i.test(text)) {
    throw invalid('That is not an HTTP method.', 'Give the method first, then the path: GET /status.');
  }
  const method = text.toUpperCase();
  if (method === 'CONNECT') throw invalid('CONNECT opens a tunnel, which no rule can cover.');
  return method;
}

const form = 'Write METHOD /path, with the path relative to the target: GET /checkout/status.';

export function parseRoute(text: string, matcher = 1): Route {
  const [verb, afterMethod] = firstWord(text);
  const [address, rest] = firstWord(afterMethod);
  if (!address.startsWith('/'))
    throw invalid('An HTTP rule needs a method, then a path that starts with /.', form);
  if (address.includes('#')) throw invalid('A rule cannot hold a fragment.', 'Remove it, or write # as %23.');
  const method = verb === '*' ? verb : parseMethod(verb);
  const [template, query = ''] = splitQuery(address);
  if (hasDotSegment(toWire(template))) {
    throw invalid('The path has a dot segment.', 'Write the path that it leads to.');
  }
  const parts = segmentsOf(template);
  const below = parts.at(-1) === '**';
  const words = rest.split(/\s+/).filter(Boolean);
  const actions = words.find((word) => word.startsWith('action='));
  const conditions = parseConditions(words.toSpliced(actions ? words.indexOf(actions) : words.length, 1));
  const route: Route = {
    text: [method, address, ...words].join(' '),
    method,
    template,
    segments: (below ? parts.slice(0, -1) : parts).map(parseSegment),
    below,
    query: query.split('&').filter(Boolean).map(parseTerm),
    ...(actions && { actions: parseActions(actions) }),
    ...(conditions && { conditions }),
    ...(method === 'GET' && matcher > 1 && { coversHead: true }),
  };
  const slots = route.segments.filter((segment) => typeof segment !== 'string');
  checkUnique([...slots, ...route.query].flatMap(({ name }) => name ?? []));
  checkUnique(route.query.map(({ key }) => looseKey(key)));
  return route;
}

const literal = (text: string) => canonical(toWire(text));

function parseSegment(text: string): Part {
  if (text === '*') return { prefix: '', suffix: '' };
  if (text.includes('*')) {
    throw invalid(
      `In ${quoted(text)}, a star is not a wildcard: * is a whole segment, and ** comes last.`,
      'For part of a segment write logs-{name}. For a star itself write %2A.',
    );
  }
  if (!/[{}]/.test(text)) return literal(text);
  const [, chosen, choices] = /^\{([A-Za-z][\w-]*)=(\w[\w.-]*(?:\|\w[\w.-]*)*)\}$/.exec(text) ?? [];
  if (choices) return { name: chosen, prefix: '', suffix: '', choices: choices.split('|') };
  const [, prefix = '', name, suffix = ''] = /^([^{}]*)\{([A-Za-z][\w-]*)\}([^{}]*)$/.exec(text) ?? [];
  if (!name)
    throw invalid(`${quoted(text)} is not a template.`, 'A segment may hold one {name}, or be {name=a|b}.');
  return { name, prefix: literal(prefix), suffix: literal(suffix) };
}

function parseTerm(field: string): QueryTerm {
  const [key, value] = toPair(toWire(field));
  if (looseKey(key) === '' || field.includes(';')) {
    throw invalid('The query is not key=value pairs.', 'Join pairs with &, and write ; as %3B.');
  }
  const open = /^[^=]*=(?:\*|\{([A-Za-z][\w-]*)\})$/.exec(field);
  return open ? { key, name: open[1] } : { key, value };
}

function parseActions(text: string): string[] {
  const names = text.slice('action='.length).split(',');
  if (!names.every((name) => /^\w[\w.]*\*?$/.test(name))) {
    throw invalid(
      `${quoted(text)} cannot follow the path.`,
      'Write names with commas between them, such as action=DescribeInstances,List*.',
    );
  }
  return names;
}

function checkUnique(names: string[]): void {
  if (new Set(names).size < names.length) {
    throw invalid('The rule uses a template name or a query key twice.', 'Use each once.');
  }
}

export const hasChoices = (part: Part) => typeof part !== 'string' && part.choices !== undefined;

export function hasExactPath({ below, segments }: Route): boolean {
  return !below && segments.every((part) => typeof part === 'string');
}

/** True if every path of the target fits. */
export function coversEveryPath(route: Route): boolean {
  const open = route.segments.every(
    (part) => typeof part !== 'string' && part.prefix + part.suffix === '' && !part.choices,
  );
  return route.below && open && !route.actions;
}
