import type { PresetCommand } from '../../../../protocol/preset';
import { listed, taking, words } from './notation';

/** What `-exec` may run on each file. These read no more than the preset's own `ls`, `du` or `grep -r`. */
const readers = [
  [
    'ls',
    words('-l -lh -la -lah -lha -alh -al -ld -ldh -lhd -lad -lt -lth -lht -ltr -ltrh -lhtr -lS -lSh -lhS'),
  ],
  ['du', words('-h -s -sh -hs -ch -sch -k -m -b -sk -sm')],
  ['wc', ['-l', '-c']],
  [words('stat cat md5sum sha256sum')],
  ['stat', ['-c', '--format'], '<pattern>'],
  [['head', 'tail'], '-n', '<decimal>'],
  [['head', 'tail'], words('-1 -2 -3 -5 -10 -20 -50 -100')],
  [['grep', 'zgrep'], '<pattern>'],
  [['grep', 'zgrep'], words('-l -c -H -i -n -E -il -li -Hn -nH -Hc -cH -Hi -iH -lE -iE -HE'), '<pattern>'],
];

/** Tests, and the actions that print. Left out: any other `-exec`, `-ok`, `-delete`, `-fprint`, `-fls`, and following links. */
export const find: PresetCommand = {
  program: 'find',
  style: 'words',
  flags: listed(`! -not, -a -and, -o -or, (, ), -xdev -mount, -depth, -daystart, -empty, -readable, -writable,
    -executable, -nouser, -nogroup, -true, -false, -prune, -quit, -print, -print0, -ls`),
  options: {
    ...taking(
      '<text>',
      `-name, -iname, -path, -ipath, -wholename, -lname, -regex, -iregex, -regextype, -type, -xtype, -fstype, -size,
      -perm, -user, -group, -uid, -gid, -links, -inum, -maxdepth, -mindepth, -mmin, -mtime, -cmin, -ctime, -amin, -atime,
      -newermt, -newerct, -newerat, -printf`,
    ),
    ...taking('$folder', '-newer, -cnewer, -anewer, -samefile'),
  },
  phrases: readers.map((command) => ['-exec', ...command, '{}', ['+', ';']]),
  operands: { each: '$folder', min: 1 },
};
