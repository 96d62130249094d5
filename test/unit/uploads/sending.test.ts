import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { cipherOverhead } from '../../../server/src/platform/cipher';
import type { PendingCall } from '../../../server/src/protocol/request';
import { large, MiB, type Rig, secret, sha256, startRig } from './rig';

describe('an upload that has arrived', () => {
  let rig: Rig;
  beforeEach(async () => (rig = await startRig()));
  afterEach(() => rig.stop());

  const show = async (id: string) => (await rig.person.request('request/show', { id })) as PendingCall;
  const contentOf = async (file: FileHandle) =>
    (await file.read({ buffer: Buffer.alloc((await file.stat()).size), position: 0 })).buffer;

  it('waits for approval encrypted and with no name, and exactly the signed bytes are sent', async () => {
    const text = Buffer.from(`a${'é line of text\n'.repeat(600_000)}`);
    const { call } = await rig.send('PUT /releases/1', [text]);
    assert.ok(!(await contentOf(rig.spooled[0])).includes('line of text'));
    assert.deepEqual(
      readdirSync(rig.home).filter((name) => name.startsWith('upload')),
      [],
    );

    const { content, input, input_start, warnings } = await show(call);
    assert.deepEqual(content.input, { size: text.length, sha256: sha256(text) });
    assert.deepEqual(
      [input, input_start],
      [undefined, { encoding: 'text', data: text.toString('utf8', 0, 2048) }],
    );
    assert.match(
      warnings.join('\n'),
      new RegExp(`too large to show.* ${text.length} bytes.* ${sha256(text)}`),
    );

    await rig.approve(call);
    assert.equal((await rig.result(call)).outcome, 'ok');
    assert.ok(rig.server.requests[0].body.equals(text));
    await rig.openFiles(0);
  });

  it('is shown as text though the cut falls inside a character', async () => {
    const { call } = await rig.send('PUT /releases/1', [Buffer.from('日'.repeat(3 * MiB))]);
    assert.deepEqual((await show(call)).input_start, { encoding: 'text', data: '日'.repeat(682) });
  });

  it('joins an identical call that waits, and is kept once', async () => {
    const [first, second] = [await rig.send('PUT /releases/1'), await rig.send('PUT /releases/1')];
    const other = await rig.send('PUT /releases/1', [large, Buffer.from('more')]);
    assert.deepEqual([second.call === first.call, other.call === first.call], [true, false]);
    await rig.openFiles(2);
  });

  it('is freed when its call is denied, when its grant ends, and by a restart', async () => {
    await rig.approver.deny(await show((await rig.send('PUT /releases/1')).call));
    await rig.openFiles(0);
    await rig.send('PUT /releases/2');
    await rig.restart();
    await rig.openFiles(0);
    assert.equal((await rig.send('PUT /releases/3')).outcome, 'pending');
    await rig.person.request('grant/revoke', { grant: rig.grantId });
    await rig.openFiles(0);
  });

  const stored = 512 * 1024 + cipherOverhead;
  const changes: Record<string, (file: FileHandle, content: Buffer) => Promise<unknown>> = {
    'its last byte is changed': (file, content) =>
      file.write(Buffer.of(content.at(-1)! ^ 1), 0, 1, content.length - 1),
    'one piece is copied over another': (file, content) => file.write(content, 0, stored, stored),
    'it is cut short': (file) => file.truncate(2 * stored),
  };
  for (const [what, change] of Object.entries(changes)) {
    it(`fails its call, and the target gets no whole request, if on disk ${what}`, async () => {
      const { call } = await rig.send('PUT /releases/1');
      await change(rig.spooled[0], await contentOf(rig.spooled[0]));
      await rig.approve(call);
      const { outcome, error_class, error } = await rig.result(call);
      assert.deepEqual([outcome, error_class, rig.server.requests], ['unknown', 'input_cut', []]);
      assert.match(error ?? '', /changed on disk/);
    });
  }

  it('is captured as its first MiB, with no part of a credential that crosses the end', async () => {
    await rig.person.request('capture/approve', {
      ...{ case: 'SEC-1', selector: { task: 'INC-482' }, readers: ['on-call'] },
      ...{ reason: 'Odd uploads', expires: '7d', review: '2d' },
    });
    const captured = async (body: Buffer) => {
      const { call } = await rig.send('PUT /files/a', [body]);
      return Buffer.from(
        (await rig.person.request('capture/read', { call })).content.input!,
        'base64',
      ).toString();
    };
    const crossing = Buffer.alloc(9 * MiB, ' ').fill(secret, MiB - 10, MiB - 10 + secret.length);
    assert.ok((await captured(crossing)) === '[redacted]'.padStart(MiB));
    // Each is replaced by something shorter, so the capture reaches to the end of what is in memory.
    assert.equal((await captured(Buffer.alloc(9 * MiB, `${secret} `))).replaceAll(/\[redacted\] ?/g, ''), '');
  });
});

describe('rules, for a body that is too large to read', () => {
  let rig: Rig;
  before(async () => (rig = await startRig()));
  after(() => rig.stop());

  const padded = (end: string, length = 9 * MiB) => [Buffer.from('a='.padEnd(length, 'b') + end)];

  it('match no rule that names a query key, since the body could name it again', async () => {
    const { reason, hint } = await rig.send('POST /import?index=logs', padded('&index=audit'));
    assert.equal(reason, 'out_of_scope');
    assert.match(hint ?? '', /too long to check/);
  });

  it('find a method override at its end, across two pieces, and in any spelling', async () => {
    for (const input of [
      padded('&_method=DELETE'),
      padded('&_method=DELETE&c=d', 9 * MiB - 4),
      padded(';+%5f%4dethod%5B%5D=DELETE'),
      padded('&.method'),
      padded('&X-HTTP-Method-Override=DELETE'),
      [Buffer.from('_method=DELETE&'), large],
    ]) {
      const { reason, hint } = await rig.send('POST /forms', input, {
        headers: ['Content-Type: text/plain'],
      });
      assert.equal(reason, 'invalid_request');
      assert.match(hint ?? '', /may not set the parameter (_method|x-http-method-override)\./);
    }
    assert.deepEqual(rig.server.requests, []);
  });

  it('find one that names a part of a multipart form, behind padding of several pieces', async () => {
    const input = [
      '--b\r\nContent-Disposition: form-data;',
      ' '.repeat(9 * MiB),
      'name="_method"\r\n\r\nDELETE',
    ];
    const headers = ['Content-Type: multipart/form-data; boundary=b'];
    const { hint } = await rig.send(
      'POST /forms',
      input.map((piece) => Buffer.from(piece)),
      { headers },
    );
    assert.match(hint ?? '', /may not set the parameter _method/);
    assert.deepEqual(rig.server.requests, []);
  });

  it('find one after more fields than are read, in a small body too', async () => {
    const { reason } = await rig.send('POST /forms', [Buffer.from(`${'a&'.repeat(10_000)}_method=DELETE`)]);
    assert.equal(reason, 'invalid_request');
  });

  it('let through similar keys, and JSON that only quotes an override', async () => {
    assert.equal(
      (await rig.send('POST /forms', padded('&payment_method=card&_methods=2&c=_method'))).outcome,
      'ok',
    );
    const json = [Buffer.from('["'), ...padded('&_method=DELETE"]')];
    assert.equal(
      (await rig.send('POST /forms', json, { headers: ['Content-Type: application/json'] })).outcome,
      'ok',
    );
  });
});
