import type { Preset } from '../../../protocol/preset';

const columns =
  'pid ppid user uid stat %cpu %mem pcpu pmem rss vsz nlwp etime etimes time lstart comm cmd args';
const sortKeys = { list: columns.split(' ').flatMap((column) => [column, `-${column}`, `+${column}`]) };
const interval = { each: '<number>', max: 2 };

export const kernelFiles = [
  ...['loadavg', 'meminfo', 'cpuinfo', 'uptime', 'vmstat', 'diskstats'].map((name) => `/proc/${name}`),
  ...['cpu', 'io', 'memory'].map((name) => `/proc/pressure/${name}`),
  '/etc/os-release',
];

export const hostHealth: Preset = {
  name: 'host-health',
  summary: 'Read load, memory, disk space, processes with their arguments, sockets and kernel messages',
  class: 'read',
  sudo: true,
  commands: [
    { program: 'uptime', flags: ['-p --pretty', '-s --since'] },
    { program: 'free', flags: ['-h --human', '-b', '-k', '-m', '-g', '-t --total', '-w --wide'] },
    {
      program: 'df',
      flags: ['-h --human-readable', '-H', '-i --inodes', '-k', '-m', '-l --local', '-P', '-T --print-type'],
      options: { '-t --type': '<name>', '-x --exclude-type': '<name>' },
      operands: { each: '/*' },
    },
    // Given a mix of these three forms, ps falls back to BSD syntax, where `e` prints environments.
    {
      program: 'ps',
      options: { '--sort': sortKeys },
      operands: { each: ['aux', 'auxf', 'auxw', 'auxww', 'ax'], max: 1 },
    },
    { program: 'ps', flags: ['-e', '-A', '-f', '-w'], options: { '--sort': sortKeys } },
    {
      program: 'ps',
      flags: ['-e', '-A', '-w', '--no-headers'],
      options: { '-o': { list: columns.split(' ') }, '--sort': sortKeys },
    },
    {
      program: 'ps',
      flags: ['-f', '-w', '--no-headers'],
      options: { '-p': { list: ['<number>'] }, '-o': { list: columns.split(' ') } },
    },
    { program: 'pgrep', flags: ['-a', '-c', '-f', '-l', '-x'], operands: { each: '<text>', min: 1, max: 1 } },
    {
      program: 'top',
      flags: ['-b', '-c', '-H'],
      options: { '-n': '<number>', '-o': ['%CPU', '%MEM'] },
      required: ['-b', '-n'],
    },
    { program: 'vmstat', flags: ['-a', '-d', '-s', '-t', '-w'], operands: interval },
    { program: 'iostat', flags: ['-c', '-d', '-h', '-m', '-t', '-x', '-z'], operands: interval },
    {
      program: 'ss',
      flags: ['-a', '-i', '-l', '-m', '-n', '-o', '-p', '-s', '-t', '-u', '-x', '-4', '-6', '-H'],
    },
    {
      program: 'dmesg',
      flags: ['-T --ctime', '-k --kernel', '-x --decode'],
      options: { '-l --level': { list: ['<name>'] } },
    },
    { program: 'lsblk', flags: ['-a', '-b', '-f', '-l'] },
    { program: 'uname', flags: ['-a', '-m', '-n', '-r', '-s', '-v'] },
    { program: 'hostname', flags: ['-f --fqdn', '-s --short', '-I'] },
    { program: 'date', flags: ['-u --utc', '-R'], operands: { each: '+*', max: 1 } },
    { program: 'cat', operands: { each: kernelFiles, min: 1 } },
    { program: 'nproc' },
    { program: 'whoami' },
    { program: 'id' },
  ],
};
