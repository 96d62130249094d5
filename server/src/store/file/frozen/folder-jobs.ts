/** The worker's side of reading a folder that takes no records. It only reads: the broker's thread writes what it returns. */
import { existsSync, readFileSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { messageOf } from '../../../protocol/errors';
import { Chain, type SavedChain } from '../../../verify/chain';
import { parseCheckpoint } from '../../../verify/checkpoint';
import { Damage } from '../../../verify/damage';
import type { Erasure, StoredRecord } from '../../../verify/envelope';
import { listRecordFiles, readStoredNotes, recordFilePath } from '../../../verify/folder';
import { sha256 } from '../../../verify/merkle';
import type { Sql } from '../../../verify/sql';
import { verifyLedger } from '../../../verify/verify-ledger';
import type { Entry } from '../../ledger';
import type { DataKeys } from '../keys';
import { decodeRecord, stripParts } from '../record';
import { buildIndex, searchIndex, searchStoredIndex } from '../search-index';
import type { SpanBounds } from '../state';
import { columnsOf, searchableOf, type SearchFilter } from '../terms';
import { type BoundedFile, type FileContent, readRecordFile } from './record-file';

export interface SurveyedFile extends BoundedFile {
  digest: string;
  /** Its readable records, as runs of consecutive ones. */
  runs: SpanBounds[];
  isRewritable: boolean;
}

/** What one pass over a folder finds. */
export interface Survey {
  files: SurveyedFile[];
  /** How many records it is known to have had. */
  end: number;
  /** As far as it verifies. */
  chain: SavedChain;
  /** The stored checkpoints that hold, oldest first. */
  notes: string[];
  /** The verifier's first error. */
  damage: string | undefined;
  /** Set if the disk would not give some file, which another pass may find otherwise. */
  hadReadError: boolean | undefined;
  /** Its own `succession` record, if it took over from another ledger. */
  succession: Pick<Entry, 'time' | 'event'> | undefined;
}

interface OpenFile extends FileContent {
  digest: string;
  /** The records that this store wrote at that place, ascending. */
  readable: Map<number, StoredRecord>;
  index?: Uint8Array;
}

/** A job throws `Damage` if a file is not as the survey found it. */
export class FolderJobs {
  /** Pages are read in order, so the file last opened is usually wanted next. */
  private opened: OpenFile | undefined;

  constructor(
    private readonly sql: Sql,
    private readonly keys: DataKeys,
    private readonly dist: string,
  ) {}

  /** `known` is the number of records that the ledger had, if the caller knows of more than its checkpoints do. */
  async survey(dir: string, known: number): Promise<Survey> {
    const { chain, damage, proved, tornAt, hadReadError } = await this.verify(dir);
    // What the disk will not give has failed the verification already.
    const [texts, found] = await Promise.all([
      readStoredNotes(files, dir).catch(() => []),
      listRecordFiles(files, dir).catch(() => []),
    ]);
    const stored = texts.flatMap((note) => parseCheckpoint(note) ?? []);
    const end = Math.max(known, chain.tree.size, ...stored.map(({ size }) => size));
    const notes = stored.filter(({ size }) => size <= proved).map(({ note }) => note);
    const survey: Survey = { files: [], end, chain, notes, damage, hadReadError, succession: undefined };
    for (const [index, each] of found.entries()) {
      const file = { ...each, end: found[index + 1]?.first ?? end };
      const limit = found[index + 1]?.first ?? Math.max(end, tornAt);
      const runs: SpanBounds[] = [];
      try {
        const { digest, rewrite } = this.load(dir, file, ({ seq, time, event }) => {
          if (seq < limit) extendRuns(runs, seq, Date.parse(time));
          if (event?.kind === 'succession') survey.succession = { time, event };
        });
        survey.files.push({ ...file, digest, runs, isRewritable: rewrite !== undefined });
      } catch (error) {
        survey.damage ??= messageOf(error);
        survey.hadReadError = true;
      }
    }
    return survey;
  }

  fetch(dir: string, file: SurveyedFile, seqs: number[]): StoredRecord[] {
    const { readable } = this.open(dir, file);
    return seqs.flatMap((seq) => readable.get(seq) ?? []);
  }

  /** `filter` must lie within one run. Gives `rebuilt` as well if it had to make the index. */
  search(dir: string, file: SurveyedFile, indexPath: string, filter: SearchFilter) {
    const { sql, keys } = this;
    const seqs = searchStoredIndex(sql, keys, file, indexPath, filter);
    if (seqs) return { seqs };
    const opened = this.open(dir, file);
    const rebuilt = opened.index ? undefined : this.indexOf(file, opened);
    opened.index ??= rebuilt;
    return { seqs: searchIndex(sql, keys, file, opened.index as Uint8Array, filter) ?? [], rebuilt };
  }

  /** The file without those parts. Undefined if it has none of them. What cannot be read stays as it is. */
  erase(dir: string, file: SurveyedFile, erasure: Erasure) {
    // Read the file again: a copy that a search read earlier would hide a change to it.
    this.opened = undefined;
    const { readable, rewrite } = this.open(dir, file);
    this.opened = undefined;
    const stripped = [...readable.values()].filter((record) => stripParts(record, [erasure]));
    if (stripped.length === 0 || !rewrite) return undefined;
    // A small buffer is part of a pool, which cannot be handed to another thread.
    const bytes = new Uint8Array(rewrite());
    return { bytes, digest: sha256(bytes) };
  }

  private async verify(dir: string) {
    let chain = new Chain();
    try {
      const found = await verifyLedger(dir, { dist: this.dist, onWalked: (walked) => (chain = walked) });
      const tornAt = found.torn_tails.find(({ set_aside }) => !set_aside)?.seq ?? Infinity;
      const proved = found.last_good_checkpoint?.size ?? 0;
      return { chain: chain.save(), damage: found.message ?? undefined, proved, tornAt };
    } catch (error) {
      return {
        chain: chain.save(),
        damage: messageOf(error),
        proved: 0,
        tornAt: Infinity,
        hadReadError: true,
      };
    }
  }

  private open(dir: string, file: SurveyedFile): OpenFile {
    if (this.opened?.digest === file.digest) return this.opened;
    this.opened = undefined;
    const loaded = existsSync(recordFilePath(dir, file)) ? this.load(dir, file) : undefined;
    if (loaded?.digest === file.digest) return (this.opened = loaded);
    throw new Damage(
      'record_altered',
      `The file that starts at record ${file.first} was changed or removed.`,
    );
  }

  /** A record that decrypts was written by this store with that number and time, wherever the chain breaks. */
  private load(dir: string, file: BoundedFile, onEntry?: (entry: Entry) => void): OpenFile {
    const bytes = readFileSync(recordFilePath(dir, file));
    const digest = sha256(bytes);
    const content = readRecordFile(this.sql, file, bytes);
    const found = content.records.flatMap((record) => {
      const entry = this.decode(record);
      const isInFile = entry && entry.seq >= file.first && entry.seq < file.first + bytes.length;
      // The hash covers what decrypting does not: the digests in the envelope.
      return isInFile && (record.row?.hash ?? entry.hash) === entry.hash ? { record, entry } : [];
    });
    const readable = new Map<number, StoredRecord>();
    for (const { record, entry } of found.sort((a, b) => a.entry.seq - b.entry.seq)) {
      if (!readable.has(entry.seq)) onEntry?.(entry);
      readable.set(entry.seq, record);
    }
    return { ...content, digest, readable };
  }

  private decode(record: StoredRecord): Entry | undefined {
    try {
      return decodeRecord(this.keys, record);
    } catch (error) {
      if (error instanceof Damage) return undefined;
      throw error;
    }
  }

  private indexOf({ first, digest }: SurveyedFile, { readable }: OpenFile): Uint8Array {
    const length = ([...readable.keys()].at(-1) ?? 0) + 1 - first;
    const rows = Array.from({ length }, (_, place) => {
      const record = readable.get(first + place);
      return record ? searchableOf(decodeRecord(this.keys, record)) : { time: 0, terms: '' };
    });
    return buildIndex(this.sql, this.keys, digest, columnsOf(rows));
  }
}

function extendRuns(runs: SpanBounds[], seq: number, time: number): void {
  let run = runs.at(-1);
  if (!run || run.first + run.count !== seq) {
    runs.push((run = { first: seq, count: 0, earliest: time, latest: time }));
  }
  run.count++;
  run.earliest = Math.min(run.earliest, time);
  run.latest = Math.max(run.latest, time);
}
