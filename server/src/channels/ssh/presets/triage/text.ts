/** Tools that search and reshape text. With no file they read a pipe, and none can write a file or run a program. */
import type { PresetCommand } from '../../../../protocol/preset';
import { listed, taking } from './notation';

/** A file that a command reads whole. */
export const readable = ['$folder', '<system-file>'];
const files = { each: readable };
const textThenFiles = (first: string) => ({ first, each: readable, min: 1 });

const grepFlags = listed(`-E --extended-regexp, -F --fixed-strings, -G --basic-regexp, -P --perl-regexp,
  -i --ignore-case, -v --invert-match, -w --word-regexp, -x --line-regexp, -c --count,
  -o --only-matching, -n --line-number, -q --quiet --silent, -a --text,
  -h --no-filename, -H --with-filename, -l --files-with-matches,
  -L --files-without-match, -s --no-messages, --line-buffered,
  --color --color=never --color=always --color=auto`);
const grepCounts = taking(
  '<number>',
  '-A --after-context, -B --before-context, -C --context, -m --max-count',
);

/** The first operand is the pattern, unless `-e` gives one. */
function withEitherPattern(command: PresetCommand, each: string[], leastFiles = 0): PresetCommand[] {
  const options = { ...command.options, '-e --regexp': '<text>' };
  return [
    { ...command, operands: { first: '<text>', each, min: leastFiles + 1 } },
    {
      ...command,
      options,
      required: ['-e', ...(command.required ?? [])],
      operands: { each, min: leastFiles },
    },
  ];
}

const greps = ['grep', 'egrep', 'fgrep'].flatMap((program) => {
  const flags = [...grepFlags, '-I', '-b --byte-offset', '-z --null-data', '--no-group-separator', '-NUM'];
  const options = {
    ...grepCounts,
    ...taking('<text>', '--include, --exclude, --exclude-dir, --binary-files'),
  };
  // With no operand, a recursive grep reads the working folder. `-R` would follow every link that it meets.
  const recursive = { program, flags: [...flags, '-r --recursive'], options };
  return [
    ...withEitherPattern({ program, flags, options }, readable),
    ...withEitherPattern(recursive, ['$folder'], 1),
  ];
});

/** zgrep is a script that knows which options take a value by their short names alone. */
const zgreps = ['zgrep', 'zegrep'].flatMap((program) =>
  withEitherPattern({ program, flags: grepFlags, options: taking('<number>', '-A, -B, -C, -m') }, [
    '$folder',
  ]),
);

/** Not listed: `--pre` and `-z` run programs, and `-L` follows links. With no operand it reads the working folder. */
const ripgrep = withEitherPattern(
  {
    program: 'rg',
    flags:
      listed(`-F --fixed-strings, -i --ignore-case, -S --smart-case, -v --invert-match, -w --word-regexp, -c --count,
      -o --only-matching, -n --line-number, -N --no-line-number, -l --files-with-matches, --no-heading`),
    options: { ...grepCounts, ...taking('<pattern>', '-g --glob, -t --type') },
  },
  ['$folder'],
  1,
);

const sed: PresetCommand = {
  program: 'sed',
  style: 'posix',
  flags: ['-n --quiet --silent', '-E -r --regexp-extended', '-u --unbuffered', '-s --separate'],
};
const counts = taking('<number>', '-n --lines, -c --bytes');

export const textTools: PresetCommand[] = [
  ...greps,
  ...zgreps,
  ...ripgrep,
  ...['awk', 'gawk', 'mawk'].map((program): PresetCommand => ({
    program,
    style: 'posix',
    options: taking('<text>', '-F, -v'),
    operands: textThenFiles('<awk>'),
  })),
  { ...sed, operands: textThenFiles('<sed>') },
  { ...sed, options: { '-e --expression': '<sed>' }, required: ['-e'], operands: files },
  {
    program: 'jq',
    flags: listed(`-r --raw-output, -j --join-output, -c --compact-output, -S --sort-keys, -s --slurp,
      -R --raw-input, -n --null-input, -e --exit-status, -M --monochrome-output,
      -C --color-output, -a --ascii-output, --tab, --unbuffered`),
    options: { '--indent': '<decimal>' },
    phrases: [[['--arg', '--argjson'], '<text>', '<text>']],
    operands: { first: '<jq>', each: '$folder' },
  },
  {
    program: 'cat',
    flags: ['-n --number', '-b', '-s', '-A --show-all', '-v', '-E', '-T', '-e', '-t'],
    operands: files,
  },
  { program: 'zcat', flags: ['-f --force'], operands: { each: '$folder' } },
  // Without `-c` they replace the file.
  {
    program: 'gzip',
    flags: ['-c --stdout', '-d --decompress'],
    required: ['-c', '-d'],
    operands: { each: '$folder' },
  },
  { program: 'gunzip', flags: ['-c --stdout'], required: ['-c'], operands: { each: '$folder' } },
  ...['bzcat', 'xzcat', 'zstdcat'].map((program) => ({ program, operands: { each: '$folder' } })),
  // With no terminal, a pager only prints.
  ...['tac', 'rev', 'less', 'more'].map((program) => ({ program, operands: files })),
  { program: 'head', flags: ['-NUM', '-q --quiet', '-v --verbose'], options: counts, operands: files },
  {
    program: 'tail',
    flags: ['-NUM', '-q --quiet', '-v --verbose', '-f --follow', '-F'],
    options: counts,
    operands: files,
  },
  { program: 'wc', flags: ['-l --lines', '-w --words', '-c --bytes', '-m --chars', '-L'], operands: files },
  {
    program: 'sort',
    flags: listed(`-n --numeric-sort, -g --general-numeric-sort, -h --human-numeric-sort, -V --version-sort,
      -M --month-sort, -r --reverse, -u --unique, -f --ignore-case, -s --stable, -b, -d`),
    options: taking('<text>', '-k --key, -t --field-separator'),
    operands: files,
  },
  {
    program: 'uniq',
    flags: ['-c --count', '-d --repeated', '-D', '-u --unique', '-i --ignore-case'],
    options: taking('<number>', '-f --skip-fields, -s --skip-chars, -w --check-chars'),
    // A second operand is the file that it writes.
    operands: { ...files, max: 1 },
  },
  {
    program: 'cut',
    flags: ['-s --only-delimited', '--complement'],
    options: taking('<text>', '-d --delimiter, -f --fields, -c --characters, -b --bytes, --output-delimiter'),
    operands: files,
  },
  {
    program: 'tr',
    flags: ['-d --delete', '-s --squeeze-repeats', '-c -C --complement'],
    operands: { each: '<text>', min: 1, max: 2 },
  },
  {
    program: 'column',
    flags: ['-t --table', '-x --fillrows'],
    options: taking('<text>', '-s --separator, -o --output-separator, -c --output-width, -N --table-columns'),
    operands: files,
  },
  { program: 'paste', flags: ['-s --serial'], options: taking('<text>', '-d --delimiters'), operands: files },
  { program: 'nl', options: { '-b': ['a', 't'], '-w': '<number>', '-s': '<text>' }, operands: files },
  { program: 'fold', flags: ['-s --spaces'], options: taking('<number>', '-w --width'), operands: files },
  { program: 'od', flags: listed('-a, -b, -c, -x'), operands: files },
  { program: 'hexdump', flags: ['-C'], options: taking('<decimal>', '-n'), operands: files },
  { program: 'comm', flags: listed('-1, -2, -3'), operands: { each: '$folder', min: 2, max: 2 } },
  { program: 'strings', options: taking('<number>', '-n'), operands: { each: '$folder' } },
  {
    program: 'numfmt',
    flags: ['--header'],
    options: taking('<text>', '--to, --from, --field, --suffix, --padding'),
  },
];
