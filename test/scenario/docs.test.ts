import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repo } from '../support/programs';
import { emptyStore } from '../support/store';

const pages = ['README.md', 'SECURITY.md', ...readdirSync(join(repo, 'docs')).map((name) => `docs/${name}`)];

/** The words after each `curfew` in a page's code, less quoted values, comments and whatever follows `--`. */
function commandsIn(page: string) {
  const code =
    readFileSync(join(repo, page), 'utf8').match(/^```(?:sh|console)\n.*?^```$|`curfew [^`]+`/gms) ?? [];
  const plain = code.map((text) => text.replace(/\\\n|'[^']*'|"[^"]*"| #.*/g, ' ')).join('\n');
  return [...plain.matchAll(/(?<=^|[`( ])curfew ([^\n`|<>)]*)/gm)].map(([, line]) =>
    line.split(' -- ')[0].match(/[^\s[\]]+/g)!,
  );
}

describe('the manual', () => {
  it('names only source files that exist, and gives a reading of the gate that is as short as it says', () => {
    const page = readFileSync(join(repo, 'docs/architecture.md'), 'utf8');
    const filesIn = (text: string) => text.match(/(?<=`)[\w/-]+\/[\w-]+\.ts(?=`)/g) ?? [];
    const exists = (file: string) =>
      ['', 'core'].some((from) => existsSync(join(repo, 'server/src', from, file)));
    assert.deepEqual(
      filesIn(page).filter((file) => !exists(file)),
      [],
    );

    const steps = page.match(/^\| \d\. .*/gm)!.join();
    const lines = steps
      .match(/[\w/-]+\.ts/g)!
      .map((file) => readFileSync(join(repo, 'server/src/core', file), 'utf8').split('\n').length)
      .reduce((sum, count) => sum + count);
    assert.ok(lines > 2500 && lines < 3300, `${lines} lines`);
  });

  it('names only commands and flags that the CLI has', async function () {
    this.timeout(240_000);
    const { cli } = emptyStore();
    const helps = new Map<string, string>();
    async function helpOf(path: string[]) {
      if (!helps.has(path.join())) helps.set(path.join(), (await cli([...path, '--help'])).stdout);
      return helps.get(path.join())!;
    }
    async function faultsOf(words: string[], path: string[] = []): Promise<string[]> {
      const help = await helpOf(path);
      const [word = '', ...rest] = words;
      if (/^Usage: .*\[command]/.test(help) && /^[a-z]/.test(word))
        return help.includes(`\n  ${word} `) ? faultsOf(rest, [...path, word]) : [word];
      return words.filter((flag) => /^--?[a-z]/.test(flag) && !new RegExp(` ${flag}[ ,]`).test(help));
    }

    assert.deepEqual(await faultsOf(['target', 'ad']), ['ad']);
    assert.deepEqual(await faultsOf(['target', 'add', '--auth', '--aut']), ['--aut']);
    const faults: string[] = [];
    for (const page of pages) {
      for (const words of commandsIn(page)) {
        for (const fault of await faultsOf(words)) faults.push(`${page}: ${fault} in: ${words.join(' ')}`);
      }
    }
    assert.deepEqual(faults, []);
    assert.ok(helps.size > 50);
  });
});
