import fc from 'fast-check';
import assert from 'node:assert/strict';
import { callReply } from '../../../server/src/fronts/mcp/call-reply';
import { targetsReply } from '../../../server/src/fronts/mcp/grant-reply';
import { replyBytes, sizeOf } from '../../../server/src/fronts/mcp/reply';
import { readReply } from '../../support/mcp-client';

const long = fc
  .tuple(fc.string({ unit: 'binary', minLength: 1, maxLength: 8 }), fc.constantFrom(1, 40, 3000))
  .map(([text, times]) => text.repeat(times));
const stream = { size: 9e9, sha256: 'f'.repeat(64), binary: false, lossy: true };

describe('MCP replies', () => {
  it('fits any command’s result, with both streams and one status', () => {
    const streams = { stdout: stream, stderr: stream };
    fc.assert(
      fc.property(long, long, long, (stdout, stderr, words) => {
        const said = { stdout, stderr, error: words, signal: words, hint: words };
        const { text } = callReply({ call: 'c_1', outcome: 'partial', truncated: true, streams, ...said });
        assert.ok(sizeOf(text) <= replyBytes, `${sizeOf(text)} bytes`);
        assert.deepEqual(readReply(text).all('outcome'), ['partial']);
        assert.deepEqual(Object.keys(readReply(text).data), ['stdout', 'stderr']);
      }),
      { seed: 482 },
    );
  });

  it('keeps the headers that guide the next call when there are too many', () => {
    const noise = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`x-${index}`, 'noise']));
    const link = `<https://ops.example/items?cursor=${'a'.repeat(300)}>; rel="next"`;
    const result = { call: 'c_1', status: 200, headers: { ...noise, link }, body: 'x'.repeat(6000) };
    const { text } = callReply({ ...result, outcome: 'ok', truncated: false });
    const { data } = readReply(text);
    assert.ok(sizeOf(text) <= replyBytes);
    assert.ok(data.headers.startsWith(`link: ${link}\n`));
    assert.match(data.headers, /\d+ more cut/);
    assert.equal(data.body, result.body);
  });

  it('leaves out a ready request that would not fit whole', () => {
    const allow = Array.from({ length: 200 }, (_, index) => `ops GET /a/rather/long/path/${index}`);
    const request = { task: 'T', purpose: 'P', duration: '5m', allow, ask: [], supersedes: 'g_1' };
    const { fields } = readReply(
      callReply({ call: 'c_1', outcome: 'denied', truncated: false, request }).text,
    );
    assert.equal(fields.request_access, undefined);
    assert.match(fields.next, /second grant/);
  });

  it('counts the targets that it has no room for', () => {
    const common = {
      channel: 'ssh' as const,
      environment: 'production',
      production: true,
      marks: [],
      presets: [],
    };
    const targets = Array.from({ length: 500 }, (_, n) => ({
      ...common,
      name: `w${n}`,
      address: `ssh://w${n}`,
    }));
    const { text } = targetsReply(targets);
    const { fields, all } = readReply(text);
    assert.ok(sizeOf(text) <= replyBytes);
    assert.equal(all('target').length + Number(fields.not_shown), 500);
    assert.match(fields.hint, /search/);
  });
});
