import { redact } from '../../core/rules';
import { queryOf } from '../../fronts/rpc/handlers/log';
import { newId } from '../../platform/ids';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import type { Entry } from '../../store/ledger';
import { faulted } from '../../store/unavailable';
import { SeqSet } from '../seq-set';
import { linkGiven, writeBundle } from './bundle/write';
import { caseQueries, chooseRecords } from './bundle/choose';
import { csvHeading, csvRow } from './csv';
import type { ExportContext } from './feature';
import { ocsfEvent } from './ocsf';
import type { ExportFormat, Selection } from './protocol/schema';
import { entries, entriesAt, show, type ExportedRecord } from './reading';

/** A file's text, and then how many records it holds. */
type ExportText = AsyncGenerator<string, number>;

const pieceLength = 128 * 1024;
const openPerReader = 8;

/** Exports in progress. Each belongs to the connection that opened it, and goes with it. */
export class Exporter {
  private readonly byReader = new WeakMap<object, Map<string, ExportText>>();

  constructor(private readonly context: ExportContext) {}

  async open(reader: object, by: string, params: Params<'export/open'>): Promise<Result<'export/open'>> {
    const { ledger, recorder } = this.context;
    const { format, reveal = false, reason, checkpoints = [], ...selection } = params;
    if (ledger.fault) throw faulted(ledger);
    if (format !== 'bundle' && checkpoints.length > 0) {
      throw invalid('Only a bundle can be tied to a checkpoint.', 'Leave the checkpoint out.');
    }
    const { identifier, ...named } = selection;
    const record = () =>
      recorder.record({
        ...{ kind: 'exported', by, format, selection: named, revealed: reveal },
        reason: reason && redact(reason),
        protected: identifier === undefined ? undefined : { identifiers: [identifier] },
      });

    let writing: ExportText;
    if (format === 'bundle') {
      const given = await linkGiven(ledger, checkpoints);
      const choice = await chooseRecords(this.context, selection);
      writing = writeBundle(this.context, { ...choice, selection, given, reveal, exported: await record() });
    } else {
      const matches = await this.select(selection);
      await record();
      writing = this.writeList(format, matches, reveal);
    }

    const id = newId('x');
    const others = [...(this.byReader.get(reader) ?? [])].slice(1 - openPerReader);
    this.byReader.set(reader, new Map([...others, [id, writing]]));
    return { export: id };
  }

  /** A failure ends the export, so that no file can come out with a piece missing. */
  async read(reader: object, id: string): Promise<Result<'export/read'>> {
    const writing = this.byReader.get(reader)?.get(id);
    if (!writing) throw new CurfewError('not_found', 'That export is not open.', 'Start it again.');
    this.byReader.get(reader)?.delete(id);
    let text = '';
    while (text.length < pieceLength) {
      const next = await writing.next();
      if (next.done) return { text, done: { records: next.value } };
      text += next.value;
    }
    this.byReader.get(reader)?.set(id, writing);
    return { text };
  }

  /** The matches among the records so far. */
  private async select({ case: name, ...filter }: Selection): Promise<AsyncIterable<Entry>> {
    const { ledger, clock } = this.context;
    const query = {
      ...queryOf(filter, clock.now()),
      before: Math.min(filter.before ?? Infinity, ledger.size),
    };
    if (name === undefined) return entries(ledger, query);
    const held = await SeqSet.matching(ledger, await caseQueries(this.context, name), query.before);
    held.intersect(await SeqSet.matching(ledger, [query], query.before));
    return entriesAt(ledger, held);
  }

  private async *writeList(
    format: Exclude<ExportFormat, 'bundle'>,
    matches: AsyncIterable<Entry>,
    reveal: boolean,
  ): ExportText {
    const { origin } = this.context.ledger;
    const line = {
      jsonl: (record: ExportedRecord) => `${JSON.stringify(record)}\n`,
      ocsf: (record: ExportedRecord) => `${JSON.stringify(ocsfEvent(record, origin))}\n`,
      csv: csvRow,
    }[format];
    if (format === 'csv') yield csvHeading;
    let count = 0;
    for await (const entry of matches) {
      yield line(await show(this.context, entry, reveal));
      count++;
    }
    return count;
  }
}
