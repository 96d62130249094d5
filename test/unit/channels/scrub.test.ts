import assert from 'node:assert/strict';
import { createHash, generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { OutputCollector } from '../../../server/src/output/collector';
import { Scrubber } from '../../../server/src/output/scrub';

const secret = 'tok_9f/Kq+Zr7"é<&>x Lm\\2=VbN4?hT8~wYc0😀Ue';
const scrubber = new Scrubber([secret]);
const bytes = Buffer.from(secret);
const json = (text: string) => JSON.stringify(text).slice(1, -1);

function collect(chunks: (string | Buffer)[], limit?: number) {
  const collector = new OutputCollector(scrubber, limit);
  for (const chunk of chunks) collector.write(Buffer.from(chunk));
  return collector.end();
}

describe('scrubbing', () => {
  const spellings = {
    raw: secret,
    'URL-encoded': encodeURIComponent(secret),
    'URL-encoded twice': encodeURIComponent(encodeURIComponent(secret)),
    'form-encoded': new URLSearchParams({ '': secret }).toString().slice(1),
    'with every byte percent-encoded': bytes.toString('hex').replace(/../g, '%$&'),
    'JSON-escaped': json(secret),
    'as JSON inside JSON': json(json(secret)),
    'as ASCII-only JSON': secret.replace(/\W/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`),
    'HTML-escaped': secret
      .replace('&', '&amp;')
      .replace('<', '&lt;')
      .replace('"', '&#34;')
      .replace('/', '&#x2F;'),
    'in hex': bytes.toString('hex'),
    'in upper-case hex': bytes.toString('hex').toUpperCase(),
    'in URL-safe base64': bytes.toString('base64url'),
    'in URL-encoded base64': encodeURIComponent(bytes.toString('base64').replace(/=+$/, '')),
    'in wrapped base64': bytes.toString('base64url').replace(/.{20}(?!$)/g, '$&\r\n'),
  };
  for (const [how, spelling] of Object.entries(spellings)) {
    it(`a secret echoed ${how} is redacted`, () => {
      assert.equal(scrubber.text(`né\n${spelling}\nok`), 'né\n[redacted]\nok');
    });
  }

  it('a secret inside longer base64 leaves none of its bits, at any alignment', () => {
    for (const prefix of ['', 'u', 'u:']) {
      const other = createHash('sha256').digest('hex').slice(0, bytes.length);
      const encode = (text: string) => Buffer.from(`${prefix}${text} and more`).toString('base64');
      assert.match(scrubber.text(encode(secret)), /\[redacted]/);
      assert.equal(scrubber.text(encode(secret)), new Scrubber([other]).text(encode(other)));
    }
  });

  it('an echo that the server shortened is redacted', () => {
    const token = '0aZ1bY2cX3dW4eV5fU6gT7hS8iR9jQ_kP-lO.mN+nM/oL=pK';
    assert.equal(new Scrubber([token]).text(`bad token ${token.slice(0, 32)}…`), 'bad token [redacted]…');
  });

  it('guesses at the character after a known prefix all look alike', () => {
    const known = 'public-prefix-of-every-key-';
    const guarded = new Scrubber([`${known}Q7hS8iR9jQkPlOmNnMoLpK0aZ1bY2cX3dW4eV`]);
    assert.equal(guarded.text(`${known}Q`).slice(0, -1), guarded.text(`${known}R`).slice(0, -1));
  });

  it('a PEM key is redacted line by line', () => {
    const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    assert.equal(
      new Scrubber([pem]).text(pem.replace(/^(?=.)/gm, '> ')),
      '> -----BEGIN PRIVATE KEY-----\n> [redacted]\n> -----END PRIVATE KEY-----\n',
    );
  });

  it('a short password is redacted, and an empty one changes nothing', () => {
    assert.equal(new Scrubber(['pw1', '']).text('a pw1 b'), 'a [redacted] b');
  });

  it('hashes, trace ids, long integers, escapes and binary data are untouched', () => {
    const text =
      '9fceb02d0ae598e95dc970b74767f19372d61af8 00-4bf92f3577b34da6-01 9223372036854775807 %2F\\n&amp;';
    assert.equal(scrubber.text(text), text);
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 40_000, size: 'max' }), (data) => {
        assert.deepEqual(collect([Buffer.from(data)]).head, Buffer.from(data));
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  it('a stream gives the same result however it is split', () => {
    const part = fc.oneof(
      fc.constantFrom(...Object.values(spellings), secret.repeat(500)),
      fc.nat(9000).map((length) => '.'.repeat(length)),
    );
    fc.assert(
      fc.property(fc.array(part, { minLength: 8 }), fc.integer({ min: 1, max: 20_000 }), (parts, size) => {
        const whole = Buffer.from(parts.join(' '));
        const chunks = [];
        for (let at = 0; at < whole.length; at += size) chunks.push(whole.subarray(at, at + size));
        const expected = parts.map((each) => (/^\.*$/.test(each) ? each : '[redacted]')).join(' ');
        assert.equal(collect(chunks).head.toString(), expected);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe('collecting output', () => {
  it('output at the limit is all in the head', () => {
    const { head, tail, cut } = collect(['01234', '56789'], 10);
    assert.deepEqual([head.toString(), tail.length, cut], ['0123456789', 0, 0]);
  });

  it('output past the limit keeps head and tail, and the digest of all of it', () => {
    const chunks = Array.from({ length: 100 }, (_, n) => `<${n}${'.'.repeat(5000)}${n}>`);
    const whole = chunks.join('');
    const { head, tail, cut, sha256 } = collect(chunks, 50_000);
    assert.deepEqual([head.toString(), tail.toString()], [whole.slice(0, 25_000), whole.slice(-25_000)]);
    assert.equal(cut, whole.length - 50_000);
    assert.equal(sha256, createHash('sha256').update(whole).digest('hex'));
  });

  it('a secret that straddles the cut is redacted first', () => {
    const { head, tail } = collect([`ab${secret}${'.'.repeat(100)}${secret}yz`], 16);
    assert.deepEqual([head.toString(), tail.toString()], ['ab[redac', 'acted]yz']);
  });

  it('the cut splits no character', () => {
    const { head, tail, cut } = collect(['€'.repeat(10)], 16);
    assert.deepEqual([head.toString(), tail.toString(), cut], ['€€', '€€', 18]);
  });
});
