import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import { Spool } from '../../../server/src/store/spool';
import { scratch } from '../../support/scratch';

const MiB = 2 ** 20;

describe('an upload on its way to the disk', () => {
  it("is synced as it grows, so that the ledger's writes never wait behind much of it", async () => {
    const sizesAtSync: number[] = [];
    const open: typeof fs.open = async (...given) => {
      const handle = await fs.open(...given);
      return Object.assign(handle, { datasync: async () => sizesAtSync.push((await handle.stat()).size) });
    };
    const file = new Spool(scratch(), { ...fs, open }).newFile();
    for (let count = 0; count < 20; count++) await file.append(Buffer.alloc(MiB));
    await file.close();
    assert.deepEqual(
      sizesAtSync.map((size) => Math.floor(size / MiB)),
      [8, 16],
    );
  });
});
