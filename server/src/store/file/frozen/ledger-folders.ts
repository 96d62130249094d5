import { basename, join } from 'node:path';
import { decrypt, encrypt } from '../../../platform/cipher';
import { replaceFile } from '../../../platform/files';
import { SerialQueue } from '../../../platform/queues';
import { CurfewError } from '../../../protocol/errors';
import { earlierLedgerName } from '../../../protocol/methods/log';
import { type Erasure, parseEnvelope } from '../../../verify/envelope';
import {
  checkpointsName,
  erasuresName,
  ifPresent,
  listRecordFiles,
  listTornTails,
  recordFilePath,
  tornName,
} from '../../../verify/folder';
import { erasureText, splitErasureNotes } from '../../../verify/later-erasures';
import type { FrozenLedgers, FullLedger } from '../../ledger';
import { unavailable } from '../../unavailable';
import { FolderWorker } from '../segment-worker';
import { writeCache } from '../snapshot';
import { cacheDir, stampOf, type StoreContext } from '../state';
import type { Survey } from './folder-jobs';
import { FolderLedger, folderOf } from './folder-ledger';

type CurrentLedger = Pick<FullLedger, 'verifierKey' | 'scan' | 'disclose'> & {
  /** How many records it is known to have had, which a rollback or damage may have taken. */
  knownSize: number;
};

/** Opens the store's earlier ledgers, and the current one after a fault. `FrozenLedgers` has the contracts. */
export class LedgerFolders implements FrozenLedgers {
  private readonly worker: FolderWorker;
  private readonly opening = new SerialQueue();
  /** `stamp` changes when any file of the folder is touched. */
  private readonly opened = new Map<string | undefined, { stamp: string; ledger: FolderLedger }>();

  constructor(
    private readonly store: StoreContext,
    private readonly current: CurrentLedger,
  ) {
    this.worker = new FolderWorker(store);
  }

  async earlier(): Promise<string[]> {
    const entries = await this.store.files.readdir(this.store.home, { withFileTypes: true });
    const folders = entries.filter((entry) => entry.isDirectory() && earlierLedgerName.test(entry.name));
    return folders.map(({ name }) => name).sort();
  }

  open(name?: string): Promise<FolderLedger> {
    return this.opening.take(async () => {
      if (name !== undefined && !(await this.earlier()).includes(name)) {
        throw new CurfewError('not_found', `The store has no ledger ${name}.`, 'See: curfew audit ledgers');
      }
      try {
        return await this.openAsItIs(name);
      } catch (error) {
        throw unavailable(error);
      }
    });
  }

  async *files(name: string) {
    const { files } = this.store;
    const dir = folderOf(this.store, name);
    const records = (await listRecordFiles(files, dir)).map((file) => basename(recordFilePath(dir, file)));
    const tails = (await listTornTails(files, dir)).map((tail) => `${tornName}/${tail.name}`);
    // The notes come last, so that they announce whatever is erased meanwhile.
    for (const each of [...records, ...tails, checkpointsName, erasuresName]) {
      const bytes = await ifPresent(files.readFile(join(dir, each)));
      if (bytes) yield { name: each, bytes };
    }
  }

  /** Resolves once nothing more will be written. */
  async release(): Promise<void> {
    await this.opening.settled();
    for (const { ledger } of this.opened.values()) await ledger.writes.settled();
    await this.worker.release();
  }

  private async openAsItIs(name: string | undefined): Promise<FolderLedger> {
    const { store, worker } = this;
    const known = this.opened.get(name);
    await known?.ledger.writes.settled();
    const stamp = await this.stampOf(name);
    if (known?.stamp === stamp && !known.ledger.isStale) return known.ledger;

    const cached = name === undefined || known ? undefined : await this.readSurvey(name, stamp);
    const size = name === undefined ? this.current.knownSize : 0;
    const survey = cached ?? (await worker.run('survey', folderOf(store, name), size));
    if (!cached && name !== undefined) await this.keepSurvey(name, stamp, survey);
    const announce = (erasure: Erasure) => this.announce(folderOf(store, name), survey.chain.origin, erasure);
    const onErased = async () => {
      opened.stamp = await this.stampOf(name);
      if (name !== undefined) await this.keepSurvey(name, opened.stamp, survey);
    };
    const opened = { stamp, ledger: new FolderLedger({ store, worker, announce, onErased }, name, survey) };
    this.opened.set(name, opened);
    return opened.ledger;
  }

  private async stampOf(name: string | undefined): Promise<string> {
    const dir = folderOf(this.store, name);
    // The survey says what is wrong with a folder that cannot be listed.
    const names = await this.store.files.readdir(dir).catch(() => []);
    return names.map((each) => `${each} ${stampOf(join(dir, each)) ?? ''}`).join('\n');
  }

  /** A survey is cached with its stamp, so that an earlier ledger is verified once and not at each start. */
  private async readSurvey(name: string, stamp: string): Promise<Survey | undefined> {
    const { files, keys } = this.store;
    const stored = await ifPresent(files.readFile(this.surveyPath(name)));
    const json = stored && decrypt(keys.data.cache, `survey 1 ${stamp}`, stored);
    return json && (JSON.parse(json.toString()) as Survey);
  }

  private async keepSurvey(name: string, stamp: string, survey: Survey): Promise<void> {
    if (survey.hadReadError) return;
    const { store } = this;
    const stored = encrypt(store.keys.data.cache, `survey 1 ${stamp}`, Buffer.from(JSON.stringify(survey)));
    await writeCache(store, this.surveyPath(name), stored).catch(store.report);
  }

  private surveyPath(name: string): string {
    return join(cacheDir(this.store.home), `${name}.survey`);
  }

  /** The folder's own signing key may have been replaced since, so the endorsements of later keys go with the note. */
  private async announce(dir: string, origin: string, erasure: Erasure): Promise<void> {
    const { files, keys } = this.store;
    const path = join(dir, erasuresName);
    const notes = new Set(splitErasureNotes((await ifPresent(files.readFile(path, 'utf8'))) ?? ''));
    const later = (await this.earlier()).filter((name) => folderOf(this.store, name) > dir);
    // Not through `open`, which may be waiting for this erasure.
    for (const ledger of [...(await Promise.all(later.map((name) => this.openAsItIs(name)))), this.current]) {
      for await (const seq of ledger.scan({ kind: ['signing_key_changed'] })) {
        const change = parseEnvelope((await ledger.disclose(seq)).envelope)?.public;
        if (change?.type === 'signing_key_changed') notes.add(change.endorsement);
      }
    }
    notes.add(keys.sign(this.current.verifierKey, erasureText(origin, erasure)));
    await replaceFile(files, path, [...notes].join(''));
  }
}
