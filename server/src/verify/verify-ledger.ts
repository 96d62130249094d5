/** The offline verifier. It needs no secret, writes nothing, and may run beside a live broker. */
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import { CurfewError } from '../protocol/errors';
import { Chain } from './chain';
import { parseCheckpoint } from './checkpoint';
import { CheckpointCheck } from './checkpoint-check';
import { Damage, type DamageCode } from './damage';
import {
  erasuresName,
  ifPresent,
  journalPath,
  listRecordFiles,
  listTornTails,
  readStoredNotes,
  segmentPath,
} from './folder';
import { readLaterErasures } from './later-erasures';
import { chooseNotes, countNotes, type OutsideNotes, tidyKey } from './outside';
import { fileReader, readSegment } from './segment';
import { loadSql } from './sql';
import { walkRecords } from './walk';

/** What `verifyLedger` found, as `curfew audit verify --json` prints it. */
export interface Verification {
  /** True when `first_error` is null. */
  ok: boolean;
  records_checked: number;
  /** `broken` if a record is at fault, and not only a checkpoint or key. */
  chain_status: 'valid' | 'broken';
  first_error: DamageCode | null;
  /** `not_reached`: the chain breaks before the latest checkpoint. */
  checkpoint_status: 'valid' | 'invalid' | 'missing' | 'not_reached';
  /** The first error, as a sentence. */
  message: string | null;
  /** These four are null where no record is at fault, or it cannot be read. */
  first_bad_seq: number | null;
  record_hash: string | null;
  expected_predecessor: string | null;
  observed_predecessor: string | null;
  origin: string | null;
  /** The key in force after the last good record. */
  verifier_key: string | null;
  /** With `ledger`, the ledger vouches for itself, and whoever replaced it whole would pass. */
  key_source: 'outside' | 'ledger';
  /** Set if any were given. A witness's are passed over if they are of another ledger, or a bundle is not tied to them. */
  outside_checkpoints?: { checked: number; passed_over: number };
  last_good_checkpoint: { size: number; root: string; note: string } | null;
  /** The records, both included, that were checked and that no good checkpoint covers. */
  uncovered: { first: number; last: number } | null;
  /** Writes that a crash cut short, which are no alarm. One not set aside may be a write in progress. */
  torn_tails: { seq: number; bytes: number; set_aside: boolean }[];
}

export interface VerifyOptions extends OutsideNotes {
  /** A verifier key that was kept elsewhere. */
  key?: string | undefined;
  /** The folder that holds sql-wasm.wasm. */
  dist: string;
  /** Called after each file. `total` is an estimate until the last call. */
  onProgress?: ((checked: number, total: number) => void) | undefined;
  /** Called with the chain, as far as it verifies. */
  onWalked?: (chain: Chain) => void;
}

const maxPasses = 3;

/**
 * Damage is a result: it throws only for a malformed option, or a folder that it cannot read as a ledger.
 * It keeps its thread busy throughout, so a server calls it in a worker.
 */
export async function verifyLedger(dir: string, options: VerifyOptions): Promise<Verification> {
  const outside = { ...options, key: tidyKey(options.key) };
  for (let pass = 1; ; pass++) {
    // Checkpoints are read before records, so a live ledger is never behind them.
    const stored = await readStoredNotes(files, dir);
    const result = await verifyOnce(dir, stored, outside);
    if (result.first_error !== 'unannounced_erasure' || pass === maxPasses) return result;
    // An erasure that began during the pass was announced under a checkpoint that the pass never saw.
    if ((await readStoredNotes(files, dir)).at(-1) === stored.at(-1)) return result;
  }
}

async function verifyOnce(dir: string, stored: string[], options: VerifyOptions): Promise<Verification> {
  const chosen = chooseNotes(options, [parseCheckpoint(stored.at(-1) ?? '')?.origin]);
  const recordFiles = await listRecordFiles(files, dir);
  if (recordFiles.length === 0 && stored.length === 0) {
    throw new CurfewError(
      'not_found',
      `There is no ledger in ${dir}.`,
      "Name a store's ledger folder, or a copy.",
    );
  }
  const erasureNotes = (await ifPresent(files.readFile(join(dir, erasuresName), 'utf8'))) ?? '';
  const chain = new Chain();
  const readFile = fileReader();
  const given = chosen.notes.map((note) => ({ note, label: 'The outside checkpoint' }));
  const checkpoints = new CheckpointCheck(stored, given);

  // Each record is whole, in its place and linked; each checkpoint holds; each missing part was announced.
  const walked = await walkRecords(
    {
      chain,
      checkpoints,
      readJournal: (first) => new Promise((resolve) => resolve(readFile(journalPath(dir, first)))),
      readSegment: async (first) =>
        readSegment(await loadSql(options.dist), readFile(segmentPath(dir, first))),
      laterErasures: () => readLaterErasures(erasureNotes, chain),
      onFileDone: () => options.onProgress?.(chain.size, Math.max(chain.size, checkpoints.claimed)),
    },
    recordFiles,
  );
  options.onWalked?.(chain);

  // The outside key signed the last good checkpoint, or endorsed the keys that lead to it.
  const trusted = !options.key || checkpoints.lastGood?.keys.includes(options.key);
  const wrongKey = trusted ? undefined : new Damage('wrong_key', 'The outside key did not sign this ledger.');

  const setAside = await listTornTails(files, dir);
  return {
    ...summarise(chain, checkpoints, walked.damage, wrongKey),
    key_source: options.key ? 'outside' : 'ledger',
    ...countNotes(chosen),
    torn_tails: [
      ...setAside.map(({ seq, bytes }) => ({ seq, bytes, set_aside: true })),
      ...(walked.torn ? [{ seq: walked.torn.seq, bytes: walked.torn.bytes.length, set_aside: false }] : []),
    ],
  };
}

function summarise(chain: Chain, checkpoints: CheckpointCheck, inRecords?: Damage, wrongKey?: Damage) {
  const damage = inRecords ?? checkpoints.damage ?? wrongKey;
  const good =
    wrongKey || damage?.code === 'rewritten' ? goodBefore(checkpoints, damage) : checkpoints.lastGood;
  const covered = good?.size ?? 0;
  return {
    ok: !damage,
    records_checked: chain.size,
    chain_status: damage?.place ? ('broken' as const) : ('valid' as const),
    first_error: damage?.code ?? null,
    checkpoint_status: checkpointStatus(checkpoints, wrongKey),
    message: damage?.message ?? null,
    first_bad_seq: damage?.place?.seq ?? null,
    record_hash: damage?.place?.hash ?? null,
    expected_predecessor: damage?.place?.expectedPredecessor ?? null,
    observed_predecessor: damage?.place?.observedPredecessor ?? null,
    origin: chain.origin || null,
    verifier_key: chain.keys.at(-1) ?? null,
    last_good_checkpoint: good ? { size: good.size, root: good.root, note: good.note } : null,
    uncovered: covered < chain.size ? { first: covered, last: chain.size - 1 } : null,
  };
}

/** A checkpoint that whoever rewrote the ledger may have signed is not a good one. */
function goodBefore({ lastGood }: CheckpointCheck, damage: Damage | undefined) {
  return lastGood && lastGood.size <= (damage?.place?.seq ?? 0) ? lastGood : undefined;
}

function checkpointStatus(
  checkpoints: CheckpointCheck,
  wrongKey?: Damage,
): Verification['checkpoint_status'] {
  if (checkpoints.damage) return checkpoints.damage.code === 'checkpoint_missing' ? 'missing' : 'invalid';
  if (!checkpoints.finished) return 'not_reached';
  return wrongKey ? 'invalid' : 'valid';
}

/** The verifier key in force. It verifies the ledger first, and gives no key for a damaged one. */
export async function readVerifierKey(dir: string, { dist }: { dist: string } = { dist: __dirname }) {
  const { ok, message, verifier_key: key } = await verifyLedger(dir, { dist });
  if (ok && key) return key;
  throw new CurfewError(
    'ledger_unavailable',
    `The ledger is damaged. ${message ?? ''}`,
    'Run `curfew audit verify`.',
  );
}
