import assert from 'node:assert/strict';
import { exact, visible } from '../../../server/src/words/text';

describe('visible', () => {
  it('spells out escapes, bidi overrides, zero-width characters and line breaks', () => {
    assert.equal(visible('a\x1b[2Jb\u202ec\u200bd\r\ne'), 'a\\u{1b}[2Jb\\u{202e}c\\u{200b}d\\u{d}\\ne');
  });

  it('leaves letters of any script alone, and line breaks when asked', () => {
    assert.equal(visible('café 東京\nשלום', { multiline: true }), 'café 東京\nשלום');
  });
});

describe('exact', () => {
  it('spells out blanks that pass for a space, which would disguise a command as a comment', () => {
    assert.equal(exact('uptime\u00a0#; reboot'), 'uptime\\u{a0}#; reboot');
    assert.equal(exact('a\u2003b\u3000c\u2800d\u202e'), 'a\\u{2003}b\\u{3000}c\\u{2800}d\\u{202e}');
  });

  it('leaves spaces, line breaks and letters alone', () => {
    assert.equal(exact('echo  café\n ls'), 'echo  café\n ls');
  });
});
