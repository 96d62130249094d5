import type { ShownQuery, ShownRecords } from '../../fronts/rpc/shown-records';
import type { EarlierLedger } from '../../protocol/methods/log';
import { type Entry, type Projection, type ReadableLedger, readInOrder } from '../../store/ledger';
import { matchWholeCalls } from '../whole-calls';
import { earlierLedgers } from './earlier-ledgers';
import { type LedgerViews, replayInto } from './ledger-views';

/** Reads through a ledger's view, and takes a new one when it meets damage. `ShownRecords` has the contracts. */
export class VisibleRecords implements ShownRecords {
  constructor(
    private readonly views: LedgerViews,
    private readonly name?: string,
  ) {}

  of(name: string | undefined): ShownRecords {
    return new VisibleRecords(this.views, name);
  }

  view() {
    return this.views.open(this.name);
  }

  async damage() {
    if (this.name === undefined) return (await this.view()).frozen?.damage;
    return (await this.earlier()).find(({ name }) => name === this.name)?.damage;
  }

  read(query: ShownQuery): AsyncGenerator<Entry> {
    return this.resuming((records, last, given) => {
      if (last === undefined) return search(records, query);
      const rest = query.newestFirst ? { before: last } : { after: last };
      return search(records, { ...query, ...rest, offset: 0, limit: (query.limit ?? Infinity) - given });
    });
  }

  readEach(seqs: readonly number[]): AsyncGenerator<Entry> {
    return this.resuming((records, last = -1) => records.readEach(seqs.filter((seq) => seq > last)));
  }

  async count(query: ShownQuery): Promise<number> {
    const { records, frozen } = await this.view();
    return count(records, query).catch(async (error: unknown) => {
      const next = await this.view();
      if (next.frozen === frozen) throw error;
      return count(next.records, query);
    });
  }

  replay(projections: readonly Projection[]): Promise<void> {
    return replayInto(this, projections);
  }

  async ledgerOf(query: ShownQuery): Promise<string | undefined> {
    const earlier = await this.views.folders.earlier();
    if (earlier.length === 0) return undefined;
    for (const name of [undefined, ...earlier.reverse()])
      if ((await this.of(name).count(query)) > 0) return name;
    return undefined;
  }

  earlier(): Promise<EarlierLedger[]> {
    return earlierLedgers(this.views.folders, this.of(undefined));
  }

  /** `rest` reads on after the record `last`, once `given` records have been given. */
  private async *resuming(
    rest: (records: ReadableLedger, last: number | undefined, given: number) => AsyncIterable<Entry>,
  ): AsyncGenerator<Entry> {
    const { records, frozen } = await this.view();
    let [last, given] = [undefined as number | undefined, 0];
    try {
      for await (const entry of rest(records, last, given)) {
        [last, given] = [entry.seq, given + 1];
        yield entry;
      }
    } catch (error) {
      const next = await this.view();
      if (next.frozen === frozen) throw error;
      yield* rest(next.records, last, given);
    }
  }
}

async function* search(records: ReadableLedger, { wholeCalls, ...query }: ShownQuery): AsyncGenerator<Entry> {
  if (!wholeCalls || query.identifier === undefined) {
    yield* records.read(query);
    return;
  }
  const { newestFirst, offset = 0, limit = Infinity } = query;
  const seqs = [...(await matchWholeCalls(records, query))];
  yield* readInOrder(records, (newestFirst ? seqs.reverse() : seqs).slice(offset, offset + limit));
}

async function count(records: ReadableLedger, { wholeCalls, ...query }: ShownQuery): Promise<number> {
  if (!wholeCalls || query.identifier === undefined) return records.count(query);
  return (await matchWholeCalls(records, query)).count;
}
