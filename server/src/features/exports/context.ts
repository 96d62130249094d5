import type { Entry, FullLedger, Query } from '../../store/ledger';
import type { Recorder } from '../../core/recorder';
import type { Clock } from '../../platform/clock';
import type { Files } from '../../platform/files';
import type { Secrets } from '../../platform/secrets';
import type { LogFilter, LogRecord } from '../../protocol/methods/log';
import type { Books } from '../retention/books';

/** What this folder needs of the broker. */
export interface Context {
  home: string;
  dist: string;
  ledger: FullLedger;
  recorder: Recorder;
  vault: Secrets;
  books: Books;
  clock: Clock;
  files: Files;
  /** A record as the log shows it, with its corrections and holds. */
  view: (entry: Entry) => LogRecord;
  queryOf: (filter: LogFilter) => Query;
  /** Tells those who watch that the overview has changed. */
  changed: () => void;
  report: (error: unknown) => void;
}
