import type { Entry } from '../../store/ledger';
import type { LogRecord } from '../../protocol/methods/log';
import { Captures } from './captures';
import { Corrections } from './corrections';
import { Holds } from './holds';
import { Leaps } from './leaps';
import { PolicyBook } from './policy';

/** Retention's projections, before any record. Each holds governance records alone. */
export function emptyBooks() {
  return {
    policy: new PolicyBook(),
    holds: new Holds(),
    corrections: new Corrections(),
    captures: new Captures(),
    leaps: new Leaps(),
  };
}
export type Books = ReturnType<typeof emptyBooks>;

/** What every view and export shows beside a record. */
export function annotations(books: Books, entry: Entry): Pick<LogRecord, 'corrections' | 'holds'> {
  const [corrections, holds] = [books.corrections.of(entry), books.holds.casesOf(entry)];
  return { ...(corrections.length > 0 && { corrections }), ...(holds.length > 0 && { holds }) };
}
