import type { Preset } from '../../../protocol/preset';

export const journalRead: Preset = {
  name: 'journal-read',
  summary: 'Read the systemd journal with journalctl',
  class: 'read',
  sudo: true,
  parameters: {
    unit: { kind: 'name', words: 'for the unit $', default: '*', suffix: '.service', syntax: 'unit' },
    'max-since': { kind: 'age', words: 'going back $', default: '*' },
  },
  commands: [
    {
      program: 'journalctl',
      flags: [
        '--no-pager',
        '--no-hostname',
        '--utc',
        '--boot',
        '-r --reverse',
        '-f --follow',
        '-e --pager-end',
        '-x --catalog',
        '-q --quiet',
        '-a --all',
        '-l --full',
        '-k --dmesg',
        '--case-sensitive=false',
      ],
      options: {
        '-u --unit': '$unit',
        '-S --since': '$max-since',
        '-U --until': '<text>',
        '-n --lines': ['<number>', 'all'],
        '-p --priority': '<name>',
        '-g --grep': '<text>',
        '-t --identifier': '<name>',
        '-o --output': ['short', 'short-*', 'cat', 'json', 'json-pretty', 'verbose', 'with-unit'],
        '--output-fields': { list: ['<name>'] },
      },
      required: ['--unit', '--since'],
    },
  ],
};

export const systemdRead: Preset = {
  name: 'systemd-read',
  summary: "List systemd units, and read a unit's state, last log lines and settings (its environment too)",
  class: 'read',
  sudo: true,
  parameters: {
    unit: { kind: 'name', words: 'for the unit $', default: '*', suffix: '.service', syntax: 'unit' },
  },
  commands: [
    {
      program: 'systemctl',
      flags: [
        '--no-pager',
        '--no-legend',
        '--plain',
        '--value',
        '--failed',
        '-l --full',
        '-a --all',
        '-q --quiet',
      ],
      options: {
        '-t --type': { list: ['<name>'] },
        '--state': { list: ['<name>'] },
        '-p --property': { list: ['<name>'] },
        // More lines would read the journal with no bound on its age.
        '-n --lines': ['0', '5', '10', '20', '30', '50'],
      },
      verbs: [
        {
          names: ['status', 'show', 'cat', 'is-active', 'is-enabled', 'is-failed', 'list-dependencies'],
          operands: { each: '$unit', min: 1 },
        },
        {
          names: ['list-units', 'list-unit-files', 'list-timers', 'list-sockets', 'list-jobs'],
          operands: { each: '<text>' },
        },
        { names: ['is-system-running'] },
      ],
    },
    {
      program: 'systemctl',
      flags: ['--failed', '--no-pager', '--no-legend', '--plain'],
      required: ['--failed'],
    },
  ],
};
