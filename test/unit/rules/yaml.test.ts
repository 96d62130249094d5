import assert from 'node:assert/strict';
import { readGrantFile } from '../../../server/src/core/documents/grant-file/read';
import { catalog, readPreset } from './fixtures';

const readers = {
  'a grant file': {
    read: (text) => readGrantFile(text, catalog, 0),
    text: 'purpose: "INC-1: look"\nduration: 5m\nallow:\n  - ops GET /a\n',
  },
  'a preset': { read: readPreset, text: 'name: a-read\nsummary: Read a\nroutes:\n  - GET /a\n' },
};

for (const [kind, { read, text }] of Object.entries(readers)) {
  describe(`${kind} as people save it`, () => {
    it('reads the same with a byte order mark and any line ends', () => {
      for (const end of ['\r\n', '\r'])
        assert.deepEqual(read(`\ufeff${text.replaceAll('\n', end)}`), read(text));
    });

    for (const [what, saved, message] of [
      ['a Markdown fence', '```yaml\n' + text + '```\n', /^Line 1: This line is a Markdown fence/],
      ['a // comment', `// mine\n${text}`, /^Line 1: Neither YAML nor JSON has \/\/ comments/],
      ['a no-break space', text.replace(': ', ':\u00a0'), /^Line 1: This line holds a no-break space/],
      ['a tab', text.replace('  -', '\t-'), /^Line 4: This line is indented with a tab/],
      ['UTF-16', Buffer.from(text, 'utf16le').toString(), /not UTF-8/],
      ['an empty file', '', /lines of key: value/],
      ['a file past the limit', `${text}#${'x'.repeat(65_536)}`, /over 64 KiB/],
      ['1,000 open brackets', '['.repeat(1000), /^Line 1: The file is nested more than 32 deep/],
      ['nested flow maps', `${text}a: ${'{a: '.repeat(5000)}`, /^Line 5: .* nested more than 32 deep/],
      ['nested block lists', '- '.repeat(20_000), /nested more than 32 deep/],
      ['nested explicit keys', '? '.repeat(20_000), /nested more than 32 deep/],
      [
        'nesting by indentation',
        Array.from({ length: 300 }, (_, depth) => `${' '.repeat(depth)}a:\n`).join(''),
        /^Line 33: .* nested more than 32 deep/,
      ],
      ['201 aliases', `a: &a x\nb: [${'*a, '.repeat(201)}]`, /^Line 2: .* more than 200 aliases/],
    ] as const) {
      it(`names the cause for ${what}`, () => {
        assert.throws(() => read(saved), { reason: 'invalid_request', message });
      });
    }
  });
}

describe('YAML that is made to cost work', () => {
  const { 'a grant file': grantFile, 'a preset': preset } = readers;

  it('refuses a grant file of stray tokens at the limit', () => {
    assert.throws(() => grantFile.read(']'.repeat(60_000)), { message: /more than 3000 keys, values/ });
  });

  it('still reads the largest grant file, written as JSON', () => {
    const allow = Array.from({ length: 200 }, (_, index) => `ops GET /${index}`);
    const file = { targets: allow.map(() => 'ops'), allow, verification_action: allow };
    assert.deepEqual(grantFile.read(JSON.stringify(file, null, 2)).verify, allow);
  });

  it('refuses aliases that multiply, or that hold themselves', () => {
    const levels = Array.from({ length: 20 }, (_, n) => `&a${n + 1} [${`*a${n}, `.repeat(9)}]`);
    for (const value of [`[&a0 x, ${levels.join(', ')}]`, '&a [*a]', '&a {*a : *a}']) {
      assert.throws(() => grantFile.read(`allow: ${value}`), { reason: 'invalid_request' });
      assert.throws(() => preset.read(`name: a\nsummary: a\nroutes: ${value}`), {
        reason: 'invalid_request',
      });
    }
  });
});
