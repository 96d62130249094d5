/**
 * If Curfew and a program disagree on whether a flag takes a value, a word that was checked as a value may run as a
 * flag. So each flag of @triage's programs is put to the real program, as the last word of a command.
 */
import assert from 'node:assert/strict';
import { bindPreset } from '../../server/src/channels/preset-settings';
import { quote } from '../../server/src/channels/shell-words';
import { flagsOf } from '../../server/src/channels/ssh/presets/reading';
import { triage } from '../../server/src/channels/ssh/presets/triage';
import { words } from '../../server/src/channels/ssh/presets/triage/notation';
import { exampleOf } from '../../server/src/channels/ssh/presets/values';
import type { PresetArguments } from '../../server/src/protocol/preset';
import { findProgram, needsCondaProgram, needsProgram } from '../support/programs';
import { needsSealing, sealedShell } from '../support/sealed';

const programs = triage.commands!;

const debianPackages = {
  procps: 'uptime free top vmstat slabtop pgrep pmap ps w sysctl',
  psmisc: 'pstree fuser',
  sysstat: 'iostat mpstat pidstat sar',
  'util-linux': 'prlimit lslocks lsns ipcs lsblk findmnt mountpoint dmesg lscpu lsmem last whereis namei',
  mount: 'mount swapon',
  coreutils:
    'df uname date nproc id who ls du stat readlink cat head tail wc sort uniq cut tr paste nl fold od numfmt comm',
  grep: 'grep egrep fgrep',
  gzip: 'zcat gzip gunzip',
  diffutils: 'diff cmp',
  bsdextrautils: 'column hexdump',
  binutils: 'strings',
  ripgrep: 'rg',
  ...Object.fromEntries(words('sed gawk mawk jq tree file openssl git').map((name) => [name, name])),
  findutils: 'find',
  hostname: 'hostname',
  login: 'lastlog',
  'libc-bin': 'getconf',
  debianutils: 'which',
  'lsb-release': 'lsb_release',
  lsof: 'lsof',
  iproute2: 'ss nstat ip tc',
  'net-tools': 'netstat route arp ifconfig',
  ethtool: 'ethtool',
  iptables: 'iptables ip6tables iptables-save',
  nftables: 'nft',
  conntrack: 'conntrack',
  'bind9-dnsutils': 'dig host',
  curl: 'curl',
  systemd: `journalctl systemctl timedatectl hostnamectl loginctl networkctl systemd-analyze systemd-cgtop systemd-cgls
    systemd-detect-virt`,
  dpkg: 'dpkg dpkg-query',
  apt: 'apt',
  rpm: 'rpm',
};
const condaVersions = { kubectl: '1.34.3', helm: '4.2.0', docker: '29.5.2', 'docker-compose': '5.5.1' };
const builtIntoBash = ['type', 'ulimit'];
/** From their manuals alone: installing most of these starts a daemon, and crictl is not packaged. */
const unchecked = ['lvs', 'vgs', 'pvs', 'resolvectl', 'coredumpctl', 'chronyc', 'crictl'];
/** These pass over an unknown flag in silence, and none of their listed flags takes a value. */
const silent = ['pidof', 'nslookup'];
/** These are, or pass their flags on to, a program that is checked. */
const otherNames = ['awk', 'zgrep', 'zegrep'];

const unknownFlag =
  /(unrecognized|unknown|invalid|unsupported|garbage) (\w+ )?(option|flag|predicate|variable)|is unknown|illegal option( character| --| -.$)|not (recognised|understood)|bad (usage|command line)|wasn't expected|not an option|invalid argument -`|unexpected '%'/im;
const missingValue =
  /(requires|needs|missing) (an? )?(argument|parameter|value)|takes (?:a value|one parameter)|must follow|not followed by|must be followed|missing -.* value|lsof: no .* specified|argument `(\S+)' to `\4'|incomplete|requires a value|lacks argument|no directory given/i;
/** These answer every mistake alike. */
const usageOnly = words('iostat mpstat pidstat sar dig ip gawk');
const usage = /^ ?usage:|^invalid option/im;

/** Values where the preset's own example is one that the program rejects. */
const samples = {
  mpstat: { '-P': 'ALL', '-I': 'ALL', '-N': 'ALL' },
  pidstat: { '-p': '1', '-T': 'ALL' },
  sar: { '-P': 'ALL', '-n': 'DEV', '-m': 'ALL' },
  dig: { '-t': 'A' },
  gawk: { '-v': 'n=1' },
};
/** The preset demands a value that the program could do without. */
const demanded = ['sar -f', 'ps -u'];
/** Older versions, which hosts still run, take these with no value. */
const removed = ['kubectl --short', 'helm -a', 'helm --all'];

const bound = bindPreset(triage, ['folder=/run', 'url=http://localhost:1/']);

/** Each spelling of each flag, with the words that go before and after it in a command. */
function usesOf(program: string) {
  const commands = programs.filter((command) => command.program === program);
  const uses = commands.flatMap((command) => {
    const operandsOf = ({ operands: { first, each = [], min = 0 } = {} }: PresetArguments) =>
      min > 0 ? [exampleOf(first ?? each, bound)] : [];
    const flagsIn = (list: PresetArguments, before: string[], after: string[]) =>
      Array.from(flagsOf(list), ([name, flag]) => ({
        ...flag,
        before,
        after,
        name: name.replace('-NUM', '-1'),
      }));
    const verb = command.verbs?.[0];
    // `docker compose` is the program docker-compose.
    if (verb?.names[0].startsWith('compose')) return [];
    if (program === 'find' || program === 'rg') return flagsIn(command, operandsOf(command), []);
    return [
      ...flagsIn(command, [], verb ? [...words(verb.names[0]), ...operandsOf(verb)] : operandsOf(command)),
      ...(command.verbs ?? []).flatMap((each) =>
        each.names.flatMap((name) => flagsIn(each, words(name), operandsOf(each))),
      ),
    ];
  });
  return [
    ...new Map(uses.reverse().map((use) => [[...use.before, use.name].join(' '), use])).values(),
  ].reverse();
}

function disagreements(program: string) {
  const launch = builtIntoBash.includes(program) ? `bash -c '${program} "$@"' bash` : findProgram(program);
  const uses = usesOf(program);
  const lines = uses.flatMap(({ before, name, value, after }) => {
    const given = value ? [samples[program]?.[name] ?? exampleOf(value, bound)] : [];
    // What stands before a verb is tried without it, since a flag might take the verb for its value.
    return [
      [...before, name],
      ...(given.length + after.length > 0 ? [[...before, name, ...given, ...after]] : [[]]),
    ];
  });
  const script = [[...uses[0].before, '-%', ...uses[0].after], ...lines].map((line) =>
    line.length > 0 ? `timeout 3 ${launch} ${line.map(quote).join(' ')} </dev/null 2>&1 >/dev/null` : ':',
  );
  // Outside a repository, git reads no flag.
  const setUp = program === 'git' ? `${launch} init -q 2>/dev/null\n` : '';
  const [control, ...answers] = sealedShell()(setUp + script.join("; echo '<end>'\n")).split('<end>\n');
  const says = (complaint: RegExp, text: string) =>
    complaint.test(text) || (usageOnly.includes(program) && usage.test(text));
  assert.ok(says(unknownFlag, control), `A made-up flag gave: ${control}`);

  return uses.flatMap(({ before, name, value, mayLackValue, after }, index) => {
    const [alone, whole] = answers.slice(index * 2);
    const isKnown = !says(unknownFlag, value || after.length > 0 ? whole : alone);
    const takesValue = after.length > 0 && !value ? missingValue.test(alone) : says(missingValue, alone);
    const agrees = isKnown && takesValue === (value !== undefined && !mayLackValue);
    return agrees || [...demanded, ...removed].includes(`${program} ${name}`)
      ? []
      : JSON.stringify([...before, name, alone.slice(0, 90), whole.slice(0, 90)]);
  });
}

describe("the flags of @triage's programs are the real programs' own, and take a value just when those do", function () {
  this.timeout(300_000);
  needsSealing();
  const checked: string[] = [];

  function check(program: string, declare: () => void) {
    checked.push(program);
    describe(program, () => {
      declare();
      it('agrees on every flag', () => assert.deepEqual(disagreements(program), []));
    });
  }

  // lsb_release is a script that runs getopt.
  for (const [name, list] of Object.entries(debianPackages))
    for (const program of words(list))
      check(program, () => needsProgram(program, `apt install ${name}`, ['getopt']));
  for (const program of builtIntoBash) check(program, () => needsProgram('bash', 'apt install bash'));
  for (const [program, version] of Object.entries(condaVersions))
    check(program, () => needsCondaProgram(program, version));

  it('leaves out no program that has flags, but those that are named as unchecked', () => {
    const withFlags = new Set(
      programs.map(({ program }) => program).filter((name) => usesOf(name).length > 0),
    );
    assert.deepEqual([...withFlags].sort(), [...checked, ...unchecked, ...silent, ...otherNames].sort());
  });
});
