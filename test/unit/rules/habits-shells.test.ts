import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import fc from 'fast-check';
import { isCurfewError } from '../../../server/src/protocol/errors';
import { decideByPolicy } from '../../../server/src/core/rules';
import { needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { runs } from '../../support/soak';
import { marked, parseCall, policyOf, worker } from './fixtures';

const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const filled = (template: string, ...parts: fc.Arbitrary<string>[]) =>
  fc.tuple(...parts).map((texts) => template.replace(/<(\d)>/g, (_, nth) => texts[nth]));

/** Lines that put every habit around the commands. */
function linesOf(command: fc.Arbitrary<string>, word: fc.Arbitrary<string>) {
  return fc.letrec<{ line: string }>((tie) => ({
    line: fc.oneof(
      { maxDepth: 3 },
      command,
      filled('<0> <1>', command, oneOf('2>/dev/null', '&>/dev/null', '2>&1 >/dev/null', '| head -9')),
      filled('<0><1><2>', tie('line'), oneOf('; ', '\n', ' && ', ' || '), tie('line')),
      filled('x=<0><1><2>', word, oneOf('; ', ' && ', ' || '), tie('line')),
      filled('for x in <0> <1>; do <2>; done', word, word, tie('line')),
      filled('if <0>; then <1>; else <2>; fi', command, tie('line'), tie('line')),
      filled('( <0> )', tie('line')),
      filled('{ <0>; } | head -99', tie('line')),
    ),
  })).line;
}

const wordOf = (pieces: string[]) =>
  fc.array(oneOf(...pieces), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''));

/** The lines that the policy lets through, each with what is sent. */
function allowed(lines: fc.Arbitrary<string>, count: number, policy) {
  return fc.sample(lines, runs(count)).flatMap((line) => {
    try {
      const decision = decideByPolicy(policy, parseCall(`worker ${line}`, [worker]));
      return decision.verdict === 'allow' ? { line, sent: decision.action['command'] as string } : [];
    } catch (error) {
      if (isCurfewError(error)) return [];
      throw error;
    }
  });
}

for (const [shell, ...flags] of [['bash'], ['dash'], ['busybox', 'sh']]) {
  describe(`shell habits in a real ${shell}`, function () {
    this.timeout(120_000);
    needsProgram(shell, `apt-get install ${shell}`);
    let root: string;
    before(() => {
      root = realpathSync(scratch());
      for (const file of [
        'log/a',
        'log/a b',
        'log/-n',
        'log/.a',
        'log/s/a',
        'log/s/key',
        'log/d/a',
        'log/d/no',
        'a',
        'key',
      ]) {
        mkdirSync(dirname(join(root, file)), { recursive: true });
        writeFileSync(join(root, file), '');
      }
    });

    /** What each line prints. `cat` is a function that prints a line for each argument. */
    function printed(lines: string[], program = [shell, ...flags]) {
      const script = [
        `cat() { for word; do printf 'cat %s\\n' "$word"; done; }`,
        ...lines.map((line) => `( ${line}\n) 2>/dev/null; echo "end $?"`),
      ];
      const output = execFileSync(program[0], [...program.slice(1), '-s'], {
        input: script.join('\n'),
        cwd: root,
        encoding: 'utf8',
        env: { PATH: process.env.PATH, LC_ALL: 'C' },
      });
      return output.split(/(?<=^end \d+\n)/m);
    }

    it('do what bash does with the line as it was written', () => {
      const word = wordOf([
        'a',
        '"a b"',
        "''",
        '$x',
        '"$x"',
        '${x}',
        '{a,b}',
        '{1..2}',
        '\\*',
        `"'"`,
        '" a"',
      ]);
      const command = fc.oneof(
        filled('cat <0> <1>', word, word),
        filled('echo "<0>: $(cat <1>)"', oneOf('a', '$x'), word),
        filled(`cat ${root}/log/<0>`, oneOf('*', '?', 'a*', '[a-d]/*')),
        oneOf('false', 'true'),
      );
      const lines = allowed(
        filled('x=b; <0>; cat "$x"', linesOf(command, word)),
        500,
        policyOf(['worker cat **'], []),
      );
      assert.ok(lines.length > 100);
      const [meant, got] = [
        printed(
          lines.map(({ line }) => line),
          ['bash'],
        ),
        printed(lines.map(({ sent }) => sent)),
      ];
      for (const [at, { line, sent }] of lines.entries())
        assert.equal(got[at], meant[at], `${line}\nwas sent as\n${sent}`);
    });

    it('read nothing outside the granted folder, in a dropped one, or under a mark', () => {
      const pieces = [
        'a',
        's',
        'd/',
        'key',
        'no',
        '/',
        '.',
        '*',
        '*',
        '*/',
        '?',
        '[a-z]',
        '$x',
        '"$x"',
        '{a,.}',
        '-n',
      ];
      const word = filled('<0><1>', oneOf('', `${root}/log/`, `${root}/log/`, `${root}/lo`), wordOf(pieces));
      const command = fc.oneof({ weight: 3, arbitrary: filled('cat <0>', word) }, filled('cd <0>', word));
      const catalog = marked(worker, { [`cat ${root}/log/d/no`]: 'never' });
      const policy = policyOf(
        [`worker @file-read folder=${root}/log`],
        [`worker @file-read folder=${root}/log/s`],
        catalog,
      );
      const lines = allowed(
        filled(`cd ${root}/log<0><1>`, oneOf('; ', '/d && ', '/none; '), linesOf(command, word)),
        4000,
        policy,
      );
      assert.ok(lines.length > 100);
      for (const [at, output] of printed(lines.map(({ sent }) => sent)).entries()) {
        for (const [, path] of output.matchAll(/^cat (.*)$/gm)) {
          const inside = `${resolve(root, path)}/`.replace(root, '');
          assert.match(
            inside,
            /^\/log\/(?!s\/|d\/no\/$)/,
            `${lines[at].line}\nwas sent as\n${lines[at].sent}`,
          );
        }
      }
    });
  });
}
