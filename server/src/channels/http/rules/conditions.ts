/** What may follow a route's path, apart from `action=`. Each is a word `name=a,b`. */
import { quoted } from '../../../core/rules/catalog';
import { invalid } from '../../../protocol/errors';
import type { HttpCall } from './call';
import { type Repositories, repositoriesQueried, repositoriesSearched } from './github';
import { graphqlOf } from './graphql';
import { contentTypes, looseKey, soleValue } from './parameters';

export interface Conditions {
  /** The only query keys that the call may have. It has no body. */
  keys?: string[];
  /** Keys that neither the query nor a form body may have. */
  without?: string[];
  /** Keys whose values are logged, if the query or a form body has them. */
  log?: string[];
  /** The kinds of operation that the body may be. */
  graphql?: string[];
  /** The only repositories that the GraphQL query, or else the search in `q`, may read. One may end in `*`. */
  'github-repo'?: string[];
}

const key = /^[\w.[\]-]+$/;
const items: Record<keyof Conditions, RegExp> = {
  keys: key,
  without: key,
  log: key,
  graphql: /^(query|mutation)$/,
  'github-repo': /^(\*|[\w.-]+\/([\w.-]+|[\w.-]*\*))$/,
};

/** Undefined if there are no words. */
export function parseConditions(words: string[]): Conditions | undefined {
  const conditions: Conditions = {};
  for (const word of words) {
    const name = (Object.keys(items) as (keyof Conditions)[]).find((each) => word.startsWith(`${each}=`));
    const values = word.slice(word.indexOf('=') + 1).split(',');
    if (!name || conditions[name] || !values.every((value) => items[name].test(value))) {
      throw invalid(
        `${quoted(word)} cannot follow the path.`,
        'These can, once each: action=DescribeInstances,List* keys=a,b without=a,b log=a,b graphql=query github-repo=OWNER/NAME. Write a space in a path as %20.',
      );
    }
    conditions[name] = values;
  }
  // Unlike a query, a mutation names what it changes by an id.
  if (conditions['github-repo'] && conditions.graphql?.includes('mutation'))
    throw invalid('github-repo cannot bound a mutation.', 'Leave one of them out.');
  return words.length > 0 ? conditions : undefined;
}

/** The repositories that the conditions hold a call to, unless it may read any. */
export function boundRepositories(conditions: Conditions | undefined): string[] | undefined {
  const names = conditions?.['github-repo'];
  return names?.includes('*') ? undefined : names;
}

/** Why the call does not certainly meet the conditions. */
export function unmetCondition(conditions: Conditions, call: HttpCall): string | undefined {
  const { keys, without, log, graphql } = conditions;
  if (log && call.parameters.hidden) return 'the body is encoded or too long to log';
  const barred = without?.find((name) => mayHaveKey(call, name));
  if (barred) return `it may not have ${barred} in its query or a form`;
  if (keys) {
    if (call.input?.size) return 'it may have no body';
    const other = otherKey(keys, call);
    if (other !== undefined) return `the query key ${quoted(other)} is not among ${keys.join(', ')}`;
  }
  if (graphql) {
    const request = graphqlOf(call);
    if (typeof request === 'string') return request;
    if (!graphql.includes(request.operation)) return `it is a GraphQL ${request.operation}`;
  }
  const allowed = boundRepositories(conditions);
  if (!allowed) return undefined;
  const read = repositoriesRead(conditions, call);
  if (typeof read === 'string') return read;
  const other = read.find((name) => !isAmong(allowed, name));
  return other && `it reads ${quoted(other)}, and the rule is for ${allowed.join(' or ')}`;
}

/** False only if the call certainly falls outside the conditions. */
export function mayMeetConditions(conditions: Conditions, call: HttpCall): boolean {
  const request = conditions.graphql && graphqlOf(call);
  if (typeof request === 'object' && !conditions.graphql?.includes(request.operation)) return false;
  const named = boundRepositories(conditions);
  if (!named) return true;
  const read = repositoriesRead(conditions, call);
  return typeof read === 'string' || read.some((name) => !isRepository(name) || isAmong(named, name));
}

/** True only if every call that meets `inner` meets `outer`. */
export function areConditionsInside(inner: Conditions = {}, outer: Conditions = {}): boolean {
  const isPart = (own?: string[], all?: string[]) =>
    !all || own?.every((item) => all.includes(item)) === true;
  const [own, allowed] = [boundRepositories(inner), boundRepositories(outer)];
  const isWithin = (name: string) => allowed?.some((other) => fitsName(other, name));
  return (
    isPart(inner.keys, outer.keys) &&
    (outer.without ?? []).every((name) => inner.without?.includes(name)) &&
    isPart(inner.graphql, outer.graphql) &&
    (!outer.log || inner.log !== undefined) &&
    (!allowed || (!inner.graphql === !outer.graphql && own?.every(isWithin) === true))
  );
}

export function repositoriesRead({ graphql }: Conditions, call: HttpCall): Repositories {
  if (!graphql) return repositoriesSearched(soleValue(call.parameters, 'q') ?? '');
  const request = graphqlOf(call);
  return typeof request === 'string' ? request : repositoriesQueried(request);
}

/** A body that cannot be read counts unless it has a type that is no form's. git compresses its longer requests. */
function mayHaveKey({ parameters, action }: HttpCall, name: string): boolean {
  if (parameters.anywhere.has(looseKey(name))) return true;
  const types = contentTypes(action.headers);
  return parameters.hidden && (types.length === 0 || types.some((type) => /urlencoded|multipart/.test(type)));
}

function otherKey(keys: string[], { parameters: { query, anywhere } }: HttpCall): string | undefined {
  const looseKeys = keys.map(looseKey);
  return (
    query.find(([name, value]) => name + value !== '' && !keys.includes(name))?.[0] ??
    [...anywhere.keys()].find((name) => !looseKeys.includes(name))
  );
}

const isRepository = (name: string) => /^[\w.-]+\/[\w.-]+$/.test(name);
const isAmong = (names: string[], name: string) =>
  isRepository(name) && names.some((other) => fitsName(other, name));

/** GitHub's names ignore case. */
function fitsName(pattern: string, name: string): boolean {
  const [wanted, given] = [pattern.toLowerCase(), name.toLowerCase()];
  return wanted.endsWith('*') ? given.startsWith(wanted.slice(0, -1)) : given === wanted;
}
