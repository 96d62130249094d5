import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Entry, Query } from '../../../server/src/store/ledger';
import type { FileLedger } from '../../../server/src/store/file/file-ledger';
import { parseCheckpoint } from '../../../server/src/verify/checkpoint';
import { leafHash, merkleRoot, sha256 } from '../../../server/src/verify/merkle';
import { verifyConsistency, verifyInclusion } from '../../../server/src/verify/proofs';
import { all, call, calls, closeLedgers, TestStore } from './test-store';

/** `Query`, read literally. */
function literally(entries: Entry[], query: Query) {
  const is = (wanted: unknown, ...values: unknown[]) => wanted === undefined || values.includes(wanted);
  const found = entries.filter(
    ({ seq, time, event, ...parts }) =>
      (query.kind?.includes(event!.kind) ?? true) &&
      is(query.grant, event!.grant) &&
      is(query.call, event!.call) &&
      is(query.person, event!.subject, event!.approver, event!.by) &&
      is(query.identifier, ...((parts.protected?.identifiers ?? []) as string[])) &&
      is(query.holding, parts.class, parts.protected && 'protected', parts.diagnostic && 'diagnostic') &&
      Date.parse(time) >= (query.since ?? 0) &&
      Date.parse(time) < (query.until ?? Infinity) &&
      seq > (query.after ?? -1) &&
      seq < (query.before ?? Infinity),
  );
  if (query.newestFirst) found.reverse();
  return { count: found.length, page: found.slice(query.offset).slice(0, query.limit) };
}

describe('reading a ledger of two segments and a journal', () => {
  let ledger: FileLedger;
  let entries: Entry[];
  let start: number;
  after(closeLedgers);

  before(async () => {
    const store = await TestStore.create();
    ledger = await store.open();
    start = store.clock.now();
    entries = await all(ledger.read({}));
    for (let part = 0; part < 3; part++) {
      if (part > 0) await ledger.seal();
      const drafts = calls(230, 230 * part);
      drafts.push({
        class: 'denial',
        event: { kind: 'denied', by: 'commander', grant: 'x"\ngrant:"g1' },
        diagnostic: {},
      });
      const appended = drafts.map((draft, n) => {
        store.clock.jump(n === 100 ? -150 : 1);
        return ledger.append(draft);
      });
      entries.push(...(await Promise.all(appended)));
    }
  });

  it('gives the records with any numbers, in order and once each, and leaves out those beyond its end', async () => {
    const lists = fc.array(fc.nat(entries.length + 5), { maxLength: 1500, size: 'max' });
    await fc.assert(
      fc.asyncProperty(lists, async (seqs) =>
        assert.deepEqual(
          await all(ledger.readEach(seqs)),
          entries.filter(({ seq }) => seqs.includes(seq)),
        ),
      ),
      { numRuns: 10, examples: [[[]], [entries.map(({ seq }) => seq)]] },
    );
  });

  it('finds, counts, orders and pages as a literal reading of any query does', async () => {
    const rarely = <T>(values: fc.Arbitrary<T>) =>
      fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, values);
    const time = fc.integer({ min: start - 60, max: start + 300 });
    const queries = fc.record({
      kind: rarely(fc.subarray(['intent', 'result', 'denied'])),
      grant: rarely(fc.constantFrom('g1', 'g', 'x"\ngrant:"g1')),
      call: rarely(rarely(fc.nat(350).map((n) => `c${n}`))),
      person: rarely(fc.constantFrom('on-call', 'commander')),
      identifier: rarely(rarely(fc.nat(700).map((n) => `in_${n}`))),
      holding: rarely(fc.constantFrom('protected', 'diagnostic', 'action', 'denial')),
      since: rarely(time),
      until: rarely(time),
      after: rarely(fc.nat(700)),
      before: rarely(fc.nat(700)),
      newestFirst: fc.boolean(),
      offset: fc.option(fc.nat(400), { nil: undefined, freq: 2 }),
      limit: fc.option(fc.nat(250), { nil: undefined }),
    });
    const agrees = fc.asyncProperty(queries, async (query) => {
      const { count, page } = literally(entries, query);
      assert.equal(await ledger.count(query), count);
      assert.deepEqual(await all(ledger.read(query)), page);
      assert.deepEqual(
        await all(ledger.scan(query)),
        page.map(({ seq }) => seq),
      );
    });
    await fc.assert(agrees, { numRuns: 150, seed: 6 });
  });

  it('finds one record by a protected identifier, wherever it is', async () => {
    for (const n of [5, 300, 600]) {
      assert.deepEqual(
        (await all(ledger.read({ identifier: `in_${n}` }))).map(({ event }) => event?.n),
        [n],
      );
    }
  });

  it('proves inclusion and consistency at any sizes', async () => {
    const head = (size: number) => ({
      size,
      root: merkleRoot(entries.slice(0, size).map(({ hash }) => hash)),
    });
    assert.equal(parseCheckpoint(await ledger.checkpoint())?.root, head(entries.length).root);
    const sizes = [1, 2, 231, 232, 233, 255, 256, 257, 511, 512, 513, entries.length];
    for (const to of sizes) {
      for (const from of sizes.filter((size) => size <= to)) {
        const proof = await ledger.inclusionProof(from - 1, to);
        assert.ok(verifyInclusion(from - 1, entries[from - 1].hash, proof, head(to)));
        assert.ok(verifyConsistency(head(from), head(to), await ledger.consistencyProof(from, to)));
      }
    }
  });

  it('refuses a proof or a disclosure beyond its records', async () => {
    await assert.rejects(ledger.inclusionProof(5, 5), { reason: 'invalid_request' });
    await assert.rejects(ledger.inclusionProof(0, ledger.size + 1), { reason: 'invalid_request' });
    await assert.rejects(ledger.consistencyProof(0, 5), { reason: 'invalid_request' });
    await assert.rejects(ledger.disclose(ledger.size), { reason: 'not_found' });
  });

  it('discloses the chosen parts so that they check against the record hash with no key', async () => {
    assert.deepEqual(Object.keys((await ledger.disclose(8)).parts), ['action']);
    const { envelope, parts } = await ledger.disclose(8, ['protected', 'capture']);
    const salted = Object.values(parts).map((part) => Buffer.from(part, 'base64'));
    assert.equal(leafHash(envelope), entries[8].hash);
    assert.deepEqual(
      salted.map(sha256),
      JSON.parse(envelope).parts.map((part: { plaintext: string }) => part.plaintext),
    );
    assert.deepEqual(
      salted.map((part) => JSON.parse(part.toString('utf8', 16)) as unknown),
      [call(7).event, call(7).protected],
    );
  });

  it('goes on with a read whose journal is sealed under it', async () => {
    const reading = ledger.read({ after: 463 })[Symbol.asyncIterator]();
    await reading.next();
    await ledger.seal();
    assert.deepEqual(await all({ [Symbol.asyncIterator]: () => reading }), entries.slice(465));
  });
});
