import assert from 'node:assert/strict';
import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { startHttpsServer } from '../support/https-server';
import { repo } from '../support/programs';
import { emptyStore, startStore } from '../support/store';
import { flipByte } from '../support/tamper';

const recordsIn = ({ stdout }: { stdout: string }) =>
  stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));

describe('evidence after damage and a succession', function () {
  this.timeout(180_000);

  it('is read past one damaged byte under a running broker, and stays in reach afterwards', async () => {
    const [store, server] = [await startStore(), await startHttpsServer()];
    try {
      await store.addHttpTarget('billing', server);
      const grant = await store.grant({ allow: ['billing GET /invoices/{id}'] });
      const agent = await store.agent();
      for (const invoice of ['in_1', 'in_2', 'in_3']) {
        await agent.request('call/http', { grant, method: 'GET', url: `${server.url}/invoices/${invoice}` });
      }
      const hold = { case: 'LEGAL-7', selector: { task: 'INC-482' }, authority: 'Counsel', review: '90d' };
      await store.admin.request('hold/place', hold);
      await store.admin.request('audit/checkpoint', {});
      const before = (await store.admin.request('log/read', {})).records.map(({ seq }) => seq);
      const [{ seq }] = (await store.admin.request('log/read', { identifier: 'in_2' })).records;
      flipByte(join(store.home, 'ledger'), seq);

      const damaged = await store.cli(['log']);
      assert.deepEqual(
        recordsIn(damaged).map((record) => record.seq),
        before.filter((each) => each !== seq),
      );
      assert.match(damaged.stderr, new RegExp(`has a fault.*\\nRecord ${seq} cannot be read`));
      assert.equal(damaged.code, 1);

      const ledger = basename((await store.json(['audit', 'succeed'])).kept_at);
      assert.match(
        (await store.cli(['audit', 'ledgers'])).stdout,
        new RegExp(`^${ledger}\\n.*Record ${seq} cannot be read`, 's'),
      );
      const current = await store.cli(['log', '--identifier', 'in_3']);
      assert.deepEqual([current.code, current.stdout], [0, '']);
      assert.match(current.stderr, new RegExp(`has 1 matching record,.*--ledger ${ledger}`));
      const earlier = recordsIn(
        await store.cli(['log', '--identifier', 'in_3', '--whole-calls', '--ledger', ledger, '--reveal']),
      );
      assert.deepEqual([earlier[0].protected.identifiers, earlier[1].outcome], [['in_3'], 'ok']);

      const exported = await store.cli([
        'audit',
        'export',
        '--case',
        'LEGAL-7',
        '--reveal',
        '-o',
        'case.html',
      ]);
      assert.match(exported.stderr, /This export may not be whole.*cannot be read/);
      assert.equal(exported.code, 1);
      assert.match(readFileSync(join(store.folder, 'case.html'), 'utf8'), /in_1[^]*in_3/);
      const { stdout } = await store.cli(['audit', 'verify', 'case.html', '--key', store.verifier_key]);
      assert.match(stdout, /^first_error: none$.*^incomplete: .*^grant: .* not proved/ms);
    } finally {
      await Promise.all([store.stop(), server.stop()]);
    }
  });

  it('is in reach in a store where version 1 made the succession', async () => {
    const store = emptyStore();
    cpSync(join(repo, 'test/fixtures/store-v1-succeeded'), store.folder, { recursive: true });
    chmodSync(store.keyFile, 0o600);
    const settings = join(store.home, 'store.json');
    writeFileSync(settings, readFileSync(settings, 'utf8').replace('KEY_FILE', store.keyFile));
    const expected = JSON.parse(readFileSync(join(repo, 'test/fixtures/store-v1/expected.json'), 'utf8'));
    try {
      const [{ name, left, damage }] = (await store.json(['audit', 'ledgers'])).ledgers;
      assert.deepEqual([left.reason, damage.unreadable], ['The disk failed', [[23, 23]]]);
      const records = recordsIn(await store.cli(['log', '--ledger', name, '--before', '26']));
      assert.deepEqual(
        records.map(({ kind, hash }) => `${kind} ${hash}`),
        expected.records.toSpliced(23, 1),
      );

      await store.json(['audit', 'export', '--case', 'CASE-1', '-o', 'case.html'], { code: 1 });
      const { bundle } = await store.json(['audit', 'verify', 'case.html', '--key', expected.verifier_key]);
      assert.deepEqual(bundle.grants, [{ grant: expected.grant, records: 13, completeness: 'complete' }]);
    } finally {
      await store.stop();
    }
  });
});
