import type { Detail, Revealed } from '../../../server/src/features/timeline/protocol/page';
import { messageOf } from '../../../server/src/protocol/errors';
import type { AskExtension } from './feed';

/** The selected record. With an arrow key held down, only the latest selection is read. */
export class Inspector {
  seq?: number;
  detail?: Detail;
  /** Kept only while its record stays selected, and whole. */
  revealed?: Revealed;
  problem?: string;
  private isStale = false;
  private isReading = false;

  constructor(
    private readonly ask: AskExtension,
    private readonly changed: () => void,
  ) {}

  select(seq: number | undefined): void {
    this.seq = seq;
    if (seq === undefined) this.detail = this.revealed = this.problem = undefined;
    this.changed();
    this.refresh();
  }

  refresh(): void {
    this.isStale = true;
    void this.read();
  }

  async reveal(): Promise<void> {
    const { detail } = this;
    if (!detail) return;
    const seqs = concealedRecords(detail);
    const revealed = await this.ask({ ask: 'reveal', seqs });
    if (this.detail && identity(this.detail) === identity(detail)) this.revealed = revealed;
  }

  private async read(): Promise<void> {
    if (this.isReading) return;
    this.isReading = true;
    while (this.isStale && this.seq !== undefined) {
      this.isStale = false;
      try {
        this.show(await this.ask({ ask: 'detail', seq: this.seq }));
      } catch (error) {
        this.problem = messageOf(error);
      }
      this.changed();
    }
    this.isReading = false;
  }

  private show(detail: Detail): void {
    if (this.seq === undefined) return;
    if (this.detail && identity(this.detail) !== identity(detail)) this.revealed = undefined;
    this.detail = detail;
    this.problem = undefined;
  }
}

/** A call's protected values are in its first records, whichever of them is selected. */
export function concealedRecords({ record, call }: Detail): number[] {
  const records = [...call, record].filter(({ concealed }) => concealed.length > 0);
  return [...new Set(records.map(({ seq }) => seq))];
}

const identity = ({ record, call }: Detail) =>
  [record.hash, ...[record, ...call].flatMap(({ erased }) => erased)].join();
