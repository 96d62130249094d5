import type { Preset } from '../../../protocol/preset';

const grepFlags = [
  '-E --extended-regexp',
  '-F --fixed-strings',
  '-P --perl-regexp',
  '-i --ignore-case',
  '-v --invert-match',
  '-w --word-regexp',
  '-x --line-regexp',
  '-c --count',
  '-o --only-matching',
  '-n --line-number',
  '-q --quiet',
  '-a --text',
  '-h --no-filename',
  '-H --with-filename',
  '--line-buffered',
  '--color=never',
];
const grepOptions = {
  '-A --after-context': '<number>',
  '-B --before-context': '<number>',
  '-C --context': '<number>',
  '-m --max-count': '<number>',
};
/** With `-e`, grep takes every operand for a file. */
const withPatterns = { options: { ...grepOptions, '-e --regexp': '<text>' }, required: ['-e'] };
const counts = { '-n --lines': '<number>', '-c --bytes': '<number>' };
const wcFlags = ['-l --lines', '-w --words', '-c --bytes', '-m --chars'];

/** What may follow a pipe with no rule. None of it names a file or a program. */
export const filters: Preset = {
  name: 'filters',
  summary: 'Trim the output of another command',
  class: 'read',
  commands: [
    { program: 'grep', flags: grepFlags, options: grepOptions, operands: { first: '<text>', min: 1 } },
    { program: 'grep', flags: grepFlags, ...withPatterns },
    { program: 'head', flags: ['-NUM'], options: counts },
    { program: 'tail', flags: ['-NUM'], options: counts },
    { program: 'wc', flags: wcFlags },
    {
      program: 'sort',
      flags: [
        '-n --numeric-sort',
        '-g --general-numeric-sort',
        '-h --human-numeric-sort',
        '-V --version-sort',
        '-r --reverse',
        '-u --unique',
        '-f --ignore-case',
        '-s --stable',
        '-b',
      ],
      options: { '-k --key': '<text>', '-t --field-separator': '<text>' },
    },
    {
      program: 'uniq',
      flags: ['-c --count', '-d --repeated', '-u --unique', '-i --ignore-case'],
      options: {
        '-f --skip-fields': '<number>',
        '-s --skip-chars': '<number>',
        '-w --check-chars': '<number>',
      },
    },
    {
      program: 'cut',
      flags: ['-s --only-delimited', '--complement'],
      options: {
        '-d --delimiter': '<text>',
        '-f --fields': '<text>',
        '-c --characters': '<text>',
        '-b --bytes': '<text>',
      },
    },
  ],
};

const files = { each: '$folder', min: 1 };
/** `-R` is left out: it follows every link that it meets. */
const searchFlags = [...grepFlags, '-r --recursive', '-l --files-with-matches', '-s --no-messages'];

export const fileRead: Preset = {
  name: 'file-read',
  summary: 'List, read and search files, and whatever links among them point to',
  class: 'read',
  sudo: true,
  parameters: { folder: { kind: 'folder', words: 'under $' } },
  commands: [
    { program: 'ls', flags: ['-l', '-a', '-A', '-h', '-t', '-r', '-S', '-d', '-R', '-1'], operands: files },
    { program: 'cat', flags: ['-n --number'], operands: files },
    { program: 'zcat', operands: files },
    { program: 'head', flags: ['-NUM', '-q'], options: counts, operands: files },
    { program: 'tail', flags: ['-NUM', '-q', '-f --follow', '-F'], options: counts, operands: files },
    {
      program: 'grep',
      flags: searchFlags,
      options: grepOptions,
      operands: { ...files, first: '<text>', min: 2 },
    },
    { program: 'grep', flags: searchFlags, ...withPatterns, operands: files },
    { program: 'wc', flags: wcFlags, operands: files },
    { program: 'stat', options: { '-c --format': '<text>' }, operands: files },
    {
      program: 'du',
      flags: ['-s', '-h', '-a', '-c', '-x'],
      options: { '-d --max-depth': '<number>' },
      operands: files,
    },
  ],
};
