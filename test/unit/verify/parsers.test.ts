import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  parseCheckpoint,
  splitNotes,
  checkSignature,
  parseNote,
  parseVerifierKey,
} from '../../../server/src/verify/checkpoint';
import { formatEnvelope, parseEnvelope, type Envelope } from '../../../server/src/verify/envelope';
import { formatLine, journalLines, parseLine } from '../../../server/src/verify/journal';
import { closeLedgers, TestStore } from '../ledger/test-store';
import { runs } from '../../support/soak';

/** `text` with a few characters cut out or put in. */
const edits = (text: string) =>
  fc
    .tuple(
      fc.nat(text.length),
      fc.nat(3),
      fc.oneof(fc.string({ unit: 'binary', maxLength: 3 }), fc.constantFrom('\n', '=', ' ', '0')),
    )
    .map(([at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut))
    .filter((edited) => edited !== text);

describe('signed notes', () => {
  let note: string;
  let key: string;

  before(async () => {
    const ledger = await (await TestStore.create()).open();
    [note, key] = [await ledger.checkpoint(), ledger.verifierKey];
    await closeLedgers();
  });

  const isSigned = (text: string) => {
    const parsed = parseNote(text);
    return parsed !== undefined && checkSignature(parsed, parseVerifierKey(key)!) === 'good';
  };

  it('ignores signatures by other keys', () => {
    assert.ok(isSigned(`${note}— witness.example ${Buffer.alloc(68).toString('base64')}\n`));
  });

  it('takes no edit of a note as signed, and no edit of a key as that key', () => {
    fc.assert(
      fc.property(edits(note), (edited) => !isSigned(edited)),
      runs(2000),
    );
    fc.assert(
      fc.property(edits(key), (edited) => !parseVerifierKey(edited)),
      runs(500),
    );
  });

  it('refuses a checkpoint whose size, root or characters are not in the one form', () => {
    const [origin, , root] = note.split('\n') as [string, string, string];
    const signed = (...lines: string[]) => parseCheckpoint(`${lines.join('\n')}\n\n— a AAAAAAA=\n`);
    assert.equal(signed(origin, '10', root, 'an extension')?.size, 10);
    for (const size of ['01', '+1', '1e3', '0x1', ' 1', '', '9007199254740993'])
      assert.equal(signed(origin, size, root), undefined);
    for (const bad of [root.slice(0, -1), `${root} `, 'AAAA'])
      assert.equal(signed(origin, '1', bad), undefined);
    for (const bad of ['', 'a\tb', 'a\rb', '\ud800']) assert.equal(signed(bad, '1', root), undefined);
  });

  it('never throws on any text, and drops none when it splits a file', () => {
    const texts = fc.array(
      fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\n', '\n\n', '— ', note)),
    );
    const total = fc.property(texts, (pieces) => {
      const text = pieces.join('');
      assert.equal(parseCheckpoint(text)?.note ?? text, text);
      assert.equal(splitNotes(text).join(''), text);
    });
    fc.assert(total, runs(1000));
  });
});

describe('envelopes', () => {
  const part = {
    class: 'governance',
    key: '0'.repeat(8),
    ciphertext: 'a'.repeat(64),
    plaintext: 'b'.repeat(64),
  } as const;
  const envelope: Envelope = {
    seq: 12,
    time: '2031-04-18T16:00:00.000Z',
    prev: 'c'.repeat(64),
    parts: [part, { ...part, class: 'diagnostic' }],
    public: { type: 'succession', checkpoint: 'a "note"\n— é\u2028\n', carried: 3 },
  };
  const text = formatEnvelope(envelope);

  it('writes RFC 8785 JSON, and reads it back', async () => {
    const { default: canonicalize } = await import('canonicalize');
    assert.equal(text, canonicalize({ ...envelope, version: 1 }));
    assert.deepEqual(parseEnvelope(text), envelope);
  });

  it('accepts no second spelling of an envelope', () => {
    const oneForm = fc.property(edits(text), (edited) => {
      const parsed = parseEnvelope(edited);
      return !parsed || formatEnvelope(parsed) === edited;
    });
    fc.assert(oneForm, runs(3000));
  });
});

describe('journal lines', () => {
  const part = fc.option(
    fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes)),
    { nil: undefined },
  );
  const records = fc.record(
    { envelope: fc.json({ depthSize: 'small' }), parts: fc.array(part, { minLength: 4, maxLength: 4 }) },
    { noNullPrototype: true },
  );

  it('reads back what it wrote, and nothing from a line that is cut or has a byte changed', () => {
    const strict = fc.property(records, fc.nat(), fc.integer({ min: 1, max: 255 }), (record, n, flip) => {
      const line = formatLine(n, record);
      assert.deepEqual(parseLine(line), record);
      assert.equal(parseLine(line.subarray(0, n % line.length)), undefined);
      line[n % line.length] ^= flip;
      assert.equal(parseLine(line), undefined);
    });
    fc.assert(strict, runs(1000));
  });

  it('finds no record in noise, and accounts for every byte of it', () => {
    const total = fc.property(fc.uint8Array({ maxLength: 300, max: 60, size: 'max' }), (noise) => {
      const lines = [...journalLines(Buffer.from(noise))];
      assert.ok(lines.every(({ record, start }, index) => !record && start === (lines[index - 1]?.end ?? 0)));
      assert.equal(lines.at(-1)?.end ?? 0, noise.length);
    });
    fc.assert(total, runs(1000));
  });
});
