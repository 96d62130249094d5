import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { restoreStore } from '../../server/src/broker/set-up';
import { isCurfewError } from '../../server/src/protocol/errors';
import { FaultyFiles } from '../support/faulty-files';
import { type InProcess, startInProcess } from '../support/in-process';
import { dist } from '../support/programs';
import { scratch } from '../support/scratch';
import { soak, some } from '../support/soak';
import { filesIn } from '../support/tamper';

describe('backup and restore under faults', function () {
  this.timeout(soak ? 0 : 120_000);
  const passphrase = 'correct horse';
  const files = { ...fs };
  let broker: InProcess, disk: FaultyFiles, folder: string, file: string;

  before(async () => {
    broker = await startInProcess({ files });
    folder = dirname(broker.home);
    file = join(folder, 'backup');
    await broker.restart(() => Object.assign(files, (disk = new FaultyFiles(folder)).files));
    await broker.person.request('store/backup', { file, passphrase });
  });
  after(() => broker.close());

  it('leaves no part of a backup that it could not finish', async () => {
    for (const failing of some(['open', 'write', 'sync', 'rename'], 2)) {
      disk.before = (_, operation) => operation.startsWith(`${failing} second`);
      const second = broker.person.request('store/backup', { file: join(folder, 'second'), passphrase });
      await assert.rejects(second, /Cannot write the backup: EIO/);
      assert.doesNotMatch(readdirSync(folder).join(), /second/);
    }
  });

  async function restore(before: (index: number, disk: FaultyFiles, root: string) => unknown) {
    const root = scratch();
    await fs.mkdir(join(root, 'store'));
    await fs.copyFile(file, join(root, 'backup'));
    const faulty = new FaultyFiles(root);
    faulty.before = (index) => before(index, faulty, root);
    const request = { file: join(root, 'backup'), passphrase, key_file: join(root, 'key') };
    const failure = await restoreStore({ home: join(root, 'store'), dist, request }, faulty).then(
      () => undefined,
      (error: unknown) => error,
    );
    return { root, faulty, failure };
  }

  it('makes a folder a store only once all of a restore is on disk, and takes back one that fails', async () => {
    const marked: boolean[] = [];
    const { root, faulty } = await restore((_, disk, from) => {
      const image = scratch();
      disk.crashInto(image, 'unsynced');
      const vault = (at) => join(at, 'store', 'vault.json');
      if (!existsSync(join(from, 'store', 'store.json'))) return;
      marked.push(readFileSync(vault(image)).equals(readFileSync(vault(from))));
      assert.deepEqual(filesIn(join(image, 'store', 'ledger')), filesIn(join(from, 'store', 'ledger')));
    });
    assert.deepEqual(marked, [true]);
    rmSync(root, { recursive: true });

    for (const index of some([...faulty.operations.keys()], 2)) {
      const { root, failure } = await restore((at) => at === index);
      const left = readdirSync(join(root, 'store')).filter((name) => !name.endsWith('.tmp'));
      assert.deepEqual([isCurfewError(failure), left], [true, []], faulty.operations[index]);
    }
  });
});
