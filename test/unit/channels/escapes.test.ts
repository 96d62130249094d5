import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Scrubber } from '../../../server/src/output/scrub';

const token = 'Kq9+Zr7/Lm2=VbN4_hT8+wYc0/Ue1.aG5-';
const hex = (char: string, width = 2) => char.codePointAt(0)!.toString(16).padStart(width, '0');
const names = { '+': 'plus', '/': 'sol', '=': 'equals', _: 'lowbar', '.': 'period', '%': 'percnt' };
const markup = { '&': 'AMP', '\\': 'bsol', ';': 'semi', '#': 'num', '"': 'QUOT', '{': 'lcub' };

type Escape = (char: string) => string;

/** These may be mixed in one text, and nested. */
const common: Record<string, Escape> = {
  'HTML names': (c) => ({ ...names, ...markup })[c]?.replace(/.+/, '&$&;') ?? `&#${c.charCodeAt(0)};`,
  'padded HTML numbers': (c) => `&#${String(c.charCodeAt(0)).padStart(7, '0')};`,
  'HTML hex': (c) => `&#X${hex(c, 6)};`,
  '%NN': (c) => `%${hex(c)}`,
  '%uNNNN': (c) => `%u${hex(c, 4)}`,
  '\\xNN': (c) => `\\x${hex(c)}`,
  '\\x{N}': (c) => `\\x{${hex(c)}}`,
  '\\uNNNN': (c) => `\\u${hex(c, 4)}`,
  '\\u{N}': (c) => `\\u{${hex(c)}}`,
  '\\UNNNNNNNN': (c) => `\\U${hex(c, 8)}`,
  octal: (c) => `\\${c.charCodeAt(0).toString(8).padStart(3, '0')}`,
  'a backslash before punctuation': (c) => c.replace(/[^a-z\d]/i, '\\$&'),
};
const alone: Record<string, Escape> = {
  CSS: (c) => `\\${hex(c)} `,
  'six-digit CSS': (c) => `\\${hex(c, 6)}`,
  LDAP: (c) => `\\${hex(c)}`,
  'quoted-printable': (c) => `=${hex(c).toUpperCase()}`,
};
const punctuation = (text: string, escape: Escape) => text.replace(/[^a-z\d]/gi, escape);
const everything = (text: string, escape: Escape) => text.replace(/./g, escape);

describe('a secret under escapes', () => {
  const scrubber = new Scrubber([token]);

  for (const [how, escape] of Object.entries({ ...common, ...alone })) {
    it(`is redacted under ${how}`, () => {
      for (const spelling of [punctuation(token, escape), everything(token, escape)])
        assert.equal(scrubber.text(`<${spelling}>`), '<[redacted]>', spelling);
    });
  }

  it('is redacted under any mix of escapes, up to three deep', () => {
    const layer = fc.array(fc.constantFrom(...Object.values(common)), { minLength: 1, maxLength: 6 });
    fc.assert(
      fc.property(fc.array(layer, { minLength: 1, maxLength: 3 }), (layers) => {
        let spelling = token;
        let next = 0;
        for (const escapes of layers)
          spelling = punctuation(spelling, (c) => escapes[next++ % escapes.length](c));
        assert.equal(scrubber.text(`<${spelling}>`), '<[redacted]>', spelling);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it('is redacted when it holds what looks like another escape, or follows half of one', () => {
    for (const secret of ['41bc+Zr7/Lm2VbN%41hT8+wYc0\\101Ue&lt;', 'nq9+Zr7/Lm2VbN\\x41hT8+wYc0%2fUe1a']) {
      const own = new Scrubber([secret]);
      assert.equal(own.text(`9%${punctuation(secret, common['\\xNN'])}`), '9%[redacted]');
      assert.equal(
        own.text(`\\${secret.replaceAll('&', '&amp;').replaceAll('+', '&plus;')}`),
        '\\[redacted]',
      );
    }
  });

  it('is redacted where quotes are doubled, lines are folded or the case is changed', () => {
    const quoted = new Scrubber([`it's "a" secret`]);
    for (const spelling of [`it''s "a" secret`, `it's ""a"" secret`, `it'\\''s "a" secret`])
      assert.equal(quoted.text(spelling), '[redacted]');
    const folded = ['=\r\n', '\\\n'].map((fold) => token.replace(/.{9}/, `$&${fold}`));
    for (const spelling of [...folded, token.toLowerCase(), token.toUpperCase()])
      assert.equal(scrubber.text(spelling), '[redacted]');
  });

  it('is redacted when it is not ASCII, and the server took it for Latin-1', () => {
    const own = new Scrubber(['pässwörd€']);
    const misread = Buffer.from('pässwörd€').toString('latin1');
    for (const spelling of ['p\\xe4ssw\\xf6rd\\u20ac', 'p&auml;ssw&ouml;rd&euro;', misread])
      assert.equal(own.text(spelling), '[redacted]');
  });

  it('is redacted wherever a stream is split, also just as the scrubber passes output on', () => {
    const escapes = Object.values(common);
    let next = 0;
    const mixed = Buffer.from(punctuation(token, (c) => escapes[next++ % escapes.length](c)));
    const long = Buffer.from(everything(everything(token, common['HTML hex']), common['\\UNNNNNNNN']));
    const before = Buffer.alloc(70_000, ' ');
    for (const [spelling, step] of [[mixed, 1] as const, [long, 97] as const]) {
      for (let at = 0; at <= spelling.length; at += step) {
        const stream = scrubber.stream();
        const chunks = [Buffer.concat([before, spelling.subarray(0, at)]), spelling.subarray(at), before];
        const output = Buffer.concat([...chunks.map((chunk) => stream.write(chunk)), stream.end()]);
        assert.equal(output.toString().trim(), '[redacted]', `split at ${at}`);
      }
    }
  });

  it('leaves escapes that mean nothing as they are', () => {
    const text = '\\UFFFFFFFF \\u{110000} \\ffffff &#9999999999; &#xD800; &nothing; \\777 %u12 \\ud800 \\';
    assert.equal(scrubber.text(text), text);
  });
});
