import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Scrubber } from '../../../server/src/output/scrub';

const token = 'Kq9Zr7Lm2VbN4_hT8wYc0Ue1aG5-xP3dQ6sJ8fB1nM7vC4zR9tW2yH5kL0oE3iU6';
const password = `it's a "pass" é!`;
const bytesOf = (text: string) => Buffer.from(text);

/** What has been shown after each chunk, when the target pauses after each, and then at the end. */
function shown(secret: string, chunks: (string | Buffer)[]) {
  const stream = new Scrubber([secret]).stream();
  const steps = chunks.map((chunk) => Buffer.concat([stream.write(Buffer.from(chunk)), stream.flush()]));
  return [...steps, stream.end()].map((bytes) => bytes.toString('latin1'));
}

describe('scrubbing a stream that pauses', () => {
  const spellings = (secret: string) => [
    secret,
    encodeURIComponent(secret),
    JSON.stringify(secret).slice(1, -1),
    bytesOf(secret).toString('hex'),
    bytesOf(secret).toString('hex').replace(/../g, '\\$& '),
    Buffer.from(secret, 'utf16le').toString('latin1'),
    bytesOf(secret).toString('base64'),
  ];

  for (const secret of [token, password]) {
    it(`gives what one piece would, wherever ${secret === token ? 'a token' : 'a password'} is split`, () => {
      for (const spelling of spellings(secret)) {
        const whole = bytesOf(`one\nkey: ${spelling}, and more\n`);
        const expected = new Scrubber([secret]).bytes(whole).toString('latin1');
        for (let at = 0; at <= whole.length; at++)
          assert.equal(
            shown(secret, [whole.subarray(0, at), whole.subarray(at)]).join(''),
            expected,
            `at ${at}`,
          );
        assert.equal(
          shown(
            secret,
            Array.from(whole, (byte) => Buffer.of(byte)),
          ).join(''),
          expected,
        );
      }
    });
  }

  it('shows nothing of a secret in base64 or hex that is wrapped as the usual tools do', () => {
    for (const [encoding, width] of [
      ['base64', 76],
      ['base64', 64],
      ['hex', 60],
    ] as const) {
      for (let before = 0; before < 60; before++) {
        const encoded = bytesOf(`${'.'.repeat(before)}${token}....`).toString(encoding);
        const lines = encoded.match(new RegExp(`.{1,${width}}`, 'g'))!.map((line) => `${line}\n`);
        assert.equal(shown(token, lines).join(''), new Scrubber([token]).text(lines.join('')));
      }
    }
  });

  it('shows fewer than eight bytes of a secret that is broken across lines in another way', () => {
    for (let at = 1; at < token.length; at++) {
      const output = shown(token, [`key ${token.slice(0, at)}\n`, `${token.slice(at)}\n`]).join('');
      assert.match(output.replaceAll('[redacted]', ''), /^key .{0,7}\n*$/, `at ${at}`);
    }
  });

  it('shows a whole line at once, also one that ends with the secret or its first bytes', () => {
    const lines = [
      'plain words\n',
      `id 4bf92f3577b34da6a3ce929d0e0e4736\n`,
      `${token.slice(0, 7)}\n`,
      '50%\r',
    ];
    assert.deepEqual(shown(token, [...lines, `key ${token}\n`]), [...lines, 'key [redacted]\n', '']);
  });

  it('holds back an unfinished word whether or not it begins the secret', () => {
    for (const guess of [token.slice(0, 1), token.slice(0, 12), 'x', 'x'.repeat(12)])
      assert.deepEqual(shown(token, [`Trying ${guess}`]), ['Trying ', guess]);
    for (const guess of ['!', '?'])
      assert.deepEqual(shown(password, [`a\nb ${guess}`]), ['a\n', `b ${guess}`]);
  });

  it('finds a secret among any other bytes, however they arrive', () => {
    const noise = fc.uint8Array({ maxLength: 30_000, size: 'max' }).map((bytes) => Buffer.from(bytes));
    fc.assert(
      fc.property(
        noise,
        noise,
        fc.constantFrom(...spellings(token)),
        fc.integer({ min: 50, max: 70_000 }),
        (a, b, spelling, size) => {
          const whole = Buffer.concat([a, bytesOf(` (${spelling}) `), b]);
          const chunks = [];
          for (let at = 0; at < whole.length; at += size) chunks.push(whole.subarray(at, at + size));
          const middle = new Scrubber([token]).text(` (${spelling}) `);
          assert.match(middle, /redacted/);
          assert.ok(shown(token, chunks).join('') === a.toString('latin1') + middle + b.toString('latin1'));
        },
      ),
      { seed: 1, numRuns: 100 },
    );
  });
});
