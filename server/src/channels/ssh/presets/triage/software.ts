/** What is installed, and where. */
import type { PresetCommand } from '../../../../protocol/preset';
import { anyPath, listed, taking, words } from './notation';

const programNames = { each: '<package>', min: 1 };

const lookups: PresetCommand[] = [
  { program: 'which', flags: ['-a'], operands: programNames },
  { program: 'whereis', flags: ['-b'], operands: programNames },
  { program: 'type', flags: listed('-a, -p, -t'), operands: programNames },
  // As a verb, `-v` has to come first: `command reboot -v` runs reboot.
  { program: 'command', style: 'words', verbs: [{ names: ['-v', '-V'], operands: programNames }] },
  // With an operand it would set the limit.
  { program: 'ulimit', flags: listed('-a, -H, -S, -c, -d, -f, -l, -m, -n, -s, -t, -u, -v') },
];

const packagesOrPaths = { each: ['<package>', anyPath] };
const queries = '-l --list, -s --status, -L --listfiles, -S --search';

const packages: PresetCommand[] = [
  {
    program: 'dpkg',
    flags: listed(`${queries}, --get-selections, --print-architecture, --no-pager`),
    operands: packagesOrPaths,
  },
  {
    program: 'dpkg-query',
    flags: listed(`${queries}, -W --show, --no-pager`),
    options: taking('<text>', '-f --showformat'),
    operands: packagesOrPaths,
  },
  {
    program: 'apt',
    verbs: [
      {
        names: ['list'],
        flags: listed('--installed, --upgradable, -a --all-versions'),
        operands: { each: '<package>' },
      },
      { names: ['policy', 'show'], operands: programNames },
    ],
  },
  { program: 'apt-cache', verbs: [{ names: words('policy show madison'), operands: programNames }] },
  // The first word makes it a query. Formats are left out: rpm expands macros, which run programs.
  {
    program: 'rpm',
    style: 'words',
    verbs: [
      {
        names: words('-q -qa -qi -ql'),
        flags: listed('--last, --changelog'),
        operands: { each: '<package>' },
      },
    ],
  },
];

const revisions = { each: '<revision>' };
const history = {
  flags:
    listed(`-NUM, --oneline, --stat, --shortstat, --name-only, --name-status, --graph, --all, --reverse, --merges,
    --no-merges, --first-parent, --decorate, --no-color, --abbrev-commit`),
  options: {
    ...taking('<text>', '--since, --until, --author, --grep, --date'),
    '-n --max-count': '<number>',
  },
  optional: taking('<git-format>', '--pretty, --format'),
  operands: revisions,
};

/** What was deployed, but no file's content: a repository may reach above the folder. `status` and `diff` write its index. */
const git: PresetCommand = {
  program: 'git',
  flags: ['--no-pager'],
  options: { '-C': '$folder' },
  verbs: [
    { names: ['log'], ...history },
    { names: ['rev-parse'], flags: listed('--short, --abbrev-ref, --show-toplevel'), operands: revisions },
    { names: ['branch'], flags: ['--show-current'], required: ['--show-current'] },
    { names: ['describe'], flags: listed('--tags, --always, --long'), operands: revisions },
  ],
};

export const software = [...lookups, ...packages, git];
