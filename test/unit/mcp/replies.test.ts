import fc from 'fast-check';
import assert from 'node:assert/strict';
import { callReply } from '../../../server/src/fronts/mcp/call-reply';
import { targetsReply } from '../../../server/src/fronts/mcp/target-reply';
import { replier } from '../../../server/src/fronts/mcp/calls';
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

  it('gives a long link and a cursor whole, at the cost of the body', () => {
    const headers = {
      link: `<https://ops.example/items?cursor=${'a'.repeat(3000)}>; rel="next"`,
      'x-ms-continuation': 'b'.repeat(1500),
      'content-security-policy': 'c'.repeat(900),
    };
    const { text } = callReply({
      call: 'c_1',
      outcome: 'ok',
      truncated: false,
      headers,
      body: 'x'.repeat(6000),
    });
    const { data, fields } = readReply(text);
    assert.ok(sizeOf(text) <= replyBytes);
    assert.ok(data.headers.includes(headers.link) && data.headers.includes(headers['x-ms-continuation']));
    assert.equal(fields.truncated, 'true');
  });

  it('fits whatever a target puts in its headers and its JSON', () => {
    fc.assert(
      fc.property(
        long,
        long,
        long,
        long,
        fc.constantFrom(true, undefined),
        (link, token, body, words, picked) => {
          const notes = { paging: [`next: ${token}`, `errors: ${words}`], outline: [words], picked };
          const said = { headers: { link, etag: token }, body, error: words, hint: words, warning: words };
          const { text } = callReply({
            call: 'c_1',
            outcome: 'partial',
            truncated: true,
            streams: { body: stream },
            ...said,
            ...notes,
          });
          assert.ok(sizeOf(text) <= replyBytes, `${sizeOf(text)} bytes`);
        },
      ),
      { seed: 482 },
    );
  });

  it('still gives a call’s id if its kept output never comes', async () => {
    const silent = { request: () => new Promise<never>(() => undefined) };
    const cut = {
      call: 'c_1',
      outcome: 'ok',
      truncated: true,
      body: '{"a":',
      streams: { body: stream },
    } as const;
    const { fields } = readReply((await replier(silent, { fields: ['a'] }, 0)(cut)).text);
    assert.deepEqual([fields.outcome, fields.call], ['partial', 'c_1']);
  });

  it('gives a ready request as JSON, whatever characters it holds', () => {
    const request = { task: 'T', purpose: 'Ask 👩‍💻 \u202e\u{e0041}', duration: '5m', allow: [], ask: [] };
    const { fields } = readReply(
      callReply({ call: 'c_1', outcome: 'denied', truncated: false, request }).text,
    );
    assert.deepEqual(JSON.parse(fields.request_access), request);
  });

  it('pages targets and presets that it has no room for', () => {
    const common = {
      channel: 'ssh' as const,
      environment: 'production',
      production: true,
      marks: [],
      presets: Array.from({ length: 40 }, (_, n) => ({
        name: `preset-number-${n}`,
        usage: `@preset-number-${n} folder=…`,
        summary: 'Reads things. '.repeat(30),
      })),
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
    assert.equal(all('preset').length, 40);

    for (const [search, key, count] of [
      ['', 'target', 500],
      ['@', 'preset', 40],
    ] as const) {
      const seen: string[] = [];
      for (let offset = 0; !Number.isNaN(offset);) {
        const page = readReply(targetsReply(targets, search, offset).text);
        assert.ok(sizeOf(page.text) <= replyBytes);
        seen.push(...page.all(key));
        offset = Number(page.fields.next_offset);
      }
      assert.deepEqual([seen.length, new Set(seen).size], [count, count]);
    }
    assert.equal(readReply(targetsReply(targets, 'w499').text).fields.presets.split(' ').length, 40);
  });
});
