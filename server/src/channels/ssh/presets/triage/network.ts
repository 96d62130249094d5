/** Sockets, interfaces, routes, firewall rules and name lookups. None sends to an address that the agent names. */
import type { PresetCommand } from '../../../../protocol/preset';
import { listed, names, taking, words } from './notation';

const sockets: PresetCommand[] = [
  // The operands are a filter, such as `state established '( dport = :443 )'`.
  {
    program: 'ss',
    flags:
      listed(`-a --all, -l --listening, -n --numeric, -r --resolve, -p --processes, -e --extended, -i --info,
      -m --memory, -o --options, -s --summary, -t --tcp, -u --udp, -x --unix, -w --raw, -4 --ipv4, -6 --ipv6,
      -H --no-header, -O --oneline`),
    options: taking(names, '-f --family, -A --query'),
    operands: { each: '<text>' },
  },
  {
    program: 'netstat',
    flags:
      listed(`-a --all, -l --listening, -n --numeric, -p --programs, -e --extend, -o --timers, -s --statistics,
      -r --route, -i --interfaces, -g --groups, -t --tcp, -u --udp, -x --unix, -w --raw, -4, -6, -W --wide, -v --verbose,
      --inet, --inet6, --numeric-ports, --numeric-hosts`),
  },
  // Without `-a` and `-s` it keeps the counters in a file, which changes what the next person sees.
  {
    program: 'nstat',
    flags: listed('-a --ignore, -s --noupdate, -z --zeros, -j --json, -p --pretty'),
    required: ['-a', '-s'],
    operands: { each: '<text>' },
  },
];

/** ip takes any start of a word for the word, and `ip link s` is `set`. After a verb that lists, all is a filter. */
const filtered = (verbs: string) => ({ first: words(verbs), each: ['<host>', '<object>'] });

const interfaces: PresetCommand[] = [
  {
    program: 'ip',
    style: 'words',
    flags:
      listed(`-4, -6, -s -stats -statistics --stats, -d -details --details, -h -human --human, -j -json --json,
      -p -pretty --pretty, -br -brief --brief, -o -oneline --oneline, -c -color --color, -r -resolve`),
    options: { '-f -family': ['inet', 'inet6', 'link'] },
    verbs: [
      { names: words('address addr a'), operands: filtered('show list ls l sh s') },
      { names: words('route ro r'), operands: filtered('show list ls l sh get g') },
      { names: words('link l'), operands: filtered('show list ls sh') },
      { names: words('neighbour neighbor neigh n rule maddress maddr'), operands: filtered('show list') },
      { names: ['netns'], operands: { each: ['list', 'ls', 'show'], max: 1 } },
    ],
  },
  {
    program: 'tc',
    style: 'words',
    flags: listed('-s -stats, -d -details, -j -json, -p -pretty'),
    verbs: [{ names: words('qdisc class filter'), operands: filtered('show list ls') }],
  },
  { program: 'route', flags: listed('-n --numeric, -e --extend, -4, -6') },
  {
    program: 'arp',
    flags: listed('-a, -e, -n --numeric, -v --verbose'),
    options: { '-i --device': '<name>' },
  },
  // Whatever follows the interface is an address to give it, even if it looks like a flag.
  { program: 'ifconfig', style: 'posix', flags: listed('-a, -s'), operands: { each: '<name>', max: 1 } },
  {
    program: 'ethtool',
    style: 'words',
    flags: listed('-S --statistics, -i --driver, -g --show-ring, -k --show-features, -l --show-channels'),
    operands: { each: '<name>', min: 1, max: 1 },
  },
];

const firewall: PresetCommand[] = [
  ...['iptables', 'ip6tables'].map((program) => ({
    program,
    flags: listed('-n --numeric, -v --verbose, -x --exact, --line-numbers'),
    options: { '-t --table': words('filter nat mangle raw') },
    optional: taking('<name>', '-L --list, -S --list-rules'),
  })),
  {
    program: 'iptables-save',
    flags: ['-c --counters'],
    options: { '-t --table': words('filter nat mangle raw') },
  },
  // nft joins its operands into a script, and a name holds no `;`.
  {
    program: 'nft',
    flags: listed('-a --handle, -n --numeric, -j --json, -s --stateless, -t --terse'),
    verbs: [{ names: ['list'], operands: { each: '<name>', min: 1 } }],
  },
  {
    program: 'conntrack',
    flags: listed('-L --dump, -C --count, -S --stats'),
    options: { '-p --proto': '<name>' },
  },
  { program: 'ufw', verbs: [{ names: ['status'], operands: { each: ['verbose', 'numbered'], max: 1 } }] },
];

const digSwitches =
  words(`short all answer authority additional question comments stats cmd search tcp recurse dnssec
  multiline ttlid ttlunits identify yaml`);

/** Each asks the host's own resolver. A server, a port, `+trace` and `+nssearch` would send the query elsewhere. */
const lookups: PresetCommand[] = [
  {
    program: 'dig',
    style: 'words',
    flags: ['-4', '-6', ...digSwitches.map((name) => `+${name} +no${name}`)],
    options: taking('<host>', '-x, -t, -q'),
    operands: { each: ['<host>', '+time=*', '+timeout=*', '+tries=*', '+retry=*', '+ndots=*', '+bufsize=*'] },
  },
  // Whatever follows the name is a server, even if it looks like a flag.
  {
    program: 'host',
    style: 'posix',
    flags: listed('-4, -6, -a, -v, -T'),
    options: taking('<name>', '-t, -W'),
    operands: { each: '<host>', min: 1, max: 1 },
  },
  {
    program: 'nslookup',
    style: 'words',
    flags: words('A AAAA CNAME MX NS PTR SOA SRV TXT').map((type) =>
      ['-type', '-query', '-q'].map((flag) => `${flag}=${type} ${flag}=${type.toLowerCase()}`).join(' '),
    ),
    operands: { each: '<host>', min: 1, max: 1 },
  },
];

export const network = [...sockets, ...interfaces, ...firewall, ...lookups];
