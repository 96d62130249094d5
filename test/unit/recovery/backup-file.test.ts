import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { restoreStore } from '../../../server/src/broker/set-up';
import type { CopiedFile } from '../../../server/src/store/ledger';
import { readBackup, writeBackup } from '../../../server/src/features/recovery/backup-file';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';

describe("a backup's file", () => {
  const passphrase = 'correct horse';
  const members = [
    { name: 'empty', bytes: Buffer.alloc(0) },
    { name: 'two pieces exactly', bytes: randomBytes(2 << 20) },
    { name: 'lines', bytes: Buffer.from('\none\n') },
  ];
  let whole: Buffer;

  async function write(contents: CopiedFile[]) {
    const path = join(scratch(), 'backup');
    const file = await files.open(path, 'w');
    await writeBackup(file, passphrase, Readable.from(contents)).finally(() => file.close());
    return path;
  }

  async function read(bytes: Buffer): Promise<CopiedFile[]> {
    const path = join(scratch(), 'backup');
    writeFileSync(path, bytes);
    const file = await files.open(path);
    return Readable.from(readBackup(file, passphrase))
      .toArray()
      .finally(() => file.close());
  }

  /** The first line, then each frame. */
  function split(bytes: Buffer) {
    const pieces = [bytes.subarray(0, bytes.indexOf('\n') + 1)];
    for (let at = pieces[0].length; at < bytes.length; at += pieces.at(-1)!.length) {
      pieces.push(bytes.subarray(at, at + 4 + bytes.readUInt32BE(at)));
    }
    return pieces;
  }

  before(async () => (whole = readFileSync(await write(members))));

  it('gives back each member whole', async () => {
    assert.deepEqual(await read(whole), members);
  });

  it('is refused when cut between frames, or with frames swapped, or a length that is too large', async () => {
    const [head, first, second, third, ...rest] = split(whole) as [
      Buffer,
      Buffer,
      Buffer,
      Buffer,
      ...Buffer[],
    ];
    await assert.rejects(read(Buffer.concat(split(whole).slice(0, -1))), /cut short/);
    await assert.rejects(read(Buffer.concat([head, first, third, second, ...rest])), /damaged/);
    await assert.rejects(read(Buffer.concat([head, Buffer.alloc(4, 255)])), /damaged/);
  });

  it('is told from another kind of file, and from a later version', async () => {
    await assert.rejects(read(Buffer.alloc(0)), /not a backup/);
    await assert.rejects(read(Buffer.from('curfew backup 2 c2FsdA==\n')), { reason: 'version_mismatch' });
  });

  it('cannot have a restore write outside the ledger', async () => {
    const home = scratch();
    const file = await write([{ name: 'ledger/../planted', bytes: Buffer.from('x') }]);
    const request = { file, passphrase, key_file: join(scratch(), 'key') };
    await assert.rejects(restoreStore({ home, dist, request }, { files }), /no part of a store/);
    assert.equal(existsSync(join(home, 'planted')), false);
  });
});
