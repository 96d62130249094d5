/**
 * When ps cannot read its arguments as Unix options, it reads them all again as BSD options, where `e` prints each
 * process's environment: `ps -ef -o pid` does. So `-e` is listed only in forms that cannot fail in that way, and
 * elsewhere no word may pass for BSD letters with an `e` among them.
 */
import type { PresetCommand } from '../../../../protocol/preset';
import type { Kind } from '../kinds';
import { listed, numbers, taking, words } from './notation';

/** `environ` is left out. */
const columns = new Set(
  words(`pid ppid pgid pgrp sid sess tid lwp spid tgid nlwp thcount user uid euser euid ruser ruid uname group gid egroup
  egid rgroup rgid stat state s f flags %cpu %mem pcpu pmem c cp rss rsz rssize vsz vsize sz size drs trs pss uss etime
  etimes time times cputime cputimes bsdtime start lstart stime start_time bsdstart comm ucmd ucomm fname cmd args command
  exe ni nice pri priority rtprio cls class policy psr wchan tty tt tname min_flt maj_flt minflt majflt oom oomadj cgroup
  cgname unit slice label pidns netns mntns blocked caught ignored pending rbytes wbytes rchars wchars THREAD`),
);

/** `pid,wchan:20,comm=` */
const isFormat = (text: string) =>
  text.split(/[, ]/).every((item) => columns.has(item.replace(/(:\d{1,3})?(=[\w%]*)?$/, '')));

export const psKinds: [string, Kind][] = [
  [
    '<ps-columns>',
    { accepts: isFormat, example: 'pid', words: 'columns such as pid,user,%cpu,rss,etime,cmd' },
  ],
  [
    '<ps-order>',
    {
      accepts: (text) => text.split(',').every((key) => columns.has(key.replace(/^[+-]/, ''))),
      example: 'pid',
      words: 'columns such as -%cpu,rss',
    },
  ],
  [
    '<ps-letters>',
    {
      accepts: (text) => /^[acfhjlmnrsuvwxHSZ]+$/.test(text),
      example: 'aux',
      words: 'letters such as aux, with no e',
    },
  ],
  [
    '<ps-letters-o>',
    { accepts: (text) => /^[acfhmrwxHS]*o$/.test(text), example: 'axo', words: 'letters such as axo' },
  ],
  [
    '<ps-user>',
    {
      // BSD syntax has no b, d, i, y or z, and its k, o, p, q, t, O and U take the rest of the word.
      accepts: (text) =>
        /^\w[\w.,-]{0,99}$/.test(text) && !/^[^bdiyzkopqtOU]*e[^bdiyzkopqtOU]*($|[kopqtOU])/.test(text),
      example: 'root',
      words: 'a user whose name ps cannot mistake for its e option (use -U)',
    },
  ],
];

const layout = '-w, --no-headers --no-heading --no-header, --headers';
const order = { '--sort': '<ps-order>', '--cols --columns --width': '<number>' };
const format = { '-o --format': '<ps-columns>' };
const selection = {
  ...taking(numbers, '-p --pid, --ppid, -q --quick-pid'),
  ...taking('<ps-user>', '-u --user'),
  ...taking({ list: ['<name>'] }, '-U --User, -C'),
};
const withoutE = listed(`${layout}, -A, -a, -x, -f, -F, -l, -j, -y, -H, -L, -T, -m, -M, --forest`);

export const ps: PresetCommand[] = [
  {
    program: 'ps',
    flags: withoutE,
    options: { ...order, ...format, ...selection },
    operands: { first: ['<ps-letters>', '<number>'], each: '<number>' },
  },
  // In `ps -aux`, the u takes no user.
  { program: 'ps', flags: listed(`${layout}, -a, -u, -x, -f, --forest`), options: order },
  {
    program: 'ps',
    flags: listed(`${layout}, --forest`),
    options: order,
    operands: { first: '<ps-letters-o>', each: '<ps-columns>', min: 2, max: 2 },
  },
  // Threads and a tree cannot be shown together, nor can `-o` go with a set format.
  ...['-H, --forest', '-L', '-T'].flatMap((view) => [
    { program: 'ps', flags: listed(`${layout}, ${view}, -A, -e, -f, -F, -l`), options: order },
    { program: 'ps', flags: listed(`${layout}, ${view}, -A, -e`), options: { ...order, ...format } },
  ]),
  { program: 'ps', flags: listed(`${layout}, -e, -j, -H`), options: order },
];
