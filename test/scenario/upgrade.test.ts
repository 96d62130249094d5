import assert from 'node:assert/strict';
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { features } from '../../server/src/features';
import type { BrokerProcess } from '../../server/src/fronts/rpc/broker-process';
import { assemble, realMachine } from '../../server/src/broker/assemble';
import { version } from '../../server/src/protocol/version';
import { startHttpsServer } from '../support/https-server';
import { dist, repo } from '../support/programs';
import { scratch } from '../support/scratch';
import { emptyStore, startStore } from '../support/store';

describe('a store that version 1 wrote', () => {
  const fixture = join(repo, 'test/fixtures/store-v1');
  const expected = JSON.parse(readFileSync(join(fixture, 'expected.json'), 'utf8'));

  function copy({ caches }: { caches: boolean }) {
    const store = emptyStore();
    cpSync(fixture, store.folder, { recursive: true });
    chmodSync(store.keyFile, 0o600);
    if (!caches) rmSync(join(store.home, 'cache'), { recursive: true });
    const settings = join(store.home, 'store.json');
    writeFileSync(settings, readFileSync(settings, 'utf8').replace('KEY_FILE', store.keyFile));
    return store;
  }

  it('gives the same state from its snapshot, as an upgrade in place would, as from its records', async () => {
    // A copy has other times, for which a broker would pass over the snapshot.
    const stat = async (path: string) =>
      Object.assign(await fs.stat(path), path.endsWith('.sqlite') ? expected.segment_times : {});
    async function stateOf({ home }: { home: string }) {
      const more = features();
      const machine = { ...realMachine(dist), files: { ...fs, stat } as typeof fs };
      const host = { report: assert.ifError } as BrokerProcess;
      const { state, ledger } = await assemble({ home, dist, host }, machine, more);
      await ledger.close();
      return JSON.parse(
        JSON.stringify([...Object.values(state), ...more.projections].map((part) => part.save())),
      );
    }
    assert.deepEqual(await stateOf(copy({ caches: true })), await stateOf(copy({ caches: false })));
  });

  for (const caches of [true, false]) {
    it(`verifies and opens whole as a copy, ${caches ? 'with' : 'without'} its caches`, async () => {
      const store = copy({ caches });
      const verified = await store.json(['audit', 'verify', '--key', expected.verifier_key]);
      assert.equal(verified.records_checked, expected.records.length);

      try {
        const lines = (await store.cli(['log', '--reveal'])).stdout.trim().split('\n');
        const records = lines.map((line) => JSON.parse(line)).slice(0, expected.records.length);
        assert.deepEqual(
          records.map(({ kind, hash }) => `${kind} ${hash}`),
          expected.records,
        );
        assert.ok(records.some((record) => record.protected?.identifiers.includes('in_123')));
        const { end_source, closure } = await store.json(['grant', 'show', expected.grant]);
        assert.deepEqual([end_source, closure.verified, closure.calls_succeeded], ['revoked', true, 2]);
        assert.equal((await store.json(['broker', 'status'])).ledger_fault, undefined);
      } finally {
        await store.stop();
      }
    });
  }
});

describe('a newer client', () => {
  /** This build, under an older version's number. */
  function olderDist() {
    const older = join(scratch(), 'dist');
    cpSync(dist, older, { recursive: true });
    symlinkSync(join(repo, 'node_modules'), join(older, 'node_modules'));
    for (const name of readdirSync(older).filter((name) => name.endsWith('.js'))) {
      const text = readFileSync(join(older, name), 'utf8');
      writeFileSync(join(older, name), text.replace(new RegExp(`(version\\w*=)"${version}"`), '$1"0.0.1"'));
    }
    return older;
  }

  it('asks an older broker that it cannot replace for no stream, and names its version in a refusal', async () => {
    const store = await startStore();
    const body = Buffer.alloc(2 * 2 ** 20, 'a line\n');
    const server = await startHttpsServer((_, response) => response.end(body));
    try {
      await store.addHttpTarget('ops', server);
      const grant = await store.grant({ allow: ['ops GET /status'] });
      await store.stop();
      const client = await store.agent({ dist: olderDist() });
      const call = { grant, method: 'GET', url: `${server.url}/status`, stream: true };
      assert.equal((await client.request('call/http', call)).body?.length, body.length);
      await assert.rejects(client.request('call/http', { ...call, newer: true } as typeof call), {
        hint: /version 0\.0\.1 .* update/,
      });
    } finally {
      await Promise.all([store.stop(), server.stop()]);
    }
  });

  it('replaces an older broker without losing a grant', async () => {
    const older = olderDist();
    const [store, server] = [await startStore(), await startHttpsServer()];
    try {
      await store.addHttpTarget('ops', server);
      const grant = await store.grant({ allow: ['ops GET /status'] });
      await store.stop();
      const { broker } = await store.agent({ dist: older });
      assert.equal(broker.version, '0.0.1');
      assert.equal(
        (await store.json(['http', '--grant', grant, 'GET', `${server.url}/status`])).outcome,
        'ok',
      );
      assert.equal((await store.agent({ start: false })).broker.version, version);
    } finally {
      await Promise.all([store.stop(), server.stop()]);
    }
  });
});
