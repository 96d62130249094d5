/**
 * The journal, units and the rest of systemd, with supervisord and chrony, which often stand in for parts of it.
 * `--host`, `--machine` and `--root` lead elsewhere, and are left out.
 */
import type { PresetCommand } from '../../../../protocol/preset';
import { anyPath, listed, names, taking, words } from './notation';

export const journalctl: PresetCommand = {
  program: 'journalctl',
  flags:
    listed(`--no-pager, --no-hostname, --no-full, --no-tail, --utc, --system, --user, -m --merge, -r --reverse,
    -f --follow, -e --pager-end, -x --catalog, -q --quiet, -a --all, -l --full, -k --dmesg, --show-cursor, --list-boots,
    --disk-usage, --header, --verify, -N --fields, --case-sensitive --case-sensitive=false --case-sensitive=true
    --case-sensitive=no`),
  options: {
    ...taking(
      '<text>',
      `-u --unit, --user-unit, -t --identifier, -S --since, -U --until, -p --priority, --facility, -g --grep, -o --output,
      --output-fields, -c --cursor, --after-cursor, --namespace, -F --field`,
    ),
    // Not `--file`: journalctl expands it as a glob, in which `{..,a}` leads out of the folder.
    '-D --directory': '$folder',
  },
  optional: { '-b --boot': ['<number>', '<id>', 'all'], '-n --lines': ['<number>', 'all'] },
  operands: { each: ['<journal-match>', '+', anyPath] },
};

const listing = {
  flags:
    listed(`--no-pager, --no-legend, --legend=false --legend=no, --plain, --value, --failed, --system, --user,
    --reverse, --before, --after, --with-dependencies, --show-types, --no-ask-password, -l --full, -a --all, -q --quiet`),
  options: {
    ...taking(names, '-t --type, --state, -p --property, -P, -o --output, --timestamp'),
    '-n --lines': '<number>',
  },
};

export const systemctl: PresetCommand = {
  program: 'systemctl',
  ...listing,
  verbs: [
    {
      names:
        words(`status show cat is-active is-enabled is-failed list-dependencies list-units list-unit-files
          list-timers list-sockets list-jobs list-automounts list-paths`),
      operands: { each: '<text>' },
    },
    { names: words('is-system-running get-default') },
  ],
};

/** With no verb, it lists units. */
export const bareSystemctl: PresetCommand = { program: 'systemctl', ...listing };

/** A program whose verbs take no operand, and that shows its status when it has no verb. */
function showing(program: string, verbs: string, more: Partial<PresetCommand>): PresetCommand {
  return { program, ...more, operands: { each: words(verbs), max: 1 } };
}

const paged = { flags: listed('--no-pager, --no-legend') };
const properties = { flags: listed('--no-pager, -a --all, --value'), options: { '-p --property': names } };

const others: PresetCommand[] = [
  showing('timedatectl', 'status show timesync-status show-timesync list-timezones', properties),
  showing('hostnamectl', 'status hostname', { flags: listed('--static, --transient, --pretty') }),
  showing('loginctl', 'list-sessions list-users', paged),
  // With a link and more, `dns` and `domain` would set them.
  showing('resolvectl', 'status statistics dns domain', { flags: ['--no-pager'] }),
  {
    program: 'resolvectl',
    flags: listed('--no-pager, -4, -6'),
    verbs: [{ names: ['query', 'status'], operands: { each: '<host>', min: 1 } }],
  },
  { program: 'networkctl', ...paged, operands: { first: ['list', 'status'], each: '<name>' } },
  // Not `dump` or `debug`, which give the process's memory.
  {
    program: 'coredumpctl',
    flags: listed('--no-pager, --no-legend, -r --reverse, -1, -q --quiet'),
    options: taking('<text>', '-S --since, -U --until, -n'),
    operands: { first: ['list', 'info'], each: ['<name>', anyPath] },
  },
  {
    program: 'systemd-analyze',
    flags: ['--no-pager'],
    operands: { first: words('time blame critical-chain'), each: '<name>' },
  },
  {
    program: 'systemd-cgtop',
    flags: listed('-b --batch, -1, -c, -m, -i, -t, -p, -r --raw'),
    options: taking('<name>', '-n --iterations, -d --delay, --depth, --order'),
  },
  {
    program: 'systemd-cgls',
    flags: listed('--no-pager, -a --all, -l --full, -k'),
    optional: { '-u --unit': '<name>' },
  },
  { program: 'systemd-detect-virt', flags: listed('-c --container, -v --vm') },
  { program: 'supervisorctl', verbs: [{ names: ['status'], operands: { each: '<name>' } }] },
  // chronyc would run each operand as a command under `-m`, and asks another host under `-h`.
  {
    program: 'chronyc',
    flags: listed('-n, -c, -v'),
    operands: { each: words('tracking sources sourcestats activity'), min: 1, max: 1 },
  },
];

export const systemd = [journalctl, systemctl, bareSystemctl, ...others];
