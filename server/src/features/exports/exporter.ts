import { redact } from '../../core/rules';
import { queryOf } from '../../fronts/rpc/handlers/log';
import { newId } from '../../platform/ids';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import type { Entry } from '../../store/ledger';
import { faulted } from '../../store/unavailable';
import { SeqSet } from '../seq-set';
import { matchWholeCalls } from '../whole-calls';
import { caseQueries } from './bundle/choose';
import { chooseContent, writeBundle } from './bundle/write';
import { csvHeading, csvRow } from './csv';
import type { ExportContext } from './feature';
import { ocsfEvent } from './ocsf';
import type { ExportFormat, ExportGaps, Selection } from './protocol/schema';
import { entries, entriesAt, show } from './reading';
import { type ExportSource, ExportSources } from './sources';

/** A file's text, and then how many records it holds. */
type ExportText = AsyncGenerator<string, number>;

interface OpenExport {
  text: ExportText;
  gaps: ExportGaps;
}

interface Found {
  source: ExportSource;
  count: number;
  matches: AsyncIterable<Entry> | Entry[];
}

const pieceLength = 128 * 1024;
const openPerReader = 8;

/** Exports in progress. Each belongs to the connection that opened it, and goes with it. */
export class Exporter {
  private readonly byReader = new WeakMap<object, Map<string, OpenExport>>();

  constructor(private readonly context: ExportContext) {}

  async open(reader: object, by: string, params: Params<'export/open'>): Promise<Result<'export/open'>> {
    const { ledger, recorder } = this.context;
    const { format, reveal = false, reason, checkpoints = [], ...selection } = params;
    if (ledger.fault) throw faulted(ledger);
    if (format !== 'bundle' && checkpoints.length > 0) {
      throw invalid('Only a bundle can be tied to a checkpoint.', 'Leave the checkpoint out.');
    }
    const { identifier, ...named } = selection;
    const sources = await ExportSources.of(this.context, selection);
    const record = (matched: ExportSource[]) => {
      const ledgers = matched.flatMap(({ earlier }) => earlier?.name ?? []);
      return recorder.record({
        ...{ kind: 'exported', by, format, selection: named, revealed: reveal },
        reason: reason && redact(reason),
        ledgers: ledgers.length > 0 ? ledgers : undefined,
        ...sources.gaps(matched),
        protected: identifier === undefined ? undefined : { identifiers: [identifier] },
      });
    };

    let writing: OpenExport;
    if (format === 'bundle') {
      const content = await chooseContent(this.context, sources, selection, checkpoints);
      const exported = await record(content.matched);
      const text = writeBundle(this.context, { ...content, selection, reveal, exported });
      writing = { text, gaps: sources.gaps(content.matched) };
    } else {
      const found = await Promise.all(sources.list.map((source) => this.select(source, selection)));
      const matched = found.filter(({ count }) => count > 0).map(({ source }) => source);
      const [exported, gaps] = [await record(matched), sources.gaps(matched)];
      // The file has to say for itself that it is not whole.
      if (gaps.incomplete) found.unshift({ source: this.context, count: 1, matches: [exported] });
      writing = { text: this.writeList(format, found, reveal), gaps };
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
      const next = await writing.text.next();
      if (next.done) return { text, done: { records: next.value, ...writing.gaps } };
      text += next.value;
    }
    this.byReader.get(reader)?.set(id, writing);
    return { text };
  }

  /** The matches among the records so far. */
  private async select(source: ExportSource, { case: name, ...filter }: Selection): Promise<Found> {
    const { ledger } = source;
    const query = {
      ...queryOf(filter, this.context.clock.now()),
      before: Math.min(filter.before ?? Infinity, ledger.size),
    };
    if (name === undefined && query.identifier === undefined) {
      return { source, count: await ledger.count(query), matches: entries(ledger, query) };
    }
    const seqs = await (query.identifier === undefined
      ? SeqSet.matching(ledger, [query])
      : matchWholeCalls(ledger, query));
    if (name !== undefined) seqs.intersect(await SeqSet.matching(ledger, await caseQueries(source, name)));
    return { source, count: seqs.count, matches: entriesAt(ledger, seqs) };
  }

  private async *writeList(
    format: Exclude<ExportFormat, 'bundle'>,
    found: Found[],
    reveal: boolean,
  ): ExportText {
    if (format === 'csv') yield csvHeading;
    let count = 0;
    for (const { source, matches } of found) {
      const { origin } = source.earlier?.frozen ?? this.context.ledger;
      for await (const entry of matches) {
        const record = await show(source, entry, reveal);
        yield format === 'csv'
          ? csvRow(record)
          : `${JSON.stringify(format === 'ocsf' ? ocsfEvent(record, origin) : record)}\n`;
        count++;
      }
    }
    return count;
  }
}
