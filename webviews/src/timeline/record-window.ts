import type { BrokerReader } from '../../../server/src/features/timeline/protocol/page';
import type { LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';

export const pageLength = 1000;
/** The most records that the page keeps for one filter. */
export const mostRecords = 100_000;

/** The newest records that a filter finds, with no gap. It reads each of them once. */
export class RecordWindow {
  /** Newest first. */
  records: LogRecord[] = [];
  /** The filter may find older records than these. */
  isCut = true;

  constructor(
    private readonly broker: BrokerReader,
    private readonly filter: LogFilter,
  ) {}

  /** Takes in what is new, then reads back until it has `depth` records. */
  async update(depth: number): Promise<void> {
    const newest = this.records[0]?.seq;
    if (newest === undefined) this.isCut = true;
    else if (this.filter.before === undefined) {
      const fresh = await this.read({ after: newest }, depth);
      const all = fresh.isCut ? fresh.records : [...fresh.records, ...this.records];
      this.isCut ||= fresh.isCut || all.length > mostRecords;
      this.records = all.slice(0, mostRecords);
    }
    if (!this.isCut || this.records.length >= depth) return;
    const before = this.records.at(-1)?.seq ?? this.filter.before;
    const older = await this.read({ before }, depth - this.records.length);
    this.records = this.records.concat(older.records);
    this.isCut = older.isCut;
  }

  private async read({ after, before }: Pick<LogFilter, 'after' | 'before'>, most: number) {
    const records: LogRecord[] = [];
    while (records.length < most) {
      const bounds = { after, before: records.at(-1)?.seq ?? before, newest_first: true, limit: pageLength };
      const page = await this.broker.request('log/read', { ...this.filter, ...bounds });
      records.push(...page.records);
      if (page.records.length < pageLength) return { records, isCut: false };
    }
    return { records, isCut: true };
  }
}
