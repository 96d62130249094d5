/** What the ledger keeps of a call that a route matches. */
import type { LoggedFacts } from '../../../core/rules/matcher';
import { redact } from '../../../core/rules/redact';
import { searchable } from '../../matching';
import type { HttpCall } from './call';
import { boundRepositories, repositoriesRead } from './conditions';
import { graphqlOf } from './graphql';
import { fillingOf } from './match';
import { looseKey, type Pair, soleAction, soleValue } from './parameters';
import type { Route } from './route';

const most = { valuesOfKey: 20, characters: 4096 };

/** `route` is the most precise of those that match. */
export function factsOf(call: HttpCall, route: Route, matches: Route[]): LoggedFacts {
  const filling = fillingOf(route, call);
  const { method } = call.action;
  const { conditions } = route;
  const request = conditions?.graphql && graphqlOf(call);
  const graphql = typeof request === 'object' ? request : undefined;
  const action = route.actions ? ` action=${soleAction(call.parameters) ?? ''}` : '';
  const ending = action + (graphql ? ` graphql=${graphql.operation}` : '');

  const named = namedPairs(
    call,
    matches.flatMap((match) => match.query.map(({ key }) => key)),
  );
  const optional = new Set(matches.flatMap((match) => match.conditions?.log ?? []));
  for (const [key] of named) optional.delete(key);
  const logged = [...optional].flatMap((key) => loggedPairs(call, key));
  const values = { ...filling.values };
  for (const [key, value] of logged) values[key] ??= value;
  if (graphql) values.query = fitForLog(graphql.text);
  const read = conditions && boundRepositories(conditions) ? repositoriesRead(conditions, call) : [];

  const query = queryText([...named, ...logged]);
  const valuesIn = (address: string) => new URL(address, call.action.url).searchParams.size;
  const inUrl = call.action.url.includes('?') ? valuesIn(call.action.url) : 0;
  const withForm = optional.size > 0 ? [...call.parameters.anywhere.values()].flat().length : 0;
  const omitsSome = Math.max(inUrl, withForm) > named.length + logged.length;
  return {
    operation: `${method} ${templateFor(route, call)}${ending}`,
    submitted: `${method} ${call.path}${query}${ending}`,
    ...(omitsSome && { query_omitted: true }),
    identifiers: searchable([
      ...filling.identifiers,
      ...logged.map(([, value]) => value),
      ...(Array.isArray(read) ? read : []),
    ]),
    ...(Object.keys(values).length > 0 && { values }),
  };
}

/** A choice is one of the rule's own words, so the long-lived record may say which. */
function templateFor({ template, segments }: Route, call: HttpCall): string {
  if (!template.includes('=')) return template;
  const chosen = (index: number) => {
    const part = segments[index];
    return typeof part === 'object' && part.choices ? call.splitPath.segments[index] : undefined;
  };
  return template
    .split('/')
    .map((text, index) => chosen(index - 1) ?? text)
    .join('/');
}

/** Those of the keys that the query has once. */
export function namedPairs(call: HttpCall, keys: string[]): Pair[] {
  return [...new Set(keys)].flatMap((key): Pair[] => {
    const value = soleValue(call.parameters, key);
    return value === undefined ? [] : [[key, value]];
  });
}

function loggedPairs({ parameters }: HttpCall, key: string): Pair[] {
  const values = parameters.anywhere.get(looseKey(key)) ?? [];
  return values.slice(0, most.valuesOfKey).map((value) => [key, fitForLog(value)]);
}

/** It is redacted here because percent-encoding would hide a secret from the gate's redaction. */
function fitForLog(value: string): string {
  const start = redact(value.slice(0, most.characters)).replace(/\p{Cs}/gu, '');
  return value.length > most.characters ? `${start}…[cut]` : start;
}

export const withoutStars = (text: string) => text.replaceAll('*', '%2A');

export function queryText(pairs: Pair[]): string {
  const fields = pairs.map((pair) => pair.map(encodeURIComponent).join('='));
  return pairs.length > 0 ? withoutStars(`?${fields.join('&')}`) : '';
}
