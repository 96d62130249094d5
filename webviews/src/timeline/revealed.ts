import { timelineLimits } from '../../../server/src/features/timeline/protocol/limits';
import type { RevealedRecord } from '../../../server/src/features/timeline/protocol/methods';
import type { BrokerReader } from '../../../server/src/features/timeline/protocol/page';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { submittedText } from '../../../server/src/words/call';
import type { Row } from './rows';

/** The protected values that this page has been given. They stay until Hide, and are never saved. */
export class Revealed {
  /** By the record's hash, which no record of another ledger shares. */
  private readonly parts = new Map<string, RevealedRecord>();

  constructor(private readonly broker: BrokerReader) {}

  get isEmpty(): boolean {
    return this.parts.size === 0;
  }

  /** A part that retention has erased since is left out. */
  of({ hash, concealed }: LogRecord): RevealedRecord | undefined {
    const parts = concealed.length > 0 ? this.parts.get(hash) : undefined;
    const ifKept = (name: 'protected' | 'diagnostic') =>
      concealed.includes(name) ? parts?.[name] : undefined;
    return parts && { ...parts, protected: ifKept('protected'), diagnostic: ifKept('diagnostic') };
  }

  /** The command or the URL of a row's call. */
  textOf({ records, lead }: Row): string | undefined {
    if (lead.call === undefined) return undefined;
    for (const parts of records.map((record) => this.of(record))) {
      const text = submittedText(parts?.protected);
      if (text !== undefined) return parts?.cut ? `${text}…` : text;
    }
    return undefined;
  }

  /** In lower case. A URL's ids are there decoded too, as a person would type them. */
  searchedText(row: Row): string {
    const ids = row.records.flatMap((record) => this.of(record)?.protected?.identifiers ?? []) as string[];
    return [this.textOf(row), ...ids].join('\n').toLowerCase();
  }

  /** The rows of whose command or URL only the start has been revealed. */
  cutIn(rows: Row[]): Row[] {
    return rows.filter(({ records }) => records.some((record) => this.of(record)?.cut));
  }

  /** For each row that has something still to reveal, the records that have it. */
  hiddenIn(rows: Row[]): LogRecord[][] {
    const isHidden = ({ hash, concealed, probe }: LogRecord) =>
      concealed.length > 0 && !probe && !this.parts.has(hash);
    return rows.map(({ records }) => records.filter(isHidden)).filter(({ length }) => length > 0);
  }

  /** Reveals as many as one look may cover, from the start. The ledger gets one record of it. */
  async reveal(wanted: LogRecord[], ledger: string | undefined): Promise<void> {
    const hashes = new Map(wanted.slice(0, timelineLimits.revealed).map(({ seq, hash }) => [seq, hash]));
    const { records } = await this.broker.request('timeline/reveal', { ledger, seqs: [...hashes.keys()] });
    for (const record of records) this.parts.set(hashes.get(record.seq) ?? '', record);
  }

  hide(): void {
    this.parts.clear();
  }
}
