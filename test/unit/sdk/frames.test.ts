import fc from 'fast-check';
import assert from 'node:assert/strict';
import { IncomingBody } from '../../../server/src/json-rpc/incoming';
import { Outline } from '../../../server/src/protocol/json-outline';
import { frame, Frames } from '../../../server/src/json-rpc/frames';
import { encodeWithRaw } from '../../../server/src/json-rpc/messages';
import { runs } from '../../support/soak';

function readAll(bytes: Buffer, step: number) {
  const frames = new Frames((length) => new IncomingBody(length));
  const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, index) =>
    bytes.subarray(index * step, (index + 1) * step),
  );
  return chunks.flatMap((chunk) => [...frames.read(chunk)]);
}

const request = (params) => JSON.stringify({ jsonrpc: '2.0', params, method: 'echo', id: 'né' });
const messageOf = (incoming) => JSON.stringify(incoming.message);
const steps = fc.integer({ min: 1, max: 300 });

describe('reading messages from a stream', () => {
  it('gives back what was framed, wherever the stream is cut', () => {
    const values = fc.array(fc.jsonValue({ stringUnit: 'binary', maxDepth: 5 }));
    fc.assert(
      fc.property(values, steps, (params, step) => {
        const sent = params.map(request);
        assert.deepEqual(
          readAll(Buffer.from(sent.map((json) => frame(json)).join('')), step).map(messageOf),
          sent,
        );
      }),
      runs(100),
    );
  });

  it('finds the next message after any bytes that are not one', () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 2000, size: 'max' }), steps, (junk, step) => {
        const read = readAll(Buffer.concat([junk, Buffer.from(frame(request(1)))]), step);
        assert.equal(messageOf(read.pop()), request(1));
        assert(read.length <= 1);
      }),
      runs(100),
    );
  });

  it('gives the bytes after a NUL as `raw`, wherever the stream is cut and whatever they hold', () => {
    const brackets = fc.constant(Buffer.alloc(9000, '[\0'));
    fc.assert(
      fc.property(fc.oneof(fc.uint8Array(), brackets), steps, (bytes, step) => {
        const sent = { id: 1, method: 'echo', params: { offset: 0, raw: Buffer.from(bytes) } };
        const [json, raw] = encodeWithRaw(sent);
        const [read] = readAll(Buffer.concat([Buffer.from(frame(json, raw!.length)), raw!]), step);
        assert.deepEqual(read, { message: { jsonrpc: '2.0', ...sent }, bytes: json.length + bytes.length });
      }),
      runs(100),
    );
  });

  it('takes other headers, in any case and order', () => {
    const headers = `Content-Type: application/vscode-jsonrpc\r\ncontent-length:${request(1).length + 1}\r\n`;
    const read = readAll(Buffer.from(`${headers}X-Other: 1\r\n\r\n${request(1)}`), 7);
    assert.deepEqual(read.map(messageOf), [request(1)]);
  });

  it('measures a text with long strings alike, wherever it is cut', () => {
    const pieces = fc.constantFrom('x'.repeat(100), 'y', '"', '\\', '[', ',');
    fc.assert(
      fc.property(fc.array(fc.array(pieces, { maxLength: 30 })), steps, (lists, step) => {
        const bytes = Buffer.from(request(lists.map((list) => [list.join('')])));
        const outline = new Outline();
        for (let at = 0; at < bytes.length; at += step) outline.add(bytes.subarray(at, at + step));
        const values = 5 + Math.max(0, 2 * lists.length - 1);
        assert.deepEqual([outline.deepest, outline.values, outline.id], [lists.length ? 3 : 2, values, 'né']);
      }),
      runs(300),
    );
  });

  it('refuses a short message that is nested too deep, by its id', () => {
    const [read] = readAll(Buffer.from(frame(request(JSON.parse('['.repeat(64) + ']'.repeat(64))))), 50);
    assert(read && 'rejection' in read);
    assert.deepEqual([read.rejection.id, read.rejection.error?.data?.reason], ['né', 'too_large']);
  });

  it('measures depth and finds the id as parsing would, whatever the strings hold', () => {
    const depthOf = (value) =>
      typeof value === 'object' && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
    const awkward = fc.constantFrom('"', '\\', '{', ']', ',', '"id":1');
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: awkward }), (params) => {
        const outline = new Outline();
        for (const byte of Buffer.from(request(params))) outline.add(Buffer.of(byte));
        assert.deepEqual([outline.deepest, outline.id], [1 + depthOf(params), 'né']);
      }),
      runs(100),
    );
  });
});
