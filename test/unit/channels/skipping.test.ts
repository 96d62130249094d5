import assert from 'node:assert/strict';
import { mock } from 'node:test';
import fc from 'fast-check';
import { Alphabet } from '../../../server/src/output/alphabet';
import type { Span } from '../../../server/src/output/escapes';
import { Needles, piecesOf } from '../../../server/src/output/needles';
import { findUnderEscapes, Scrubber } from '../../../server/src/output/scrub';

const token = 'Kq9Zr7Lm2VbN4_hT8wYc0Ue1aG5-xP3d';
const secrets = [
  token,
  '41ab0123456789abcdef',
  'n=41%41&amp;\\n-Zr7Lm2',
  `it's a "pass" é!`,
  'hunter2',
  'pw1',
];

const hex = (character: string) => Buffer.from(character, 'latin1').toString('hex').toUpperCase();
const changes: ((character: string) => string)[] = [
  ...['%', '%25', '%\n\0', '=', '\\x', '\\u00', '\\', '&#x'].map((lead) => (c: string) => lead + hex(c)),
  ...['\n', '\r\n', '\0', '=\n', '=\r\n', '\\\n', '\n'.repeat(20)].map((gap) => (c: string) => c + gap),
  (c) => `\\${hex(c)} `,
  (c) => `&#${c.charCodeAt(0)};`,
  () => '',
];

/** A secret in some encoding, with a few of its characters escaped, wrapped or lost. */
const echoOf = (secret: string) =>
  fc
    .tuple(
      fc.constantFrom('', 'u', 'u:'),
      fc.constantFrom('latin1', 'latin1', 'hex', 'base64', 'base64url'),
      fc.array(fc.tuple(fc.nat(45), fc.constantFrom(...changes)), { maxLength: 5 }),
    )
    .map(([before, encoding, edits]) => {
      const changeAt = new Map(edits);
      const encoded = Buffer.from(before + secret).toString(encoding);
      return Array.from(encoded, (c, at) => changeAt.get(at)?.(c) ?? c).join('');
    });

const filler = fc.oneof(
  fc.stringMatching(/^[\w/+]{0,40}$/),
  fc.constantFrom(...Array.from(' "\n\0=%&\\\xe9'), '%4', '=4', '=41', '&amp;', 'x'.repeat(300)),
);

/** The text, with what the spans cover blacked out. */
const covered = (text: string, spans: Span[]) =>
  Array.from(text, (c, at) => (spans.some(({ start, end }) => start <= at && at < end) ? '█' : c)).join('');

describe('skipping what cannot hold a secret', () => {
  for (const secret of secrets) {
    it(`finds what a search of every byte does, for ${secret}`, () => {
      const other = 'Zz8Yy7Xx6Ww5Vv4Uu3Tt2';
      const scrubber = new Scrubber([secret], new Scrubber([other]));
      const needles = [new Needles(piecesOf([secret, other]))];
      const parts = fc.array(fc.oneof(filler, filler, echoOf(secret), echoOf(other)), { maxLength: 12 });
      fc.assert(
        fc.property(parts, (each) => {
          const text = each.join('');
          const found = scrubber.find(Buffer.from(text, 'latin1'));
          assert.equal(covered(text, found), covered(text, findUnderEscapes(text, needles)));
        }),
        { seed: 1, numRuns: 1000 },
      );
    });
  }

  it('finds a wrapped secret whose start looks like the end of an escape', () => {
    assert.equal(new Scrubber(['ab0123456789cdefgh']).text('100%ab01234\n56789cdefgh.'), '100%[redacted].');
  });
});

describe('an echo of a guess at a secret', () => {
  /** How many bytes are searched, and how often a needle is looked up or compared. */
  function workFor(secret: string, guess: string) {
    const [scrubber, alphabet] = [new Scrubber([secret]), new Alphabet([new Needles(piecesOf([secret]))])];
    const echo = Buffer.from(`${guess}\n`.repeat(100));
    const spies = [
      mock.method(Map.prototype, 'get'),
      ...(['charCodeAt', 'startsWith'] as const).map((name) => mock.method(String.prototype, name)),
    ];
    const found = scrubber.find(echo);
    const calls = spies.map((spy) => spy.mock.callCount());
    mock.restoreAll();
    return { found, searched: alphabet.stretchesIn(echo), calls };
  }

  it('takes the same work whether or not the guess is right so far', () => {
    for (const secret of [token, 'hunter2abc']) {
      for (const length of [4, 6, 9]) {
        const right = secret.slice(0, length);
        assert.deepEqual(workFor(secret, right), workFor(secret, `${right.slice(0, -1)}Q`), right);
      }
    }
  });
});
