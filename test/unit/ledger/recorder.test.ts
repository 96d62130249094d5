import assert from 'node:assert/strict';
import { Recorder } from '../../../server/src/core/recorder';
import type { Event } from '../../../server/src/protocol/events';
import { all, closeLedgers, TestStore } from './test-store';

describe('the recorder', () => {
  afterEach(closeLedgers);

  async function recording() {
    const store = await TestStore.create();
    const ledger = await store.open();
    return { store, ledger, recorder: new Recorder(ledger, store.clock) };
  }

  it('gives projections what a restart reads: declared fields alone, as they were at the call', async () => {
    const { ledger, recorder } = await recording();
    const listener = { host: 'localhost', port: -0, tls: undefined, undeclared: 'secret' };
    const identifiers = ['7'];
    const certificate = { target: 'box', serial: '7', key_id: 'k', lapses_at: '2031-04-18T16:00:00.000Z' };
    const recorded = recorder.recordAll([
      { kind: 'ws_changed', by: 'sam', listener, undeclared: 'secret' } as Event,
      { kind: 'certificate_issued', by: undefined, ...certificate, protected: { identifiers } },
    ]);
    listener.host = identifiers[0] = 'changed';
    const entries = await recorded;
    assert.deepEqual(entries, await all(ledger.read({ after: 0 })));
    assert.deepEqual(entries[0].event, {
      kind: 'ws_changed',
      by: 'sam',
      listener: { host: 'localhost', port: 0 },
    });
    assert.deepEqual(entries[1].protected, { identifiers: ['7'] });
  });

  it('records none of several events if one is malformed', async () => {
    const { ledger, recorder } = await recording();
    await assert.rejects(
      recorder.recordAll([{ kind: 'stop_lifted', by: 'sam' }, { kind: 'stop_lifted' } as Event]),
    );
    assert.equal(ledger.head, 1);
  });

  it('offers a projection the kinds that it takes, and erasures', async () => {
    const store = await TestStore.create();
    const choosy = Object.assign(store.seen, { takes: ['run_ended'] });
    const ledger = await store.open({ projections: [choosy] });
    await new Recorder(ledger, store.clock).recordAll([
      { kind: 'stop_lifted', by: 'sam' },
      { kind: 'run_ended', run: 'r', actor: 'a' },
    ]);
    await ledger.erase({ class: 'grant', ranges: [[2, 2]] });
    assert.deepEqual(choosy.kinds, ['run_ended', 'erasure']);
  });
});
