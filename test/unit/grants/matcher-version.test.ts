import assert from 'node:assert/strict';
import { narrowedTerms, parseScope } from '../../../server/src/core/grants/scope';
import { channels } from '../../../server/src/channels';
import { digestOf } from '../../../server/src/protocol/signing';
import { builtInPresets, decideByPolicy, describePolicy, underMatcher } from '../../../server/src/core/rules';
import { Registry, targetDigest } from '../../../server/src/core/targets/registry';
import { ops, parseCall, worker } from '../rules/fixtures';

describe('terms that release 1.0.0 wrote, which name no matcher version', () => {
  const registry = new Registry(channels);
  for (const definition of [ops, worker])
    registry.apply({ event: { kind: 'target_saved', target: definition.name, definition } });

  const termsOf = (allow: string[], excluded: string[] = []) => ({
    ...{ task: 'INC-482', purpose: 'Find why checkout fails', subject: 'dana', duration_ms: 60_000 },
    rules: allow.map((text) => ({ text, mode: 'allow' })),
    excluded,
    verify: [],
    targets: [ops, worker].map((target) => ({ name: target.name, digest: targetDigest(target) })),
    presets: [],
  });
  const verdict = (terms, call: string) =>
    decideByPolicy(parseScope(terms, registry), parseCall(call, [ops, worker])).verdict;

  it('still refuse a kept rule inside a dropped one, and their view says so', () => {
    const terms = termsOf(['ops GET /api/health'], ['ops GET /api/**']);
    assert.equal(verdict(terms, 'ops GET /api/health'), 'refuse');
    assert.equal(describePolicy(parseScope(terms, registry)).rules[0].refused, true);
    assert.equal(verdict({ ...terms, matcher: 2 }, 'ops GET /api/health'), 'allow');
  });

  it('keep the built-in presets that they pinned', () => {
    const released = underMatcher(registry, undefined);
    assert.deepEqual(
      Object.fromEntries(
        builtInPresets(registry.channels, 1).map(({ name }) => [name, digestOf(released.preset(name))]),
      ),
      {
        'kubectl-read': '29a51877a7d7a430c63678668a5459ba95f799cb1fdc7ac02aa1fa28bc83dedb',
        'journal-read': 'd655b3e25bdf38499bd3f550f95006af39ba58984175bd66983553b63445b039',
        'systemd-read': '1c940c1bef59aa112dd7b0116dfd9d26044a9b5cee6ec25484f9d62963f83fe2',
        'docker-read': '5870488af63d1cdd4aca48faf61c095cadf4ef3f935fb387564d624ed1cf8a65',
        'host-health': '2c60cbbc8bf221d9045146b6c5b5deff9085653893e55c41024ef56a5adcb1b1',
        'file-read': '8b810cfd75b20a1a6daa2708da2c070e167a2b8e5bbcf91f1f7fab040c0f0531',
      },
    );
    const terms = termsOf(['worker @docker-read container=api']);
    assert.equal(verdict(terms, 'worker docker inspect api'), 'allow');
    assert.equal(verdict({ ...terms, matcher: 2 }, 'worker docker inspect api'), 'refuse');
  });

  it('cannot be approved without an allow rule, since nothing would exclude it', () => {
    const terms = termsOf(['ops GET /api/**', 'ops GET /api/customers/**']);
    assert.throws(() => narrowedTerms(terms, { drop: [1] }), /before an upgrade/);
    assert.equal(narrowedTerms(terms, { ask: [1] }).rules[1].mode, 'ask');
  });
});
