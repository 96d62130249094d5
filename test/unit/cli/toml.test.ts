import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SettingsFile } from '../../../server/src/cli/connect/settings-file';
import { toml } from '../../../server/src/cli/connect/toml';
import { scratch } from '../../support/scratch';

describe('setting a.b.c in a TOML file', () => {
  const cases = {
    'an empty file': ['', '[a.b]\nc = "new"\n'],
    'no last line break': ['x = 1', 'x = 1\n\n[a.b]\nc = "new"\n'],
    'its table, before a comment on the next': [
      '[a.b]\nx = 1\n\n# Next\n[z]\n',
      '[a.b]\nx = 1\nc = "new"\n\n# Next\n[z]\n',
    ],
    'its table, quoted and spaced': ['[ "a" . \'b\' ] # Mine\r\n', '[ "a" . \'b\' ] # Mine\r\nc = "new"\r\n'],
    'an old value with a comment': ['[a.b]\n  c="#old"  # Why\n', '[a.b]\n  c="new"  # Why\n'],
    'an old value of several lines': ['[a.b]\nc = [\n  1, # One\n]\nx = 1\n', '[a.b]\nc = "new"\nx = 1\n'],
    'dotted keys': ['[a]\nb.x = 1\ny = 2\n', '[a]\nb.x = 1\nb.c = "new"\ny = 2\n'],
    'an inline table': [
      'a = { "x y" = [1.5, 2] } # Mine\n',
      'a = { "x y" = [1.5, 2], b = { c = "new" } } # Mine\n',
    ],
    'only a table below it': ['[a.b.d]\nx = 1\n', '[a.b.d]\nx = 1\n\n[a.b]\nc = "new"\n'],
    'a string that looks like its table': [
      'x = """\n[a.b]\nc = 1\n"""\n',
      'x = """\n[a.b]\nc = 1\n"""\n\n[a.b]\nc = "new"\n',
    ],
    'dates, big numbers and lists of tables': [
      'x = 2026-01-02\ny = 9007199254740993\n[[z]]\nw = 1\n',
      'x = 2026-01-02\ny = 9007199254740993\n[[z]]\nw = 1\n\n[a.b]\nc = "new"\n',
    ],
  };
  for (const [situation, [before, after]] of Object.entries(cases)) {
    it(`changes nothing else, given ${situation}`, () => {
      const path = join(scratch(), 'config.toml');
      writeFileSync(path, before);
      const file = new SettingsFile(path, toml);
      file.set(['a', 'b', 'c'], 'new');
      file.save();
      assert.equal(readFileSync(path, 'utf8'), after);
    });
  }
});
