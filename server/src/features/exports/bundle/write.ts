import { createHash } from 'node:crypto';
import { CurfewError } from '../../../protocol/errors';
import type { Entry } from '../../../store/ledger';
import { readCheckpoint } from '../../../verify/bundle/checkpoints';
import {
  evidenceEnd,
  evidenceStart,
  formatBundleLine,
  largestBundle,
  opening,
} from '../../../verify/bundle/format';
import type { Checkpoint } from '../../../verify/checkpoint';
import { tidyNote } from '../../../verify/outside';
import { History } from '../../report/history';
import type { ExportContext } from '../feature';
import type { Selection } from '../protocol/schema';
import { entriesAt, show } from '../reading';
import type { ExportSource, ExportSources } from '../sources';
import { askedFor, chooseRecords, mostRecords, tooLarge } from './choose';
import { writeReport } from './report';
import {
  changedMeanwhile,
  disclose,
  earlierCheckpoints,
  linkGiven,
  type Section,
  writeSection,
} from './section';

/** What goes into a bundle. The current ledger always has a section, since the export's own records are there. */
interface BundleContent {
  earlier: Section[];
  current: Section;
  /** The sources that have any of the records that were asked for. */
  matched: ExportSource[];
}

interface BundleRequest extends BundleContent {
  selection: Selection;
  /** The record of this export. */
  exported: Entry;
  reveal: boolean;
}

/** Room for the seal. */
const spareBytes = 2 ** 20;

/** `notes` are checkpoints that the bundle's reader holds. It throws, and records nothing, if there can be no such bundle. */
export async function chooseContent(
  context: ExportContext,
  sources: ExportSources,
  selection: Selection,
  notes: string[],
): Promise<BundleContent> {
  const { ledger, retention } = context;
  const matched: ExportSource[] = [];
  const earlier: Section[] = [];
  const sectionOf = async (source: ExportSource, isSearched: boolean): Promise<Section> => {
    const chosen = await chooseRecords(
      source,
      isSearched ? await askedFor(source, selection) : [],
      selection,
    );
    if (chosen.asked > 0) matched.push(source);
    const proofs = source.earlier?.frozen ?? ledger;
    const note = source.earlier ? proofs.checkpoints().at(-1) : await ledger.checkpoint();
    return {
      ...source,
      ...chosen,
      proofs,
      head: note === undefined ? note : readCheckpoint(note),
      checkpoints: [],
    };
  };
  for (const source of sources.list.filter((each) => each.earlier)) {
    const section = await sectionOf(source, true);
    if (section.asked > 0) earlier.push(section);
  }
  const current = await sectionOf(
    { ledger, retention },
    sources.list.some((each) => !each.earlier),
  );
  if (matched.length === 0) {
    const message = ['The ledger has no record of that.', ...(sources.gaps([]).incomplete ?? [])].join(' ');
    throw new CurfewError('not_found', message, 'See: curfew log');
  }
  const sections = [...earlier, current];
  if (sections.reduce((sum, { seqs }) => sum + seqs.length, 0) > mostRecords) throw tooLarge();

  const given = notes.map((note) => readCheckpoint(tidyNote(note)));
  const ownerOf = ({ origin }: Checkpoint) =>
    earlier.find(({ proofs }) => proofs.origin === origin) ?? current;
  for (const section of sections) {
    section.checkpoints = await linkGiven(
      section,
      given.filter((each) => ownerOf(each) === section),
    );
  }
  return { earlier, current, matched };
}

/** The report, the evidence, and last a record in the ledger that commits to both. */
export async function* writeBundle(
  context: ExportContext,
  request: BundleRequest,
): AsyncGenerator<string, number> {
  const { ledger, recorder } = context;
  const { verifierKey } = ledger;
  const head = readCheckpoint(await ledger.checkpoint());
  const current = { ...request.current, head, seqs: [...request.current.seqs, request.exported.seq] };
  const hash = createHash('sha256');
  let bytes = spareBytes;
  for await (const text of writeContent(context, { ...request, current }, head)) {
    hash.update(text);
    bytes += Buffer.byteLength(text);
    if (bytes > largestBundle) throw tooLarge();
    yield text;
  }

  const records = [...request.earlier, current].reduce((sum, { seqs }) => sum + seqs.length, 0);
  const sha256 = hash.digest('hex');
  const sealed = await recorder.record({
    kind: 'bundle_sealed',
    export: request.exported.seq,
    records,
    sha256,
  });
  const last = readCheckpoint(await ledger.checkpoint());
  if (ledger.verifierKey !== verifierKey) throw changedMeanwhile('The signing key changed');
  const consistency = await ledger.consistencyProof(head.size, last.size);
  yield formatBundleLine({
    seal: await disclose(current, sealed.seq, last, []),
    checkpoint: last.note,
    consistency,
  });
  yield `${evidenceEnd}\n`;
  return records;
}

async function* writeContent(
  context: ExportContext,
  request: BundleRequest,
  head: Checkpoint,
): AsyncGenerator<string> {
  const { earlier, current, reveal, exported } = request;
  const sections = [...earlier, current];
  const history = new History(context, { reveal });
  const ledgers = await context.shown.earlier();
  for (const section of sections) {
    section.checkpoints.unshift(...(await earlierCheckpoints(section)));
    const { ledger, seqs, before } = section;
    const chosen = seqs.filter((seq) => seq < before);
    const described = ledgers.find(({ name }) => name === section.earlier?.name);
    await history.read(ledger, entriesAt(ledger, chosen), before, described);
  }
  async function* shown(which: (section: Section) => number[]) {
    for (const section of sections) {
      for await (const entry of entriesAt(section.ledger, which(section)))
        yield await show(section, entry, reveal);
    }
  }

  yield `${opening(earlier.length > 0 || request.selection.calls ? 2 : 1)}\n`;
  yield* writeReport({
    selection: request.selection,
    exported: await show(current, exported, false),
    verifierKey: context.ledger.verifierKey,
    head,
    earlier: current.checkpoints,
    earlierLedgers: earlier,
    history,
    milestones: shown(({ milestones }) => milestones),
    records: shown(({ seqs, envelopes }) => seqs.filter((seq) => !envelopes.has(seq))),
  });
  yield `${evidenceStart}\n`;
  for (const section of sections) yield* writeSection(section, reveal);
}
