import assert from 'node:assert/strict';
import { once } from 'node:events';
import { limits } from '../../../server/src/protocol/limits';
import type { Requester } from '../../../server/src/sdk/client';
import { callWithInput } from '../../../server/src/sdk/input';
import { eventually } from '../../support/eventually';
import { large, MiB, type Rig, sha256, startRig } from './rig';

describe('an upload on its way to the broker', () => {
  let rig: Rig;
  beforeEach(async () => (rig = await startRig()));
  afterEach(() => rig.stop());

  const piece = large.subarray(0, MiB);
  function* endless() {
    for (;;) yield piece;
  }
  async function assertDenied(answer: ReturnType<Rig['send']>, reason: string, hint = /./) {
    const result = await answer;
    assert.deepEqual([result.outcome, result.reason], ['denied', reason], result.hint);
    assert.match(result.hint ?? '', hint);
    assert.deepEqual(
      (await rig.log({ call: result.call })).map((record) => record.reason),
      [reason],
    );
    assert.deepEqual(rig.server.requests, []);
    await rig.openFiles(0);
  }

  it('arrives whole with its length, is recorded by its size, and frees its file', async () => {
    const { outcome, call } = await rig.send('PUT /files/a');
    const [{ body, headers }] = rig.server.requests;
    assert.deepEqual(
      [outcome, sha256(body), headers['content-length']],
      ['ok', sha256(large), `${large.length}`],
    );
    assert.equal(((await rig.log({ call }))[0].input as { size: number }).size, large.length);
    assert.equal(rig.spooled.length, 1);
    await rig.openFiles(0);
  });

  it('is not used for 8 MiB or less, which go in the call’s own message', async () => {
    for (const size of [0, 8 * MiB]) {
      assert.equal((await rig.send('POST /import?index=logs', [Buffer.alloc(size, 'a')])).outcome, 'ok');
      assert.equal(rig.server.requests.at(-1)!.body.length, size);
    }
    assert.deepEqual(rig.spooled, []);
  });

  it('is not read to its end, or stored, for a call that the rules refuse', async () => {
    const answer = rig.send('PUT /admin', endless());
    await assertDenied(answer, 'out_of_scope');
    assert.ok((await answer).request);
    assert.deepEqual(rig.spooled, []);
  });

  it('takes no piece from another connection, and none before its call', async () => {
    const { answer, write } = rig.begin('PUT /files/a');
    await assert.rejects(write(Buffer.from('theirs'), { last: true }, rig.newAgent()), {
      reason: 'not_found',
    });
    await assert.rejects(rig.agent.request('upload/write', { upload: 'x', offset: 0, data: '' }), {
      reason: 'not_found',
    });
    await write(Buffer.from('ours'), { last: true });
    assert.deepEqual([(await answer).outcome, rig.server.requests[0].body.toString()], ['ok', 'ours']);
  });

  it('is refused under the grant of another run', () =>
    assertDenied(rig.begin('PUT /files/a', { client: rig.newAgent() }).answer, 'wrong_run'));

  it('is refused beside a body', () =>
    assertDenied(rig.begin('PUT /files/a', { body: 'x' }).answer, 'invalid_request', /given twice/));

  it('stops at its next piece after a revoke', async () => {
    const { answer, write, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    await rig.person.request('grant/revoke', { grant: rig.grantId });
    await write(piece, { last: true }).catch(() => undefined);
    await assertDenied(answer, 'grant_ended');
    await assert.rejects(write(piece), { reason: 'not_found' });
  });

  it('is no attempt after the end if a revoke stops it, unlike one that begins afterwards', async () => {
    const attempts = async () => (await rig.person.request('review/read', {})).attempts_after_end.length;
    const { answer, write, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    await rig.person.request('grant/revoke', { grant: rig.grantId });
    await write(piece, { last: true }).catch(() => undefined);
    await assertDenied(answer, 'grant_ended');
    assert.equal(await attempts(), 0);
    await assertDenied(rig.begin('PUT /files/a').answer, 'grant_ended');
    assert.equal(await attempts(), 1);
  });

  /** Lets time pass until `answer` has come. */
  async function wait(answer: Promise<unknown>, stepMs: number) {
    let answered = false;
    void answer.then(() => (answered = true));
    await eventually(() => {
      rig.clock.advance(stepMs);
      assert.ok(answered);
    });
  }

  it('stops when its run exits, though no piece comes', async () => {
    const { answer, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    rig.agent.exit();
    await wait(answer, 1000);
    await assertDenied(answer, 'grant_ended');
  });

  it('is dropped after ten minutes with no piece', async () => {
    const { answer, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    await wait(answer, limits.uploadIdleMs / 2);
    await assertDenied(answer, 'invalid_request', /for 10m/);
  });

  it('is dropped when its client gives up', async () => {
    const giveUp = new AbortController();
    const { answer, writeSome } = rig.begin('PUT /files/a', { signal: giveUp.signal });
    await writeSome();
    giveUp.abort();
    await answer;
    await rig.openFiles(0);
    assert.deepEqual(rig.server.requests, []);
  });

  for (const [what, size, bytes, more, hint] of [
    ['a gap', undefined, piece, { offset: 1 }, /in order/],
    ['a piece with no bytes given', undefined, piece, { data: undefined }, /or neither/],
    ['a small piece that is not the last', undefined, piece.subarray(0, 100), {}, /Only the last/],
    ['too large a piece', undefined, large.subarray(0, MiB + 1), {}, /bytes/],
    ['fewer bytes than were stated', 2 * MiB, piece, { last: true }, /were stated/],
    ['more bytes than were stated', 100, piece, {}, /were stated/],
  ] as const) {
    it(`is refused for ${what}`, async () => {
      const { answer, write } = rig.begin('PUT /files/a', { size });
      await write(bytes, more);
      await assertDenied(answer, 'invalid_request', hint);
    });
  }

  it('is refused before its first piece if it states over 1 GiB', async () => {
    const size = 1024 * MiB + 1;
    await assertDenied(rig.begin('PUT /files/a', { size }).answer, 'too_large', /1 GiB/);
    const params = { method: 'PUT', url: rig.server.url };
    await assert.rejects(callWithInput(rig.agent, 'call/http', params, [], { size }), {
      reason: 'too_large',
    });
  });

  it('is given up by the SDK once an endless input has passed 1 GiB', async () => {
    // The pieces are counted and thrown away, to spare the disk.
    let written = 0;
    const request = (method: string, params: { raw: Buffer }, signal: AbortSignal) =>
      method === 'upload/write'
        ? Promise.resolve((written += params.raw.length))
        : once(signal, 'abort').then(() => signal.throwIfAborted());
    const answer = callWithInput(
      { request } as Requester,
      'call/http',
      { method: 'PUT', url: '' },
      endless(),
    );
    await assert.rejects(answer, { reason: 'too_large' });
    assert.equal(written, 1024 * MiB);
  });

  it('is refused past eight for a run, while another run can still upload', async () => {
    const open = Array.from({ length: 8 }, () => rig.begin('PUT /files/a'));
    for (const { write } of open) await write(piece);
    await assertDenied(rig.begin('PUT /files/a').answer, 'no_space', /A run may hold 8 uploads/);

    const client = rig.newAgent();
    const grant = await rig.grant(client, { allow: ['ops PUT /files/**'] });
    for (const { answer, write } of [rig.begin('PUT /files/a', { client, grant }), ...open]) {
      await write(piece, { last: true });
      assert.equal((await answer).outcome, 'ok');
    }
  });

  it('leaves the ledger its room, whether its size is stated or the disk fills meanwhile', async () => {
    rig.disk.freeBytes = limits.bytesKeptFree + 5 * MiB;
    await assertDenied(
      rig.begin('PUT /files/a', { size: 6 * MiB }).answer,
      'no_space',
      /free for the ledger/,
    );
    const { answer, write, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    rig.disk.freeBytes = limits.bytesKeptFree;
    await write(piece, { last: true }).catch(() => undefined);
    await assertDenied(answer, 'no_space', /free for the ledger/);
  });

  it('says that the disk may be full if a write fails', async () => {
    const { answer, write, writeSome } = rig.begin('PUT /files/a');
    await writeSome();
    rig.spooled[0].write = () => Promise.reject(Object.assign(new Error('full'), { code: 'ENOSPC' }));
    await write(piece, { last: true }).catch(() => undefined);
    await assertDenied(answer, 'no_space', /ENOSPC.*may be full/);
  });
});
