import assert from 'node:assert/strict';
import { missedEnd } from '../../../server/src/core/grants/end-causes';
import { parseScope } from '../../../server/src/core/grants/scope';
import { rulesOfRoles, savedRules } from '../../../server/src/core/identity/roles';
import { builtInPresets, decide, decideByPolicy, parseRule } from '../../../server/src/core/rules';
import { Registry, targetDigest } from '../../../server/src/core/targets/registry';
import { digestOf } from '../../../server/src/protocol/signing';
import { startHttpsServer } from '../../support/https-server';
import { channels, startInProcess } from '../../support/in-process';
import { ops, parseCall, worker } from './fixtures';

const released = builtInPresets(channels, 1).map(({ name }) => name);
const later = builtInPresets(channels).filter(({ name }) => !released.includes(name));

it('matcher version 1 has the six released presets and no other', () => {
  assert.equal(released.length, 6);
  assert.ok(later.some(({ name }) => name === 'triage'));
});

for (const { name, commands, parameters = {} } of later) {
  describe(`an approver's preset from before the built-in @${name}`, () => {
    // It takes the same settings, so its rules would parse under the built-in one too.
    const required = Object.entries(parameters).filter(
      ([, one]) => !one.optional && one.default === undefined,
    );
    const own = {
      ...{ name, summary: 'Our own', class: 'read', parameters: Object.fromEntries(required) },
      ...(commands ? { commands: [{ program: 'queuectl' }] } : { routes: ['GET /queue'] }),
    };
    const [target, action] = commands ? [worker, 'queuectl'] : [ops, 'GET /queue'];
    const rule = {
      text: [target.name, `@${name}`, ...required.map(([key]) => `${key}=*`)].join(' '),
      mode: 'allow',
    };
    const call = parseCall(`${target.name} ${action}`, [target]);
    let registry: Registry;
    beforeEach(() => {
      registry = new Registry(channels);
      registry.apply({ event: { kind: 'target_saved', target: target.name, definition: target } });
      registry.apply({ event: { kind: 'preset_saved', preset: name, definition: own } });
    });

    it('is still what a released grant means, and the grant does not end', () => {
      const terms = {
        ...{ rules: [rule], excluded: [], subject: 'a' },
        targets: [{ name: target.name, digest: targetDigest(target) }],
        presets: [{ name, digest: digestOf(own) }],
      };
      const scope = parseScope(terms, registry);
      assert.equal(scope.rules[0].pattern.preset, own);
      assert.equal(decideByPolicy(scope, call).verdict, 'allow');
      const state = {
        registry,
        runs: { isLive: () => true },
        stops: { over: () => undefined },
        subjects: { get: () => ({}) },
      };
      assert.equal(missedEnd({ terms, approval: {} }, state), undefined);
    });

    it('is what an old or a new role means, which permits nothing once it is removed', () => {
      const roles = [
        { name: 'old', rules: [rule] },
        { name: 'new', ...savedRules([parseRule(rule, registry)], registry) },
      ];
      for (const role of roles)
        assert.equal(decide(rulesOfRoles([role], registry, undefined), call, registry).verdict, 'allow');
      registry.apply({ event: { kind: 'preset_removed', preset: name } });
      assert.ok(parseRule(rule, registry).pattern.preset);
      assert.deepEqual(rulesOfRoles(roles, registry, undefined), []);
    });
  });
}

it('a hint that offers a built-in preset says if an approver’s own has its name', () => {
  const registry = new Registry(channels);
  registry.apply({ event: { kind: 'target_saved', target: 'worker', definition: worker } });
  const hint = () =>
    decideByPolicy({ catalog: registry, rules: [], dropped: [] }, parseCall('worker df', [worker])).hint;
  assert.match(hint(), /most other reads\.$/);
  registry.apply({ event: { kind: 'preset_saved', preset: 'triage', definition: { name: 'triage' } } });
  assert.match(hint(), /here @triage is an approver's own preset/);
});

describe('an approver whose own @triage is older than the built-in one', () => {
  it('can list, change, use and remove it', async () => {
    const withoutLater = channels.map((channel) => ({
      ...channel,
      presets: { ...channel.presets!, builtIn: () => channel.presets!.builtIn(1) },
    }));
    const server = await startHttpsServer();
    const broker = await startInProcess({ channels: withoutLater });
    try {
      const { person } = broker;
      const add = (route) =>
        person.request('preset/add', {
          text: `{name: triage, summary: Ours, class: read, routes: [${route}]}`,
        });
      const listed = async () =>
        (await person.request('preset/list', {})).presets.filter(({ name }) => name === 'triage');
      await add('GET /a');
      await broker.restart(() => (broker.machine.channels = channels));
      await add('GET /queue');
      assert.deepEqual(
        (await listed()).map(({ routes }) => routes),
        [['GET /queue']],
      );

      await broker.addTarget('ops', server);
      const agent = broker.agent();
      const grant = await broker.grant(agent, { allow: ['ops @triage'] });
      assert.equal((await agent.request('call/check', { action: 'ops GET /queue' })).verdict, 'allow');
      assert.deepEqual(
        (await person.request('role/set', { name: 'job', allow: ['ops @triage'] })).own_presets,
        ['triage'],
      );

      assert.deepEqual((await person.request('preset/remove', { name: 'triage' })).ended_grants, [grant]);
      assert.ok((await listed())[0].commands);
      await assert.rejects(add('GET /a'), /built-in/);
    } finally {
      await broker.close();
      await server.stop();
    }
  });
});
