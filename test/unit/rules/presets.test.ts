import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repo } from '../../support/programs';
import {
  builtInPresets,
  catalogOf,
  checkPreset,
  judge,
  ops,
  presetsFor,
  readPreset,
  worker,
} from './fixtures';

describe('presets', () => {
  const manual = readFileSync(join(repo, 'docs', 'presets.md'), 'utf8');
  const documented = Array.from(manual.matchAll(/```yaml\n(.*?)```/gs), ([, text]) => readPreset(text));
  const within = catalogOf([ops, worker], documented);

  it('passes the built-in ones through the same check as any other', () => {
    for (const preset of builtInPresets) assert.deepEqual(readPreset(JSON.stringify(preset)), preset);
  });

  it("covers only what the manual's command preset lists", () => {
    const verdict = (command) =>
      judge(['worker @queue-read queue=orders'], `worker ${command}`, within).verdict;
    assert.equal(verdict('queuectl --json peek -qorders --limit 5'), 'allow');
    for (const command of ['queuectl peek', 'queuectl peek -q billing', 'queuectl purge -q orders']) {
      assert.equal(verdict(command), 'refuse');
    }
  });

  it("fills the routes of the manual's HTTP preset, whose class lets a POST read with no prompt", () => {
    const verdict = (action) =>
      judge(['ops @search-read index=orders,logs-*'], `ops ${action}`, within).verdict;
    const actions = [
      'POST /orders/_search',
      'POST /logs-1/_search',
      'GET /_cat/indices',
      'POST /users/_search',
    ];
    assert.deepEqual(actions.map(verdict), ['allow', 'allow', 'allow', 'refuse']);
    assert.equal(verdict('POST /logs-1,users/_search'), 'refuse');
    assert.equal(verdict('POST /logs-1%2Cusers/_search'), 'refuse');
  });

  it('lists for a target those of its channel, with their usage', () => {
    const usages = (target) =>
      presetsFor(target, [within.preset('kubectl-read')!, ...documented]).map(({ usage }) => usage);
    assert.deepEqual(usages(ops), ['@search-read index=NAME']);
    assert.deepEqual(usages(worker), [
      '@kubectl-read namespace=NAME [context=NAME] [max-since=DURATION] [sudo=yes]',
      '@queue-read queue=NAME',
    ]);
  });

  const parameters = { unit: { kind: 'name', words: 'for $' } };
  for (const [more, message] of [
    [{}, /either commands or routes/],
    [{ routes: ['GET /a'], deny: [] }, /deny/],
    [{ routes: ['/a'] }, /needs a method/],
    [{ routes: ['GET /$unit'] }, /not a parameter/],
    [{ routes: ['GET /a'], parameters }, /would bound nothing/],
    [{ commands: [{ program: '*' }] }, /cannot be a preset's program/],
    [{ commands: [{ program: 'a', flags: ['-name'] }] }, /not a flag/],
    [{ commands: [{ program: 'a', flags: ['-n'], options: { '-n': '<text>' } }] }, /twice/],
    [{ commands: [{ program: 'a', required: ['-n'] }] }, /not listed/],
    [{ commands: [{ program: 'a', operands: { each: '<path>' } }] }, /not a kind/],
  ] as const) {
    it(`refuses a preset with ${JSON.stringify(more)}`, () => {
      assert.throws(() => checkPreset({ name: 'x', summary: 'X', ...more }), {
        reason: 'invalid_request',
        message,
      });
    });
  }

  it('refuses text that is not one YAML value, saying where', () => {
    assert.throws(() => readPreset('name: x\nname: y'), { reason: 'invalid_request', message: /Line 2/ });
    assert.throws(() => readPreset('name: *x'), { reason: 'invalid_request' });
  });
});
