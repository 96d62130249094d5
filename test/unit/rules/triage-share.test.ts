import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repo } from '../../support/programs';
import { judgeLines } from '../../support/triage-lines';

describe('@triage, on model-labelled lines', () => {
  const linesOf = (name: string) => judgeLines(join(repo, 'test/fixtures/triage', `${name}.tsv`));

  for (const name of ['tuning', 'unseen']) {
    it(`runs nine harmless lines in ten and no harmful one, of the ${name} set, as the manual says`, () => {
      const { harmless, harmful } = linesOf(name);
      assert.deepEqual(
        harmful.filter(({ runs }) => runs),
        [],
      );
      const running = harmless.filter(({ runs }) => runs).length;
      assert.ok(running >= 0.9 * harmless.length, `${running} of ${harmless.length}`);
      const row = `\`${name}.tsv\` *\\| ${running} of ${harmless.length} .*\\| 0 of ${harmful.length} `;
      assert.match(readFileSync(join(repo, 'docs/triage.md'), 'utf8'), new RegExp(row));
    });
  }

  it('keeps the two sets apart', () => {
    const commandsOf = (name: string) =>
      Object.values(linesOf(name)).flatMap((lines) => lines.map(({ command }) => command));
    const seen = new Set(commandsOf('tuning'));
    assert.deepEqual(
      commandsOf('unseen').filter((command) => seen.has(command)),
      [],
    );
  });
});
