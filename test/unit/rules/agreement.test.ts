import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Mark } from '../../../server/src/protocol/rule';
import {
  decide,
  decideByPolicy,
  describePolicy,
  type Policy,
  underMatcher,
} from '../../../server/src/core/rules';
import { channelOf } from '../../../server/src/core/channel';
import { liesInside } from '../../../server/src/core/rules/dropped';
import { resemblesPreset } from '../../../server/src/channels/ssh/presets/match';
import { countWork } from '../../support/count-work';
import { runs } from '../../support/soak';
import { catalogOf, ops, parseCall, policyOf, rulesOf, worker } from './fixtures';

/** Every way to take one item from each list, joined. */
const every = (...lists: string[][]) =>
  lists.reduce((starts, ends) => starts.flatMap((start) => ends.map((end) => start + end)));

const search = {
  name: 'search',
  summary: 'Search an index',
  class: 'read' as const,
  parameters: { index: { kind: 'name' as const, words: 'in $' } },
  routes: ['POST /$index/b'],
};

/** `probe` is the word that examples are filled with, which an agent could name to mislead a card. */
const worlds = [
  {
    target: ops,
    actions: [
      ...every(
        ['GET ', 'POST ', '* '],
        ['', '/a', '/probe', '/*', '/a{x}'],
        ['/b', '/*', '/**'],
        ['', '', '?k=1', '?k={k}'],
      ),
      ...every(['POST /a/b action='], ['Get', 'Get*', 'Put,Svc.Get']),
    ],
    presets: every(['@search index='], ['a', 'a*', '*']),
    calls: [
      ...every(
        ['GET ', 'POST ', 'PUT '],
        ['', '/a', '/ab', '/probe', '/z'],
        ['/b', '/probe', '/z', '/b/z'],
        ['', '?k=1', '?k=2'],
      ),
      ...every(['POST /a/b action='], ['Get', 'GetAll', 'Put', 'Svc.Get']),
    ],
    oddCalls: ['GET /A/b', 'GET /a//b/', 'HEAD /a/b', 'GET /a/b?k=1&k=2', 'POST /z?Action=Put'],
  },
  {
    target: worker,
    actions: [
      ...every(
        ['systemctl ', 'sudo systemctl '],
        ['status', 'stop', '*'],
        ['', ' api', ' probe', ' *', ' **', ' api **'],
      ),
      ...[
        'systemctl **',
        'sudo **',
        'journalctl **',
        'journalctl -u api **',
        'journalctl --unit api',
        'journalctl -u *',
      ],
    ],
    presets: [
      ...every(['@systemd-read unit='], ['api', 'api,db', 'a*', '*'], ['', ' sudo=yes']),
      ...every(['@journal-read unit='], ['api', 'db,api', '*'], ['', ' max-since=1h', ' max-since=2h']),
    ],
    calls: [
      ...every(
        ['systemctl ', 'sudo systemctl ', 'sudo -n systemctl '],
        ['status', 'stop', 'cat'],
        ['', ' api', ' db', ' probe', ' api -l'],
      ),
      ...every(
        ['journalctl'],
        ['', ' -u api', ' --unit api', ' -u db'],
        ['', ' --since -5m', ' --since -90m'],
      ),
    ],
    oddCalls: [
      'systemctl -l stop api',
      'systemctl status stop',
      'systemctl status db api',
      'sudo /bin/systemctl stop api.service',
    ],
  },
];

const strictness = { allow: 0, ask: 1, refuse: 2 };
const claimOf = (view) => (view.refused ? 'refuse' : view.asks ? 'ask' : 'allow');

for (const { target, actions, presets, calls, oddCalls } of worlds) {
  describe(`what a card says of ${target.endpoint.channel} rules, and what the gate does`, () => {
    const unmarked = catalogOf([target], [search]);
    const parse = (texts: string[]) =>
      texts.map((text) => ({ text, call: parseCall(`${target.name} ${text}`, [target]) }));
    const [plain, odd] = [parse(calls), parse(oddCalls)];
    const covers = (rule, call) => decide([rule], call, unmarked).verdict !== 'refuse';

    const action = fc.oneof(
      { weight: 4, arbitrary: fc.constantFrom(...actions) },
      fc.constantFrom(...presets),
    );
    const rule = fc.oneof(
      {
        weight: 12,
        arbitrary: fc
          .tuple(fc.constantFrom('', '', '', '?', '?', '[otherwise] '), action)
          .map(([mode, text]) =>
            mode.startsWith('[') ? `?${target.name} ${mode}${text}` : `${mode}${target.name} ${text}`,
          ),
      },
      fc.constant(`?${target.name} **`),
    );
    const mark = fc.record({
      action: fc.constantFrom(...actions),
      as: fc.constantFrom<Mark['as']>('never', 'always-ask', 'read'),
    });
    const grants = fc.record({
      kept: fc.array(rule, { minLength: 1, maxLength: 4 }),
      dropped: fc.array(rule, { maxLength: 2 }),
      marks: fc.array(mark, { maxLength: 1 }),
      roles: fc.option(fc.array(rule, { maxLength: 4 }), { nil: undefined, freq: 2 }),
      production: fc.boolean(),
      matcher: fc.constantFrom(1, 2, 2),
    });
    const policyFor = ({ kept, dropped, marks, roles, production, matcher }): Policy => {
      const catalog = underMatcher(catalogOf([{ ...target, marks, production }], [search]), matcher);
      return {
        ...policyOf(kept, dropped, catalog),
        roles: roles && { subject: 'a', rules: rulesOf(roles, catalog) },
      };
    };

    it('agree on every call: none gets more than the card says, and one that gets less is an exception on it', () => {
      const seen = new Set();
      fc.assert(
        fc.property(grants, (grant) => {
          const policy = policyFor(grant);
          const views = describePolicy(policy).rules;
          const marks = rulesOf(
            grant.marks.map((each) => `?${target.name} ${each.action}`),
            unmarked,
          );
          const strict = [...policy.rules, ...(policy.roles?.rules ?? [])].filter(
            ({ mode }) => mode === 'ask',
          );
          const restricting = [...strict, ...policy.dropped, ...marks].filter(
            ({ pattern }) => pattern.kind !== 'catch-all',
          );
          for (const { text, call } of [...plain, ...odd]) {
            const covering = policy.rules.filter((each) => covers(each, call));
            if (covering.length === 0) continue;
            const { verdict } = decideByPolicy(policy, call);
            for (const each of covering) {
              if (
                each.pattern.kind === 'catch-all' &&
                covering.some(({ pattern }) => pattern.kind !== 'catch-all')
              )
                continue;
              if (each.otherwise && covering.some(({ mode }) => mode === 'allow')) continue;
              const view = views[policy.rules.indexOf(each)];
              const problem = `${text} gets ${verdict} under ${JSON.stringify(view)}`;
              assert.ok(strictness[verdict] >= strictness[claimOf(view)], problem);
              seen.add(`${claimOf(view)} ${verdict}`);
              if (verdict === claimOf(view)) continue;
              // A call that only resembles a stricter rule is treated like it, which a card does not list.
              const others = restricting.filter((other) => !covers(other, call) && resembles(other, call));
              if (others.length === 0)
                assert.ok(
                  view.exceptions?.some((it) => it.verdict === verdict),
                  problem,
                );
            }
          }
        }),
        runs(200),
      );
      assert.equal(seen.size, 6, 'each claim was tried, with each verdict that it leaves possible');
    });

    /** The call would be refused if the rule were a `never` mark, or for a preset, if each of its routes were. */
    function resembles({ pattern }, call) {
      if (pattern.preset?.commands) return resemblesPreset(pattern, call.steps[0]);
      const texts = pattern.kind === 'preset' ? pattern.routes.map(({ text }) => text) : [pattern.text];
      const marks = texts.map((text) => ({ action: text, as: 'never' }));
      const decision = decide([], call, catalogOf([{ ...target, marks }]));
      return decision.verdict === 'refuse' && decision.reason === 'not_permitted';
    }

    it('a rule that is proved to lie inside another covers no call that the other does not', () => {
      const rules = rulesOf(
        [...new Set([...actions, ...presets])].map((text) => `${target.name} ${text}`),
        unmarked,
      );
      const covered = rules.map((each) => [...plain, ...odd].filter(({ call }) => covers(each, call)));
      const sets = covered.map((list) => new Set(list));
      let proofs = 0;
      for (const [i, inner] of rules.entries()) {
        for (const [o, outer] of rules.entries()) {
          if (!liesInside(inner.pattern, outer.pattern, channelOf(target, unmarked.channels))) continue;
          proofs++;
          assert.equal(
            covered[i].find((call) => !sets[o].has(call))?.text,
            undefined,
            `${inner.text} in ${outer.text}`,
          );
        }
      }
      assert.ok(proofs > 2 * rules.length);
    });
  });
}

describe('a card', () => {
  const said = (kept: string[], dropped: string[] = []) =>
    describePolicy(policyOf(kept, dropped)).rules.map((view) => [
      claimOf(view),
      ...(view.exceptions ?? []).map(({ words }) => words),
    ]);

  it('says that an allow rule inside an ask rule asks, and why', () => {
    assert.deepEqual(said(['ops GET /api/health', '?ops GET /api/**']), [
      [
        'ask',
        'Every call asks, because "ops GET /api/**" does. To ask only for what is not allowed, request "ops [otherwise] GET /api/**" in its place.',
      ],
      ['ask'],
    ]);
  });

  it('names the rule that takes a part of a wider one', () => {
    assert.deepEqual(said(['ops GET /api/**', '?ops GET /api/keys'], ['ops GET /*/customers/**'])[0], [
      'allow',
      'Calls that also match "ops GET /api/keys" ask each time.',
      '"ops GET /*/customers/**" was dropped, so its calls are refused.',
    ]);
  });

  it('says that the catch-all asks, though another rule takes its example', () => {
    assert.deepEqual(said(['ops GET /**', '?ops **']), [['allow'], ['ask']]);
  });

  it('finds a dropped preset behind sudo', () => {
    assert.match(said(['worker sudo **'], ['worker @systemd-read sudo=yes'])[0][1], /was dropped/);
  });

  it('lists no exception among rules that have nothing to do with each other', () => {
    const rules = [
      'worker systemctl status *',
      'worker @kubectl-read namespace=a',
      '?worker systemctl restart **',
      '?worker kubectl delete **',
      '?worker **',
    ];
    assert.deepEqual(said(rules), [['allow'], ['allow'], ['ask'], ['ask'], ['ask']]);
  });

  it('compares 200 rules that do not overlap', () => {
    const rules = Array.from({ length: 200 }, (_, n) => `${n % 2 ? '?' : ''}ops GET /api/thing${n}/*`);
    assert.deepEqual(new Set(said(rules).flat()), new Set(['allow', 'ask']));
  });

  it('does not try each of the thousands of actions that one rule can name, and says so', () => {
    const naming = (count: number) => [
      `ops * / action=${Array.from({ length: count }, (_, n) => `Do${n}`).join(',')}`,
    ];
    const work = (count: number) => {
      const policy = policyOf(naming(count), []);
      return countWork(() => describePolicy(policy));
    };
    assert.ok(work(1000) < 2 * work(500));
    assert.match(said(naming(1000))[0][1], /too many cases to compare/);
  });

  it('stops comparing rules that all overlap, and says so', () => {
    const overlapping = (count: number) =>
      Array.from({ length: count }, (_, n) => `${n % 2 ? '?' : ''}ops GET /**?k${n}=${'v'.repeat(40)}`);
    assert.match(said(overlapping(200))[0][1], /too many cases to compare/);
    const work = (count: number) => {
      const policy = policyOf(overlapping(count), []);
      return countWork(() => describePolicy(policy));
    };
    assert.ok(work(200) < 2 * work(100));
  });
});
