/** Programs that list, measure and compare files. Those that would take the working folder need an operand. */
import type { PresetCommand } from '../../../../protocol/preset';
import { listed, words } from './notation';
import { readable } from './text';

const paths = { each: '$folder', min: 1 };
const pair = { ...paths, min: 2, max: 2 };

export const fileReaders: PresetCommand[] = [
  {
    program: 'ls',
    flags: listed(`-1, -c, -C, -d, -F, -g, -G, -i, -l, -n, -o, -p, -R, -s, -S, -t, -u, -v, -X, -Z, -a --all,
      -A --almost-all, -h --human-readable, -r --reverse, --full-time, --group-directories-first,
      --color --color=never --color=auto --color=always`),
    options: { '--time-style': '<text>', '--sort': '<name>', '--time': '<name>', '--block-size': '<name>' },
    operands: paths,
  },
  {
    program: 'du',
    flags: listed(`-b, -k, -m, -S, -s --summarize, -h --human-readable, -a --all, -c --total,
      -x --one-file-system, --apparent-size, --si, --inodes, --time`),
    options: {
      '-d --max-depth': '<number>',
      '-t --threshold': '<number>',
      '--exclude': '<text>',
      '-B --block-size': '<name>',
    },
    operands: paths,
  },
  {
    program: 'stat',
    flags: ['-L --dereference', '-f --file-system', '-t --terse'],
    options: { '-c --format': '<text>', '--printf': '<text>' },
    operands: { each: readable, min: 1 },
  },
  {
    program: 'tree',
    style: 'words',
    flags: listed('-a, -d, -D, -f, -h, -p, -s, -u, -g'),
    options: { '-L': '<number>', '-I': '<text>' },
    operands: paths,
  },
  { program: 'file', flags: ['-b --brief', '-i --mime', '-L --dereference'], operands: paths },
  { program: 'readlink', flags: ['-f --canonicalize', '-e', '-m'], operands: { each: readable, min: 1 } },
  { program: 'realpath', operands: paths },
  { program: 'namei', flags: ['-l --long', '-m --modes', '-o --owners'], operands: paths },
  ...['getfacl', 'lsattr'].map((program) => ({ program, operands: paths })),
  ...['md5sum', 'sha1sum', 'sha256sum', 'cksum'].map((program) => ({
    program,
    operands: { each: '$folder' },
  })),
  {
    program: 'diff',
    flags: listed('-b, -B, -c, -i, -N, -u, -w, -y, -q --brief, -s, --suppress-common-lines'),
    options: { '-U': '<number>', '-W --width': '<number>' },
    operands: pair,
  },
  // Going down, diff follows every link that it meets, so it may only name the files that differ.
  {
    program: 'diff',
    flags: ['-q --brief', '-r --recursive'],
    options: { '-x --exclude': '<text>' },
    required: ['-q'],
    operands: pair,
  },
  { program: 'cmp', flags: ['-s --silent'], operands: pair },
  {
    program: 'openssl',
    style: 'words',
    verbs: [
      { names: ['version'], flags: ['-a'] },
      {
        names: ['x509'],
        flags: words(
          `-noout -text -dates -startdate -enddate -subject -issuer -serial -fingerprint -sha1 -sha256`,
        ),
        options: {
          '-in': '$folder',
          '-checkend': '<number>',
          '-ext': { list: ['<name>'] },
          '-checkhost': '<name>',
        },
      },
    ],
  },
];
