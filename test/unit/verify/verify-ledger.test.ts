import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { LedgerKeys } from '../../../server/src/store/file/keys';
import type { Entry } from '../../../server/src/store/ledger';
import { pendingRecord, encodeRecord } from '../../../server/src/store/file/record';
import { endorsementText } from '../../../server/src/verify/chain';
import type { Public, StoredRecord } from '../../../server/src/verify/envelope';
import { formatLine, journalLines } from '../../../server/src/verify/journal';
import { readSegment } from '../../../server/src/verify/segment';
import { loadSql } from '../../../server/src/verify/sql';
import { verifyLedger } from '../../../server/src/verify/verify-ledger';
import { dist } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { soak } from '../../support/soak';
import { all, call, calls, closeLedgers, contents, TestStore } from '../ledger/test-store';

describe('verifyLedger', () => {
  /** Records 0 to 3 are in a segment, and 4 to 7 in the journal. Each has a checkpoint after it. */
  let original: TestStore;
  let atGenesis: TestStore;
  let entries: Entry[];
  let checkpoint: string;
  let key: string;
  let store: TestStore;

  before(async () => {
    original = await TestStore.create();
    atGenesis = original.copy();
    const ledger = await original.open();
    for (const draft of calls(7)) {
      if (ledger.size === 4) await ledger.seal();
      await ledger.append(draft);
      checkpoint = await ledger.checkpoint();
    }
    [entries, key] = [await all(ledger.read({})), ledger.verifierKey];
    await ledger.close();
  });
  beforeEach(() => (store = original.copy()));
  afterEach(closeLedgers);

  async function finding(options = {}) {
    const { first_error: code, first_bad_seq: seq } = await store.verify(options);
    return [code, seq];
  }

  /** Writes each line with a good check, as a forger would. */
  function editJournal(edit: (records: StoredRecord[]) => StoredRecord[]) {
    const path = store.paths('.journal')[0];
    const records = edit([...journalLines(readFileSync(path))].map(({ record }) => record!));
    writeFileSync(path, Buffer.concat(records.map((record, index) => formatLine(4 + index, record))));
  }

  async function editSegment(statements: string) {
    const path = store.paths('.sqlite')[0];
    const db = new (await loadSql(dist)).Database(readFileSync(path));
    writeFileSync(path, db.run(statements).export());
    db.close();
  }

  it('does not pass a segment whose text SQLite would read as something else', async () => {
    const path = store.paths('.sqlite')[0];
    const sql = await loadSql(dist);
    const db = new sql.Database().run("PRAGMA encoding = 'UTF-16le'");
    db.run(
      'CREATE TABLE records (seq INTEGER PRIMARY KEY, hash, envelope, main, protected, diagnostic, capture)',
    );
    for (const { row, envelope, parts } of [...readSegment(sql, readFileSync(path))].map(
      (record) => record!,
    )) {
      const [hash, text] = [String(row!.hash), envelope].map(
        (each) => `CAST(x'${Buffer.from(each).toString('hex')}' AS TEXT)`,
      );
      db.run(
        `INSERT INTO records VALUES (${Number(row!.seq)}, ${hash}, ${text}, ?, ?, ?, ?)`,
        parts.map((part) => part ?? null),
      );
    }
    writeFileSync(path, db.export());
    assert.equal((await store.verify()).first_bad_seq, 0);
  });

  /** A record that is well formed and linked, from someone who lacks the store's keys. */
  function forged(seq: number, open?: Public) {
    const keys = { ...LedgerKeys.load(store.secrets).data, part: new Uint8Array(32) };
    const content = pendingRecord({ class: 'governance', event: { kind: 'forged' } }, entries[0].time, open);
    return encodeRecord(keys, content, seq, entries[seq - 1].hash).stored;
  }

  it('passes a copy with no secret, reports its progress, and writes nothing', async () => {
    const [files, progress] = [contents(store.home), [] as number[][]];
    const result = await store.verify({ checkpoint, key, onProgress: (...counts) => progress.push(counts) });
    const {
      records_checked: checked,
      chain_status: chain,
      first_error: error,
      checkpoint_status: status,
    } = result;
    assert.deepEqual([checked, chain, error, status], [8, 'valid', null, 'valid']);
    assert.deepEqual(
      [result.key_source, result.last_good_checkpoint?.note, result.uncovered],
      ['outside', checkpoint, null],
    );
    assert.deepEqual(
      [progress, contents(store.home)],
      [
        [
          [4, 8],
          [8, 8],
        ],
        files,
      ],
    );
    assert.equal((await store.verify()).key_source, 'ledger');
  });

  /** Changes the bytes one at a time, in place: all in a soak, and otherwise the ends and a spread. */
  async function expectEachByteNamed(path: string, start: number, end: number, seq: number | undefined) {
    const bytes = readFileSync(path);
    const stride = soak ? 1 : 19;
    for (let at = start; at < end; at++) {
      if (at % stride !== 0 && at !== start && at !== end - 1) continue;
      writeFileSync(path, bytes.with(at, bytes[at] ^ (1 << (at % 8))));
      const result = await store.verify();
      assert.equal(result.ok, false, `byte ${at}`);
      if (seq !== undefined) assert.equal(result.first_bad_seq, seq, `byte ${at}`);
    }
    writeFileSync(path, bytes);
  }

  it('names the record for a changed byte anywhere in a journal', async () => {
    const path = store.paths('.journal')[0];
    for (const [index, { start, end }] of [...journalLines(readFileSync(path))].entries()) {
      await expectEachByteNamed(path, start, end, 4 + index);
    }
  });

  it('names the record for a changed byte anywhere in its row of a segment', async () => {
    const path = store.paths('.sqlite')[0];
    const bytes = readFileSync(path);
    for (const [seq, record] of [...readSegment(await loadSql(dist), readFileSync(path))].entries()) {
      const row = Buffer.concat([
        Buffer.from(entries[seq].hash + record!.envelope),
        ...record!.parts.flatMap((part) => part ?? []),
      ]);
      assert.ok(bytes.includes(row));
      await expectEachByteNamed(path, bytes.indexOf(row), bytes.indexOf(row) + row.length, seq);
    }
  });

  it('fails for a changed byte in any checkpoint', async () => {
    const path = join(store.dir, 'checkpoints');
    await expectEachByteNamed(path, 0, readFileSync(path).length, undefined);
  });

  it('shows an edit by the predecessor that the next record expects, and names the last good checkpoint', async () => {
    editJournal((records) =>
      records.with(2, { ...records[2], envelope: records[2].envelope.replace('2031', '2030') }),
    );
    const result = await store.verify();
    assert.deepEqual(
      [result.first_error, result.first_bad_seq, result.chain_status],
      ['chain_broken', 7, 'broken'],
    );
    assert.deepEqual([result.record_hash, result.observed_predecessor], [entries[7].hash, entries[6].hash]);
    assert.match(result.expected_predecessor!, new RegExp(`^(?!${entries[6].hash})[0-9a-f]{64}$`));
    assert.deepEqual([result.last_good_checkpoint?.size, result.uncovered], [6, { first: 6, last: 6 }]);
  });

  const journalEdits: Record<string, [(records: StoredRecord[]) => StoredRecord[], string, number]> = {
    'a deleted record': [(records) => records.toSpliced(1, 1), 'record_missing', 5],
    'an inserted record': [(records) => records.toSpliced(1, 0, forged(5)), 'record_inserted', 5],
    'reordered records': [([a, b, c, d]) => [a, c, b, d], 'records_reordered', 5],
    'a truncation': [(records) => records.slice(0, 2), 'truncated', 6],
    'a replaced last record': [(records) => records.with(3, forged(7)), 'rewritten', 7],
    'a swapped part': [
      (records) => records.with(1, { ...records[1], parts: records[2].parts }),
      'record_altered',
      5,
    ],
    'a newer format': [
      (records) => [...records, { parts: [], envelope: '{"version":2}' }],
      'unsupported_version',
      8,
    ],
  };
  for (const [name, [edit, ...expected]] of Object.entries(journalEdits)) {
    it(`names ${name} in a journal`, async () => {
      editJournal(edit);
      assert.deepEqual(await finding(), expected);
    });
  }

  const segmentEdits: Record<string, [string, string, number]> = {
    'an edited envelope': [
      "UPDATE records SET envelope = replace(envelope, '2031', '2030') WHERE seq = 2",
      'record_altered',
      2,
    ],
    'a deleted record': ['DELETE FROM records WHERE seq = 2', 'record_missing', 2],
    'a deleted last record': ['DELETE FROM records WHERE seq = 3', 'record_missing', 3],
    'reordered records': ['UPDATE records SET seq = 9 WHERE seq = 1', 'records_reordered', 1],
    'a renumbered record': ['UPDATE records SET seq = 9 WHERE seq = 3', 'record_altered', 3],
    'an added part': ["UPDATE records SET capture = x'00' WHERE seq = 1", 'record_altered', 1],
    'an unannounced erasure': ['UPDATE records SET protected = NULL WHERE seq = 2', 'unannounced_erasure', 2],
    'a dropped table': ['DROP TABLE records', 'segment_unreadable', 0],
  };
  for (const [name, [statements, ...expected]] of Object.entries(segmentEdits)) {
    it(`names ${name} in a segment`, async () => {
      await editSegment(statements);
      assert.deepEqual(await finding(), expected);
    });
  }

  it('passes no journal that has lost or changed a covered byte, and opens as the verifier judged', async function () {
    this.timeout(soak ? 0 : 60_000);
    const whole = readFileSync(original.paths('.journal')[0]);
    const noise = fc.oneof(fc.uint8Array({ maxLength: 20 }), fc.constantFrom('\n', '\t', '\0\0'));
    const splice = fc.tuple(fc.oneof(fc.nat(whole.length), fc.constant(whole.length)), fc.nat(900), noise);
    const judgedAlike = fc.asyncProperty(splice, async ([at, cut, added]) => {
      const bytes = Buffer.concat([whole.subarray(0, at), Buffer.from(added), whole.subarray(at + cut)]);
      store = original.copy();
      writeFileSync(store.paths('.journal')[0], bytes);
      const intact = bytes.subarray(0, whole.length).equals(whole);
      assert.equal((await store.verify()).ok, intact);
      const ledger = await store.open();
      assert.equal(ledger.fault === undefined, intact);
      await ledger.close();
    });
    await fc.assert(judgedAlike, { seed: 8, numRuns: soak ? 1000 : 12 });
  });

  it('does not take a cut under a checkpoint for a torn tail', async () => {
    const path = store.paths('.journal')[0];
    truncateSync(path, readFileSync(path).length - 5);
    assert.deepEqual(await finding(), ['record_altered', 7]);
  });

  it('counts no announcement of erasure that lacks a checkpoint, and the broker signs none that it did not write', async () => {
    editJournal((records) => [
      ...records,
      forged(8, { type: 'erasure', class: 'protected', ranges: [[2, 2]] }),
    ]);
    assert.match((await store.open()).fault!, /Record 8 was not written with this store's key/);
    await editSegment('UPDATE records SET protected = NULL WHERE seq = 2');
    assert.deepEqual(await finding(), ['unannounced_erasure', 2]);
  });

  it('counts an announcement for its own class and ranges only', async () => {
    await (await store.open()).erase({ class: 'protected', ranges: [[1, 2]] });
    await editSegment('UPDATE records SET protected = NULL WHERE seq = 3');
    assert.deepEqual(await finding(), ['unannounced_erasure', 3]);
    await editSegment('UPDATE records SET main = NULL WHERE seq = 2');
    assert.deepEqual(await finding(), ['unannounced_erasure', 2]);
  });

  it('refuses a signing key that the old one did not endorse', async () => {
    const stranger = LedgerKeys.load((await TestStore.create()).secrets);
    const next = stranger.usable();
    const endorsement = stranger.sign(next, endorsementText('curfew/store-1', entries[7].hash, next));
    editJournal((records) => [
      ...records,
      forged(8, { type: 'signing_key_changed', verifier_key: next, endorsement }),
    ]);
    assert.deepEqual(await finding(), ['bad_signature', 8]);
  });

  for (const keys of ['the same keys', 'new keys']) {
    it(`shows a rollback or a full rewrite with ${keys} only against what was kept outside`, async () => {
      store = keys === 'new keys' ? await TestStore.create() : atGenesis.copy();
      assert.deepEqual(await finding({ checkpoint }), ['truncated', 1]);
      const ledger = await store.open();
      for (const draft of calls(9)) await ledger.append(draft);
      await ledger.close();
      assert.equal((await store.verify()).ok, true);
      const result = await store.verify({ checkpoint });
      assert.deepEqual(
        [result.first_error, result.checkpoint_status, result.last_good_checkpoint],
        ['rewritten', 'invalid', null],
      );
      assert.equal((await store.verify({ key })).first_error, keys === 'new keys' ? 'wrong_key' : null);
    });
  }

  it('fails without checkpoints, and says which records none covers', async () => {
    rmSync(join(store.dir, 'checkpoints'));
    const { first_error: code, checkpoint_status: status, uncovered } = await store.verify();
    assert.deepEqual([code, status, uncovered], ['checkpoint_missing', 'missing', { first: 0, last: 7 }]);
  });

  it('passes over zeros at the end of a journal', async () => {
    appendFileSync(store.paths('.journal')[0], Buffer.alloc(4096));
    const { ok, torn_tails: torn } = await store.verify();
    assert.deepEqual([ok, torn], [true, []]);
  });

  it('takes a checkpoint and key as editors save them, and refuses what is neither', async () => {
    const saved = { checkpoint: `\ufeff${checkpoint.replaceAll('\n', '\r\n')}\r\n`, key: `${key}\n` };
    assert.equal((await store.verify(saved)).ok, true);
    for (const bad of [{ checkpoint: '' }, { checkpoint: key }, { key: '' }, { key: checkpoint }]) {
      await assert.rejects(store.verify(bad), { reason: 'invalid_request' });
    }
  });

  it('says that there is no ledger in an empty folder, a missing one or a file', async () => {
    for (const path of [scratch(), join(scratch(), 'absent'), join(store.dir, 'checkpoints')]) {
      await assert.rejects(verifyLedger(path, { dist }), { reason: 'not_found' });
    }
  });

  it('raises no alarm beside a ledger that is appending, sealing and erasing', async () => {
    const ledger = await store.open();
    const working = (async () => {
      for (const seq of [1, 2, 5]) {
        await ledger.append(call(seq));
        await ledger.erase({ class: 'protected', ranges: [[seq, seq]] });
      }
    })();
    while (ledger.size < 14) assert.equal((await store.verify()).message, null);
    await working;
  });
});
