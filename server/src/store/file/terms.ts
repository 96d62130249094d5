/** Searching: a record has terms, and a query asks for them. */
import { sideClasses } from '../../verify/envelope';
import type { Entry, Query } from '../ledger';

const plainFields = ['grant', 'task', 'run', 'call', 'target', 'outcome', 'captured_for'] as const;
const personFields = ['subject', 'approver', 'by'];
/** Past this, it is quicker to split a record's terms than to search them for each that is wanted. */
const longestSearchedGroup = 12;

/** A query, without its order and paging. Each lower bound is included, and each upper bound is not. */
export interface SearchFilter {
  /** A match has one term of every group. */
  groups: string[][];
  since: number;
  until: number;
  from: number;
  to: number;
}

/** What a search knows of a record. */
export interface Searchable {
  time: number;
  /** A line each. A journal's worth stays in memory, and one string is a third the size of a list. */
  terms: string;
}

/** Many records' `Searchable`, in a form that is quick to send to a worker. */
export interface Columns {
  times: Float64Array;
  terms: string[];
}

export function columnsOf(rows: Searchable[]): Columns {
  return { times: new Float64Array(rows.map(({ time }) => time)), terms: rows.map(({ terms }) => terms) };
}

/** Holds no newline, whatever the value. Tasks match in upper or lower case. */
function term(field: string, value: string | number): string {
  return `${field}:${JSON.stringify(field === 'task' ? String(value).toLowerCase() : String(value))}`;
}

export function searchableOf(entry: Entry): Searchable {
  const terms: string[] = [];
  const add = (field: string, value: unknown) => {
    if (typeof value === 'string' || typeof value === 'number') terms.push(term(field, value));
    else if (Array.isArray(value)) for (const each of value) add(field, each);
  };
  if (entry.event) add('holding', entry.class);
  for (const name of sideClasses) if (entry[name]) add('holding', name);
  add('kind', entry.event?.kind);
  for (const field of plainFields) add(field, entry.event?.[field]);
  for (const field of personFields) add('person', entry.event?.[field]);
  add('identifier', entry.protected?.identifiers);
  return { time: Date.parse(entry.time), terms: joinTerms(terms) };
}

export function filterOf(query: Query, size: number): SearchFilter {
  const groups = (['kind', ...plainFields, 'person', 'identifier', 'holding'] as const).flatMap((field) => {
    const wanted = query[field];
    return wanted === undefined ? [] : [[wanted].flat().map((value) => term(field, value))];
  });
  return {
    groups,
    since: query.since ?? Number.MIN_SAFE_INTEGER,
    until: query.until ?? Number.MAX_SAFE_INTEGER,
    from: Math.floor(query.after ?? -1) + 1,
    to: Math.min(Math.ceil(query.before ?? size), size),
  };
}

function joinTerms(terms: string[]): string {
  return ['', ...terms, ''].join('\n');
}

export function splitTerms(terms: string): string[] {
  return terms.split('\n').slice(1, -1);
}

/** `from` and `to` are left to the caller. */
export function matcher({ groups, since, until }: SearchFilter): (record: Searchable) => boolean {
  const tests = groups.map((group) => {
    if (group.length > longestSearchedGroup) {
      const wanted = new Set(group);
      return (terms: string) => splitTerms(terms).some((each) => wanted.has(each));
    }
    const wanted = group.map((each) => joinTerms([each]));
    return (terms: string) => wanted.some((each) => terms.includes(each));
  });
  return ({ time, terms }) => time >= since && time < until && tests.every((test) => test(terms));
}
