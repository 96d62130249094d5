/** Load, memory, disks, processes, logins and the kernel. */
import type { PresetCommand } from '../../../../protocol/preset';
import { anyPath, listed, names, numbers, taking, words } from './notation';

const interval = { each: '<number>', max: 2 };
/** What util-linux's listing programs share. */
const table = '-J --json, -n --noheadings, -r --raw';
const columns = { '-o --output': '<text>' };

const load: PresetCommand[] = [
  { program: 'uptime', flags: listed('-p --pretty, -s --since') },
  {
    program: 'free',
    flags:
      listed(`-h --human, -b --bytes, -k --kibi, -m --mebi, -g --gibi, --kilo, --mega, --giga, --si, -l --lohi,
      -t --total, -w --wide, -v --committed`),
    options: taking('<decimal>', '-s --seconds, -c --count'),
  },
  {
    program: 'top',
    flags: listed('-b, -c, -H, -i, -S, -1'),
    options: {
      ...taking('<decimal>', '-n, -d'),
      ...taking('<name>', '-u, -U, -E, -e'),
      '-p': numbers,
      '-o': ['<name>', '%*', '+*', '-%*', 'TIME+'],
    },
    optional: { '-w': '<number>' },
    required: ['-b', '-n'],
  },
  {
    program: 'vmstat',
    flags: listed(`-a --active, -f --forks, -m --slabs, -n --one-header, -s --stats, -d --disk, -D --disk-sum,
      -w --wide, -t --timestamp, -y --no-first`),
    options: { '-S --unit': '<name>', '-p --partition': ['<name>', '/dev/*'] },
    operands: interval,
  },
  {
    program: 'iostat',
    flags: listed('-c, -d, -h, -k, -m, -N, -s, -t, -x, -y, -z, --human, --pretty, --compact'),
    options: { '-o': 'JSON' },
    optional: { '-p': names },
    operands: { each: ['<name>', '/dev/*'] },
  },
  {
    program: 'mpstat',
    flags: listed('-A, -n, -T, -u'),
    options: { ...taking(names, '-P, -I, -N'), '-o': 'JSON' },
    operands: interval,
  },
  // `-e` runs a program.
  {
    program: 'pidstat',
    flags: listed('-d, -H, -h, -I, -l, -R, -r, -s, -t, -u, -v, -w, --human'),
    options: taking(names, '-p, -C, -G, -T'),
    optional: { '-U': '<name>' },
    operands: interval,
  },
  // `-o` writes a file.
  {
    program: 'sar',
    flags: listed(
      '-A, -B, -b, -d, -F, -H, -h, -p, -q, -r, -S, -t, -u, -v, -W, -w, -y, -z, --human, --pretty, -NUM',
    ),
    options: { ...taking(names, '-n, -m, -P'), '-i': '<number>', '-f': '$folder' },
    optional: taking('<clock-time>', '-s, -e'),
    operands: { each: ['<number>', ...words('ALL MOUNT LOAD CPU IO MEM PSI')] },
  },
  { program: 'slabtop', flags: ['-o --once'], options: { '-s --sort': '<name>' }, required: ['-o'] },
];

const processes: PresetCommand[] = [
  {
    program: 'pgrep',
    flags:
      listed(`-a --list-full, -l --list-name, -c --count, -f --full, -x --exact, -i --ignore-case, -v --inverse,
      -n --newest, -o --oldest, -w --lightweight`),
    options: taking(
      '<text>',
      `-d --delimiter, -u --euid, -U --uid, -g --pgroup, -G --group, -P --parent, -s --session, -t --terminal,
      -r --runstates, -O --older`,
    ),
    operands: { each: '<text>', max: 1 },
  },
  { program: 'pidof', flags: listed('-s, -x'), operands: { each: ['<name>', anyPath], min: 1 } },
  {
    program: 'pstree',
    flags:
      listed(`-a --arguments, -A --ascii, -c --compact-not, -g --show-pgids, -h --highlight-all, -l --long,
      -n --numeric-sort, -p --show-pids, -s --show-parents, -t --thread-names, -T --hide-threads, -u --uid-changes`),
    operands: { each: '<name>', max: 1 },
  },
  {
    program: 'pmap',
    flags: listed('-x --extended, -X, -d --device, -q --quiet, -p --show-path'),
    operands: { each: '<number>', min: 1 },
  },
  { program: 'pwdx', operands: { each: '<number>', min: 1 } },
  // With a value, a limit's flag sets it.
  {
    program: 'prlimit',
    flags: listed(
      '-n --nofile, -u --nproc, -c --core, -l --memlock, -s --stack, -v --as, --noheadings, --raw',
    ),
    options: { '-p --pid': '<number>', ...columns },
  },
  {
    program: 'lsof',
    flags: listed('-a, -l, -n, -N, -P, -R, -t, -U, -V, -w, -X, +L1, +aL1'),
    options: {
      ...taking({ list: ['<name>', '^*'] }, '-p, -u, -c, -d'),
      ...taking(anyPath, '+d, +D'),
      '+c': '<number>',
    },
    optional: { '-i': '<socket-address>', '-s': ['TCP:*', 'tcp:*', 'UDP:*', 'udp:*'], '+L': '<number>' },
    operands: { each: anyPath },
  },
  // `-k` kills.
  {
    program: 'fuser',
    flags: listed('-v --verbose, -m --mount, -u --user, -a --all, -4 --ipv4, -6 --ipv6'),
    options: { '-n --namespace': ['tcp', 'udp', 'file'] },
    operands: { each: [anyPath, '<object>'], min: 1 },
  },
  {
    program: 'lslocks',
    flags: listed(`${table}, -b --bytes, -u --notruncate`),
    options: { ...columns, '-p --pid': '<number>' },
  },
  {
    program: 'lsns',
    flags: listed(`${table}, -l --list, -u --notruncate`),
    options: { ...columns, ...taking('<name>', '-p --task, -t --type') },
  },
  {
    program: 'ipcs',
    flags:
      listed(`-a --all, -m --shmems, -q --queues, -s --semaphores, -t --time, -p --pid, -c --creator, -l --limits,
      -u --summary, -b --bytes, --human`),
  },
];

const disks: PresetCommand[] = [
  {
    program: 'df',
    flags: listed(`-a --all, -h --human-readable, -H --si, -i --inodes, -k, -m, -l --local, -P --portability,
      -T --print-type, --total`),
    options: taking('<name>', '-t --type, -x --exclude-type, -B --block-size'),
    optional: {
      '--output': {
        list: words('source fstype itotal iused iavail ipcent size used avail pcent file target'),
      },
    },
    operands: { each: [anyPath, '.'] },
  },
  {
    program: 'lsblk',
    flags:
      listed(`${table}, -a --all, -b --bytes, -d --nodeps, -D --discard, -f --fs, -i --ascii, -l --list, -m --perms,
      -O --output-all, -p --paths, -P --pairs, -s --inverse, -S --scsi, -t --topology`),
    options: { ...columns, ...taking(names, '-e --exclude, -I --include, -x --sort') },
    operands: { each: '/dev/*' },
  },
  {
    program: 'findmnt',
    flags:
      listed(`${table}, -A --all, -a --ascii, -b --bytes, -D --df, -f --first-only, -i --invert, -k --kernel,
      -l --list, -P --pairs, -R --submounts, -u --notruncate, -U --uniq, --real, --pseudo`),
    options: {
      ...columns,
      ...taking(names, '-t --types, -O --options'),
      ...taking(anyPath, '-T --target, -M --mountpoint, -S --source'),
    },
    operands: { each: anyPath, max: 2 },
  },
  ...words('lvs vgs pvs').map((program) => ({
    program,
    flags: listed('-a --all, --noheadings'),
    options: taking('<text>', '-o --options, --units'),
  })),
  // With no operand, these two only list.
  { program: 'mount', flags: ['-l --show-labels'], options: { '-t --types': names } },
  { program: 'swapon', flags: listed('-s --summary, --show, --noheadings, --raw, --bytes') },
  {
    program: 'mountpoint',
    flags: listed('-q --quiet, -d --fs-devno'),
    operands: { each: anyPath, min: 1, max: 1 },
  },
];

const sysctlLayout = '-n --values, -N --names, -e --ignore';

const system: PresetCommand[] = [
  {
    program: 'dmesg',
    flags:
      listed(`-T --ctime, -H --human, -P --nopager, -k --kernel, -u --userspace, -x --decode, -e --reltime,
      -d --show-delta, -t --notime, -r --raw, -J --json, -w --follow, -W --follow-new, --color=never`),
    options: taking('<text>', '-l --level, -f --facility, --since, --until, --time-format'),
  },
  // An operand with `=` would set the value.
  { program: 'sysctl', flags: listed(sysctlLayout), operands: { each: '<kernel-setting>' } },
  // To root, these also show the kernel's keys.
  {
    program: 'sysctl',
    sudo: false,
    flags: listed(`${sysctlLayout}, -a --all, -A`),
    options: { '-r --pattern': '<text>' },
    operands: { each: ['<kernel-setting>', ...words('net net.ipv4 net.ipv6')] },
  },
  {
    program: 'uname',
    flags:
      listed(`-a --all, -s --kernel-name, -n --nodename, -r --kernel-release, -v --kernel-version, -m --machine,
      -p --processor, -i --hardware-platform, -o --operating-system`),
  },
  {
    program: 'hostname',
    flags: listed(
      '-f --fqdn --long, -s --short, -d --domain, -i --ip-address, -I --all-ip-addresses, -A --all-fqdns',
    ),
  },
  {
    program: 'date',
    flags: listed('-u --utc --universal, -R --rfc-email'),
    options: { '-d --date': '<text>', '--rfc-3339': '<name>', '-r --reference': '$folder' },
    optional: { '-I --iso-8601': words('date hours minutes seconds s sec ns') },
    operands: { each: '+*', max: 1 },
  },
  {
    program: 'lscpu',
    flags: listed('-a --all, -B --bytes, -C --caches, -e --extended, -p --parse, -J --json'),
  },
  { program: 'lsmem', flags: listed(`${table}, -a --all, -b --bytes, --summary`), options: columns },
  { program: 'nproc', flags: ['--all'] },
  { program: 'getconf', flags: ['-a'], operands: { each: '<name>', max: 1 } },
  {
    program: 'lsb_release',
    flags: listed('-a --all, -d --description, -r --release, -c --codename, -i --id, -s --short'),
  },
];

const users: PresetCommand[] = [
  {
    program: 'id',
    flags: listed('-u --user, -g --group, -G --groups, -n --name, -r --real'),
    operands: { each: '<name>' },
  },
  { program: 'groups', operands: { each: '<name>' } },
  { program: 'whoami' },
  { program: 'users' },
  {
    program: 'w',
    flags: listed('-h --no-header, -s --short, -f --from, -i --ip-addr'),
    operands: { each: '<name>', max: 1 },
  },
  {
    program: 'who',
    flags: listed('-a --all, -b --boot, -H --heading, -q --count, -r --runlevel, -u --users, -T --mesg'),
  },
  // `lastb` is left out: its failed logins hold passwords that were typed as names.
  {
    program: 'last',
    flags: listed(
      '-NUM, -a --hostlast, -F --fulltimes, -i --ip, -R --nohostname, -w --fullnames, -x --system',
    ),
    options: taking('<text>', '-n --limit, -s --since, -t --until, -p --present, --time-format'),
    operands: { each: '<name>' },
  },
  { program: 'lastlog', options: taking('<name>', '-u --user, -t --time, -b --before') },
  // Not `shadow` or `gshadow`.
  {
    program: 'getent',
    operands: {
      first: words('hosts ahosts ahostsv4 ahostsv6 passwd group services protocols networks'),
      each: ['<host>', '<object>'],
      min: 1,
    },
  },
];

export const host = [...load, ...processes, ...disks, ...system, ...users];
