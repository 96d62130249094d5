import assert from 'node:assert/strict';
import fc from 'fast-check';
import { finder } from '../../../server/src/output/find';

describe('finding text in output', () => {
  it('gives the offset that a plain search of the lower case would', () => {
    const text = (minLength: number, maxLength: number) =>
      fc.string({
        unit: fc.constantFrom('a', 'a', 'A', 'b', 'р', 'Р', '✓', '.'),
        minLength,
        maxLength,
        size: 'max',
      });
    const lower = (words: string) => Buffer.from(words.toLowerCase());
    fc.assert(
      fc.property(text(0, 200), text(1, 5), fc.nat(20), (output, sought, from) => {
        assert.equal(finder(Buffer.from(output), sought)(from), lower(output).indexOf(lower(sought), from));
      }),
      { seed: 482, numRuns: 3000 },
    );
  });

  it('keeps its place past bytes that are not UTF-8, and letters whose lower case is longer', () => {
    const output = Buffer.concat([Buffer.of(0xc3, 0xff), Buffer.from('İȺ Échec')]);
    assert.equal(finder(output, 'éCHEC')(0), 7);
  });

  it('finishes on the longest text in the most repetitive output', () => {
    const output = Buffer.alloc(16 * 1024 * 1024, 'a').fill('b', 16 * 1024 * 1024 - 1);
    assert.equal(finder(output, `${'a'.repeat(999)}b`)(0), output.length - 1000);
  });
});
