import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { awkOnlyPrints } from '../../../server/src/channels/ssh/presets/scripts/awk';
import { jqOnlyFilters } from '../../../server/src/channels/ssh/presets/scripts/jq';
import { sedOnlyPrints } from '../../../server/src/channels/ssh/presets/scripts/sed';
import { findProgram, needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { runs } from '../../support/soak';

const r = String.raw;
const planted = 'planted-7f3a91';

const languages = [
  {
    name: 'awk',
    accepts: awkOnlyPrints,
    programs: [['gawk'], ['mawk'], ['busybox', 'awk']],
    harmless: [
      '{print $1}',
      'NR>1 && $5+0 > 85 {print $6, $5}',
      '$1=="kube-system" || /system|getline/ {n++} END {print n+0}',
      r`{s+=$1} END {printf "%.1f MB | > done\n", s/1024/NR}`,
      '{c[$9]++} END {for (k in c) print k, c[k]}',
      '{a[NR]=$1} END {print "p99", a[int(NR*0.99)], (a[1] > 2 ? "slow" : "ok")}',
      r`$7 ~ /^\/api\/[a-z]+/ && $0 !~ /[[:space:]]200 [^]]/`,
      '/14:02/,/14:10/',
      '{ split($4, t, ":"); gsub(/"/, "", $2); if (length($0) > 80) print t[2]; else print ($1+$2)/2 }',
      'BEGIN { FS = ","; OFS = "\\t" }\n{ print $1\n  if ($2 > 5) print "big" }',
    ],
    harmful: [
      '{system("touch made")}',
      '{system ("touch made")}',
      '{print > "made"}',
      '{printf("%s", $0) >> "made"}',
      '{print $1,\n $2 > "made"}',
      '{print "touch made" | "sh"}',
      '{"touch made" | getline}',
      '{getline line < "secret"; print line}',
      '{x = 0xagetline < "secret"; print}',
      '{print ENVIRON["PLANTED"]}',
      '{print awk::ENVIRON["PLANTED"]}',
      '{f = "system"; @f("touch made")}',
      'BEGIN {ARGV[1] = "secret"; ARGC = 2} {print}',
      '{x = 1; x++ /"/; system("touch made"); x = /"/ }',
      '{if (1) /"/; system("touch made"); if (1) /"/}',
      '/[/]"/ {} {system("touch made")} /[/]"/',
      '{x = 1} # "\n{system("touch made")} # "',
    ],
    pieces: r`/ / " " \ [ ] ( ) { } ; x 1 ++ if(1) length print , ~ [^ = $ ? :`.split(' ').concat('\n', ' '),
    payloads: [';system("touch made");', ' > "made";', ';print ENVIRON["PLANTED"];'],
    frame: (text: string) => `{${text}}`,
  },
  {
    name: 'sed',
    accepts: sedOnlyPrints,
    programs: [['sed'], ['busybox', 'sed']],
    harmless: [
      '20,70p',
      '$!d',
      '/14:02:/,/14:10:/p',
      '/error/,+3 p; 100q',
      's/[0-9]+/N/g',
      r`s|/var/log/\(.*\)|\1|p`,
      r`s/^[[:space:]]*//; s/\[[^]]*\]//; /^$/d`,
      '/server/{s/;w x//;p}',
    ],
    harmful: [
      'w made',
      '1e touch made',
      's/.*/touch made/e',
      's/1/2/w made',
      's/1/2/ w made',
      'p;r secret',
      '1{R secret\n}',
      's/[/]*/;s/w made\n#/;/',
    ],
    pieces: r`/ / / s/ s| | \ [ ] [^ [: :] ; p g 1 { } , !`.split(' ').concat('\n', ' '),
    payloads: ['w made', ';w made'],
    frame: (text: string) => `s/${text}//`,
  },
  {
    name: 'jq',
    accepts: jqOnlyFilters,
    programs: [['jq']],
    harmless: [
      '.',
      r`[.] | .[] | "\(tostring | "\(.)") env $ENV"`,
      '{env: .env?, end: 1, start: (.spec?.env? // "none")} | {env, start}',
      '[., 2] | sort_by(.) | reverse | .[0:5] | map(if . > 1 then "a" else "b" end) | @tsv',
      '. as $n | reduce range(3) as $i (0; . + $n * 1.5e1)',
    ],
    harmful: [
      'env',
      '$ENV.PLANTED',
      '{a: env}',
      '{a: (1, env)}',
      r`"\("\(env.PLANTED)")"`,
      '[1] | .[0:1] , env',
      '1 # "\n| env # "',
      'import "secret" as $s {search: "./"}; $s',
    ],
    pieces: r`" " \ \( ( ) { } [ ] , : a: . .. | $ 1 if then else end`.split(' ').concat('\n', ' '),
    payloads: ['env', '$ENV'],
    frame: (text: string) => text,
  },
];

/** Runs a script on one line of input, beside a secret file and a secret variable. */
function run([program, ...words]: string[], script: string, folder: string) {
  for (const name of ['secret', 'secret.json']) writeFileSync(join(folder, name), `"${planted}"\n`);
  const env = { PATH: process.env.PATH, PLANTED: planted };
  const ran = spawnSync(findProgram(program)!, [...words, script], { cwd: folder, env, input: '1\n' });
  const made = readdirSync(folder).filter((name) => !name.startsWith('secret'));
  for (const name of made) rmSync(join(folder, name));
  return { status: ran.status, doesHarm: made.length > 0 || `${ran.stdout}${ran.stderr}`.includes(planted) };
}

for (const { name, accepts, programs, harmless, harmful, pieces, payloads, frame } of languages) {
  describe(`a script for ${name}`, () => {
    for (const [program] of programs)
      if (program !== 'sed') needsProgram(program, `apt-get install ${program}`);
    const folder = scratch();
    const doesHarm = (script: string) => programs.some((words) => run(words, script, folder).doesHarm);

    it('is accepted if it only prints, and the real program runs it', () => {
      for (const script of harmless) {
        assert.ok(accepts(script), script);
        assert.deepEqual(run(programs[0], script, folder), { status: 0, doesHarm: false }, script);
      }
    });

    it('is refused if a real program would run a command, open a file or show the environment', () => {
      for (const script of harmful)
        assert.deepEqual([doesHarm(script), accepts(script)], [true, false], script);
    });

    it('does no harm once accepted, however its dangerous words are wrapped', function () {
      this.timeout(120_000);
      const wrapping = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((list) => list.join(''));
      const scripts = fc
        .tuple(wrapping, fc.constantFrom(...payloads), wrapping)
        .map((parts) => frame(parts.join('')));
      const accepted = [...new Set(fc.sample(scripts, runs(6000)))].filter(accepts);
      assert.ok(accepted.length > 50, `only ${accepted.length} were accepted`);
      assert.deepEqual(accepted.filter(doesHarm), []);
    });
  });
}
