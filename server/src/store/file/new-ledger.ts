/** Starts a ledger: a store's first, or a successor. Either is built aside and then renamed into place. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { isoTime } from '../../platform/clock';
import { replaceFile, syncFolder } from '../../platform/files';
import { Chain } from '../../verify/chain';
import { checkpointText } from '../../verify/checkpoint';
import { CheckpointCheck } from '../../verify/checkpoint-check';
import {
  checkpointsName,
  ifPresent,
  journalPath,
  listRecordFiles,
  readStoredNotes,
} from '../../verify/folder';
import { formatLine } from '../../verify/journal';
import { walkRecords } from '../../verify/walk';
import type { Draft, Fields, Handover, KnownRecord } from '../ledger';
import { pendingRecord, encodeRecord, type PendingRecord } from './record';
import { salvageGovernance } from './salvage';
import { SegmentWorker } from './segment-worker';
import { cacheDir, ledgerDir, type LedgerState, type StoreContext } from './state';

type NewLedgerContext = Pick<StoreContext, 'home' | 'files' | 'clock' | 'keys'>;

const nextDir = (home: string) => join(home, 'ledger.next');

/** Writes genesis, then `rest`, under a checkpoint. `promoteNext` makes it the ledger. */
export async function buildNextLedger(
  store: NewLedgerContext,
  origin: string,
  verifierKey: string,
  rest: PendingRecord[] = [],
) {
  const { home, files, clock, keys } = store;
  const named = { origin, verifier_key: verifierKey };
  const draft: Draft = { class: 'governance', event: { kind: 'genesis', ...keys.owner, ...named } };
  const chain = new Chain();
  const lines = [pendingRecord(draft, isoTime(clock.now()), { type: 'genesis', ...named }), ...rest].map(
    (content) => {
      const record = encodeRecord(keys.data, content, chain.size, chain.last);
      chain.add(record);
      return formatLine(0, record.stored);
    },
  );
  const note = keys.sign(verifierKey, checkpointText(origin, { size: chain.size, root: chain.tree.root() }));
  await files.rm(nextDir(home), { recursive: true, force: true });
  await files.mkdir(nextDir(home), { recursive: true, mode: 0o700 });
  await replaceFile(files, journalPath(nextDir(home), 0), Buffer.concat(lines));
  await replaceFile(files, join(nextDir(home), checkpointsName), note);
  await syncFolder(files, home);
  return note;
}

/** Does nothing unless there is no ledger, and a whole one is waiting. */
export async function promoteNext({ home, files }: Pick<StoreContext, 'home' | 'files'>): Promise<void> {
  if (await ifPresent(files.stat(ledgerDir(home)))) return;
  if (!(await ifPresent(files.stat(join(nextDir(home), checkpointsName))))) return;
  await files.rename(nextDir(home), ledgerDir(home));
  await syncFolder(files, home);
}

interface SuccessionTerms extends Handover {
  anchored: string | undefined;
  /** How many records the ledger is known to have had. */
  knownSize: number;
  fields: Fields;
}

/** The ledger must be closed. A crash leaves the old one in place, or the new. */
export async function buildSuccessor(
  store: StoreContext,
  state: LedgerState,
  { anchored, knownSize, fields, unwritten = [], remembered = [] }: SuccessionTerms,
) {
  const { home, files, clock, keys } = store;
  const { carried, lastGood } = await readWhatIsLeft(store, state, remembered);
  const time = isoTime(clock.now());
  for (const draft of unwritten) if (draft.class === 'governance') carried.push(pendingRecord(draft, time));
  const id = randomBytes(4).toString('hex');
  const keptAs = `ledger-${time.replace(/[-:]|\.\d+/g, '')}-${id}`;
  const event = {
    ...fields,
    kind: 'succession',
    fault: state.fault,
    previous_origin: state.chain.origin || undefined,
    previous_size: knownSize,
    last_good_size: lastGood?.size ?? 0,
    kept_as: keptAs,
    carried: carried.length,
  };
  const open = { type: 'succession', checkpoint: lastGood?.note ?? null, carried: carried.length } as const;
  const origin = `${keys.name}/${id}`;
  const contents = [...carried, pendingRecord({ class: 'governance', event }, time, open)];
  const note = await buildNextLedger(store, origin, keys.usable(state.verifierKey), contents);
  await keys.retireAnchor(origin, anchored);
  await files.rm(cacheDir(home), { recursive: true, force: true });
  await ifPresent(files.rename(ledgerDir(home), join(home, keptAs)));
  await promoteNext(store);
  return { note, keptAt: join(home, keptAs), carried: carried.length };
}

/** Reads the files afresh, since damage may have come after the start. Carried events keep their times. */
async function readWhatIsLeft(store: StoreContext, state: LedgerState, remembered: readonly KnownRecord[]) {
  const { files } = store;
  const dir = ledgerDir(store.home);
  const worker = new SegmentWorker(store);
  try {
    const checkpoints = new CheckpointCheck(await readStoredNotes(files, dir), undefined);
    const readJournal = (first: number) => files.readFile(journalPath(dir, first));
    const readSegment = async (first: number) => (await worker.run('readWhole', first)).records;
    await walkRecords(
      { chain: new Chain(), checkpoints, readJournal, readSegment },
      await listRecordFiles(files, dir),
    );
    const salvaged = await salvageGovernance(store, worker, 0);
    const bySeq = new Map([...remembered, ...salvaged].map((record) => [record.seq, record]));
    const carried = [...bySeq.values()]
      .sort((a, b) => a.seq - b.seq)
      .flatMap(({ event, time }) => (event ? [pendingRecord({ class: 'governance', event }, time)] : []));
    const { lastGood } = checkpoints;
    return { carried, lastGood: lastGood && lastGood.size <= state.chain.size ? lastGood : undefined };
  } finally {
    await worker.release();
  }
}
