import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { join } from 'node:path';
import { KeyFileSource } from '../../../server/src/store/vault/key-file';
import { createVault, openVault } from '../../../server/src/store/vault/vault';
import { scratch } from '../../support/scratch';
import { keyFileStore } from './setup';

describe('a key file', () => {
  const key = randomBytes(32);
  const text = key.toString('base64');
  function saved(content: string | Buffer) {
    const path = join(scratch(), 'key');
    writeFileSync(path, content);
    return { path, source: new KeyFileSource({ path, store: 'one', files }) };
  }

  for (const [how, content] of Object.entries({
    bare: text,
    'with a newline': `${text}\n`,
    'with a byte order mark and CRLF': `\uFEFF${text}\r\n`,
  })) {
    it(`saved ${how} is used as it is`, async () => {
      const { path, source } = saved(content);
      assert.deepEqual(await source.create(), key);
      assert.equal(readFileSync(path, 'utf8'), content);
    });
  }

  for (const [how, content] of Object.entries({
    'in hex': key.toString('hex'),
    'as raw bytes': key,
    'as UTF-16': Buffer.from(`\uFEFF${text}`, 'utf16le'),
    'with a stray character': `!${text}`,
    'with 16 bytes': randomBytes(16).toString('base64'),
  })) {
    it(`saved ${how} is refused and left alone`, async () => {
      const { path, source } = saved(content);
      await assert.rejects(source.create(), { reason: 'vault_locked', message: /32 bytes as base64/ });
      assert.deepEqual(readFileSync(path), Buffer.from(content));
    });
  }

  it('that is empty, as from an unset variable, is not filled with a new key', async () => {
    const { path, source } = saved('');
    await assert.rejects(source.create(), { message: /is empty/, hint: /delete the file/ });
    assert.equal(readFileSync(path, 'utf8'), '');
  });

  it('that does not exist is made at set-up, for its owner only', async () => {
    const { path, source } = keyFileStore();
    assert.equal((await source.create()).length, 32);
    assert.equal(statSync(path).mode & 0o777, 0o600);
  });

  it('that has gone is not made again, nor taken for "no anchor"', async () => {
    const store = keyFileStore();
    await createVault(store);
    rmSync(join(store.root, 'keys'), { recursive: true });
    await assert.rejects(openVault(store), { reason: 'vault_locked', message: /is missing/ });
    await assert.rejects(store.source.anchor.read(), { reason: 'vault_locked' });
    assert.equal(existsSync(store.path), false);
  });

  it("keeps each store's latest anchor, also through a second set-up", async () => {
    const one = keyFileStore();
    const two = keyFileStore({ root: one.root, store: 'two' });
    await one.source.create();
    await two.source.create();
    await Promise.all(['1\n', '2\n', '— 3\n'].map((note) => one.source.anchor.write(note)));
    await one.source.create();
    assert.equal(await one.source.anchor.read(), '— 3\n');
    assert.equal(await two.source.anchor.read(), undefined);
  });

  it('does not take an emptied anchor for none', async () => {
    const { path, source } = keyFileStore();
    await source.create();
    writeFileSync(`${path}.one.anchor`, '');
    await assert.rejects(source.anchor.read(), { message: /damaged/ });
  });

  it('that another store shares through a link is not rotated until that store has gone', async () => {
    const one = keyFileStore();
    await createVault(one);
    const path = join(scratch(), 'link');
    symlinkSync(one.path, path);
    const two = { home: scratch(), files, source: new KeyFileSource({ path, store: 'two', files }) };
    const vault = await createVault(two);
    await assert.rejects(vault.rotateMasterKey(), {
      message: /Other stores/,
      hint: /master\.key\.one\.anchor/,
    });
    await openVault(one);

    rmSync(`${one.path}.one.anchor`);
    await vault.rotateMasterKey();
    await openVault(two);
    assert.ok(lstatSync(path).isSymbolicLink());
  });
});
