import assert from 'node:assert/strict';
import { decide, decideByPolicy, describePolicy } from '../../../server/src/core/rules';
import { countWork } from '../../support/count-work';
import { catalogOf, ops, parseCall, policyOf, rulesOf, worker } from './fixtures';

const times = (count: number, make: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => make(n));
const words = (count: number, make = (n: number) => `w${n}`) => times(count, make).join(' ');

/** A rule that every grant has, the nth of many more, and a call of a given size. */
const shapes: Record<string, [first: string, nth: (n: number) => string, call: (size: number) => string]> = {
  'ask rules and a command that contains "run"': [
    'worker echo **',
    (n) => `?worker tool${n} go`,
    (size) => `worker echo run ${words(size)}`,
  ],
  'ask rules for the same program': [
    'worker a **',
    (n) => `?worker a no${n}`,
    (size) => `worker a ${words(size)}`,
  ],
  'the nearest rule to a refused command': [
    'worker b',
    (n) => `worker a x${n} y z`,
    (size) => `worker a ${words(size)}`,
  ],
  'a long argument under *': [
    'worker b',
    (n) => `worker a * x${n}`,
    (size) => `worker a ${'x'.repeat(size * 5)} y`,
  ],
  'many variables': [
    'worker b',
    (n) => `worker V=${n} a`,
    (size) => `worker ${words(size, (n) => `V${n}=1`)} a`,
  ],
  'presets and many flags': [
    'worker b',
    (n) => `worker @journal-read unit=u${n}`,
    (size) => `worker journalctl ${words(size, () => '-q')} -u other`,
  ],
  'presets that all accept many names': [
    'worker b',
    (n) => `worker @systemd-read unit=w*,u${n}`,
    (size) => `worker systemctl status ${words(size)}`,
  ],
  'presets that accept all the files but the last': [
    'worker b',
    (n) => `worker [by=p${n}] @file-read folder=/a`,
    (size) => `worker cat ${words(size, (n) => `/a/${n}`)} /b`,
  ],
  'ask presets and many files': [
    'worker cat **',
    (n) => `?worker @file-read folder=/f${n}`,
    (size) => `worker cat ${words(size, (n) => `/a/${n}`)}`,
  ],
  'ask routes and a long path': [
    'ops GET /**',
    (n) => `?ops GET /r${n}/**`,
    (size) => `ops GET ${'/%41'.repeat(size)}`,
  ],
  'the nearest route to a refused path': [
    'ops GET /b',
    (n) => `ops GET /*/r${n}`,
    (size) => `ops GET /${'%41'.repeat(size)}/x`,
  ],
  'routes that name a query key': [
    'ops GET /**',
    (n) => `?ops GET /a?k=v${n}&last=1`,
    (size) => `ops GET /a?${times(size, (n) => `k=${n}`).join('&')}&last=1`,
  ],
  'routes that name an action': [
    'ops GET /**',
    (n) => `?ops POST / action=Do${n}*`,
    (size) => `ops GET /a?${times(size, (n) => `Action=x${n}`).join('&')}`,
  ],
};

/** Doubling the sum leaves room for what is done once. A product is some hundred times the sum. */
function assertAdds(workFor: (rules: number, size: number) => number) {
  const [both, apart] = [workFor(199, 2000), workFor(1, 2000) + workFor(199, 2)];
  assert.ok(both <= 2 * apart, `${both} for both together, and ${apart} apart`);
}

describe('the work of deciding a call grows with the call plus the rules', () => {
  const workOf = (texts: string[], text: string, catalog = catalogOf([ops, worker])) => {
    const [rules, call] = [rulesOf(texts, catalog), parseCall(text, catalog.targets())];
    return countWork(() => decide(rules, call, catalog));
  };

  for (const [name, [first, nth, call]] of Object.entries(shapes)) {
    it(`for ${name}`, () => assertAdds((rules, size) => workOf([first, ...times(rules, nth)], call(size))));
  }

  it('for dropped rules and roles', () => {
    assertAdds((count, size) => {
      const kept = ['worker echo **'];
      const roles = {
        subject: 'a',
        rules: rulesOf([...kept, ...times(count, (n) => `?worker role${n} go`)]),
      };
      const policy = {
        ...policyOf(
          kept,
          times(count, (n) => `worker tool${n} go`),
        ),
        roles,
      };
      const call = parseCall(`worker echo run ${words(size)}`, [worker]);
      return countWork(() => decideByPolicy(policy, call));
    });
  });

  for (const [target, rule, mark, call] of [
    [worker, 'worker echo **', 'rm', (size) => `worker echo run ${words(size)}`],
    [worker, '?worker **', 'rm', (size) => `worker echo ${words(size)} > out`],
    [ops, 'ops GET /**', 'GET /admin', (size) => `ops GET ${'/%41'.repeat(size)}`],
  ] as const) {
    it(`for marks beside ${rule}`, () => {
      assertAdds((count, size) => {
        const marks = times(count, (n) => `${mark}${n}`).map((action) => ({ action, as: 'never' as const }));
        return workOf([rule], call(size), catalogOf([{ ...target, marks }]));
      });
    });
  }
});

describe('the work of describing a rule', () => {
  it('does not grow with the size of its preset', () => {
    const workFor = (preset: string) => {
      const policy = policyOf(
        times(100, (n) => `worker @${preset} folder=/f${n}`),
        [],
      );
      return countWork(() => describePolicy(policy));
    };
    // @triage has forty times as many commands.
    const [small, large] = [workFor('file-read'), workFor('triage')];
    assert.ok(large < 10 * small, `${large} for @triage, and ${small} for @file-read`);
  });
});
