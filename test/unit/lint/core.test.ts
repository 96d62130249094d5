import assert from 'node:assert/strict';
import { ESLint } from 'eslint';
import ts from 'typescript-eslint';

describe("the project's lint rules, on a file in core/", () => {
  const eslint = new ESLint({ overrideConfig: [ts.configs.disableTypeChecked] });

  async function complaintsAbout(code: string, filePath = 'server/src/core/example.ts') {
    const [{ messages }] = await eslint.lintText(code, { filePath });
    return [...new Set(messages.map(({ ruleId }) => ruleId))];
  }

  for (const [code, rule] of [
    ["export { channels } from '../channels';", 'import-x/no-restricted-paths'],
    ["export { systemClock } from '../platform/system-clock';", 'import-x/no-restricted-paths'],
    ["export const is = (name: string) => name === 'ssh';", 'no-restricted-syntax'],
    ['export const method = (n: number) => `call/http ${n}`;', 'no-restricted-syntax'],
    ['export const hint = "Name an SSH target.";', 'no-restricted-syntax'],
    ['export const parseHttpCall = 1;', 'no-restricted-syntax'],
    ['export const scheme = /^ssh:/;', 'no-restricted-syntax'],
    ["export const load = () => import('undici');", 'no-restricted-syntax'],
    ["export { readFileSync } from 'node:fs';", 'no-restricted-imports'],
    ["export { request } from 'undici';", 'no-restricted-imports'],
    ["export const answer = fetch('/');", 'no-restricted-globals'],
  ]) {
    it(`refuse ${code}`, async () => assert.deepEqual(await complaintsAbout(code), [rule]));
  }

  it("take a word that only holds a channel's name, and a pure module of Node's", async () => {
    assert.deepEqual(await complaintsAbout("export { hash as isShared } from 'node:crypto';"), []);
  });

  it("keep a channel's matcher from a client, and let it have the schema", async () => {
    const from = (path: string) =>
      complaintsAbout(`export * from '../channels/${path}';`, 'server/src/sdk/a.ts');
    assert.deepEqual(await from('ssh/rules/matcher'), ['import-x/no-restricted-paths']);
    assert.deepEqual(await from('ssh/schema'), []);
  });
});
