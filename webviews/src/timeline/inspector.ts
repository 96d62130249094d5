import type { Lane } from '../../../server/src/features/timeline/protocol/methods';
import type { BrokerReader } from '../../../server/src/features/timeline/protocol/page';
import { CurfewError, messageOf } from '../../../server/src/protocol/errors';
import type { Result } from '../../../server/src/protocol/methods';
import type { LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';
import { longestId } from './finder';
import { recordOf, textOf } from './rows';

export interface Detail {
  record: LogRecord;
  /** The records of its grant's request, decision, end and closure, and what the picture knows of that grant. */
  grant: LogRecord[];
  lane?: Lane;
  /** The records of the same call, oldest first. */
  call: LogRecord[];
  /** The record of the run's start. */
  run?: LogRecord;
}

/** A call's captured content, or why it cannot be shown. */
export type Transcript = { call: string } & (Result<'capture/read'> | { problem: string });

/** The selected record. With an arrow key held down, only the latest selection is read. */
export class Inspector {
  seq?: number;
  detail?: Detail;
  transcript?: Transcript;
  problem?: string;
  private ledger?: string;
  /** Once a person has asked for one transcript, each call that they select shows its own. */
  wantsTranscripts = false;
  private isStale = false;
  private isReading = false;

  constructor(
    private readonly broker: BrokerReader,
    private readonly changed: () => void,
  ) {}

  select(seq: number | undefined, ledger?: string): void {
    [this.seq, this.ledger] = [seq, ledger];
    if (seq === undefined) this.detail = this.transcript = this.problem = undefined;
    this.changed();
    this.refresh();
  }

  showTranscripts(wanted: boolean): void {
    this.wantsTranscripts = wanted;
    this.transcript = undefined;
    this.refresh();
  }

  refresh(): void {
    this.isStale = true;
    void this.read();
  }

  private async read(): Promise<void> {
    if (this.isReading) return;
    this.isReading = true;
    while (this.isStale && this.seq !== undefined) {
      this.isStale = false;
      try {
        const detail = await detailOf(this.broker, this.seq, this.ledger);
        this.show(detail, await this.transcriptOf(detail));
      } catch (error) {
        this.problem = messageOf(error);
        // The pane's buttons must not act on a record that is no longer the selected one.
        if (this.detail?.record.seq !== this.seq) this.detail = this.transcript = undefined;
      }
      this.changed();
    }
    this.isReading = false;
  }

  private show(detail: Detail, transcript: Transcript | undefined): void {
    if (this.seq === undefined) return;
    [this.detail, this.problem] = [detail, undefined];
    this.transcript = this.wantsTranscripts ? transcript : undefined;
  }

  /** The ledger records each read, so one is kept for as long as its call is selected. */
  private async transcriptOf(detail: Detail): Promise<Transcript | undefined> {
    const call = textOf(detail.record.call);
    if (!this.wantsTranscripts || call === undefined || !hasTranscript(detail)) return undefined;
    if (this.transcript?.call === call) return this.transcript;
    return this.broker.request('capture/read', { call, ledger: this.ledger }).then(
      (read) => ({ call, ...read }),
      (error: unknown) => ({ call, problem: messageOf(error) }),
    );
  }
}

export function hasTranscript({ call }: Detail): boolean {
  const result = recordOf(call, 'call_result');
  return result?.captured_for !== undefined && !result.erased.includes('capture');
}

/** A record, with the links of its chain. Retention may have erased any of them. */
export async function detailOf(broker: BrokerReader, seq: number, ledger?: string): Promise<Detail> {
  const read = async (filter: LogFilter, limit: number) =>
    (await broker.request('log/read', { ...filter, ledger, limit })).records;
  const [record] = await read({ after: seq - 1, before: seq + 1 }, 1);
  if (!record) throw new CurfewError('not_found', `The ledger has no record ${seq}.`);
  const [grant, run, call] = [record.grant, record.run, record.call].map(textOf);
  // A refusal's record has whatever the agent gave as its grant.
  const isId = grant && grant.length <= longestId;
  const [ofGrant, drawn, started, ofCall] = await Promise.all([
    isId ? read({ grant, kind: grantKinds }, 20) : [],
    isId ? broker.request('timeline/read', { grant, ledger }) : undefined,
    run ? read({ run, kind: ['run_started'] }, 1) : [],
    call ? read({ call }, 20) : [],
  ]);
  return { record, grant: ofGrant, lane: drawn?.lanes[0], call: ofCall, run: started[0] };
}

const grantKinds = ['grant_requested', 'grant_approved', 'grant_denied', 'grant_ended', 'grant_closed'];
