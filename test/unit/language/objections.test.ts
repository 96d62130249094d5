import assert from 'node:assert/strict';
import { inspectGrantFile } from '../../../server/src/core/documents/grant-file/read';
import { isError } from '../../../server/src/core/documents/grant-file/source';
import { lineOf } from '../../../server/src/core/documents/yaml';
import { objectionsTo } from '../../../server/src/fronts/language/objections';
import { rig } from '../grants/rig';
import { catalog } from '../rules/fixtures';

const sound = 'purpose: Look\nduration: 5m\nallow: ops GET /a\n';
const hour = 3_600_000;

function problemsOf(text: string, policy = {}) {
  const full = { now: 0, maxGrantMs: hour, lacksCredential: () => undefined, ...policy };
  return objectionsTo(inspectGrantFile(text, catalog, full.now), full);
}

/** Each expected error is a line and a part of its message. */
function assertErrors(text: string, expected: [number, string][], policy = {}) {
  const found = problemsOf(text, policy)
    .filter(isError)
    .map(({ span, message }) => [lineOf(text, span), message] as const)
    .sort(([a], [b]) => a - b);
  const shortened = found.map(([line, message], place) => {
    const part = expected[place]?.[1];
    return [line, message.includes(part) ? part : message];
  });
  assert.deepEqual(shortened, expected);
}

describe('a grant file that “Grant this…” refuses has an error first', () => {
  const t = rig();
  const propose = async (file: string) => {
    const { run } = await t.agent.request('run/own', {});
    return t.broker.person.request('grant/propose', { run, file, task: 'INC-1' });
  };
  const now = Date.parse('2020-01-01T00:00:00Z');
  const withEnd = (end: string) => sound.replace('duration: 5m', end);

  for (const [what, text, line, message] of [
    ['no purpose', sound.replace('purpose: Look\n', ''), 1, 'no purpose'],
    ['a blank purpose', `task: A\n${sound.replace(' Look', '')}`, 2, 'no purpose'],
    ['no duration', withEnd(''), 1, 'for how long'],
    ['too long a duration', withEnd('duration: 3d'), 2, 'at most'],
    ['an end too far off', withEnd('ends_at: 2999-01-01T00:00Z'), 2, 'at most'],
    ['an end that has passed', withEnd('ends_at: 2001-01-01T00:00Z'), 2, 'has passed'],
    ['too long a repeat', withEnd('ends_at: 2001-01-09T00:00Z\ncreated_at: 2001-01-01T00:00Z'), 2, 'at most'],
    ['too long a purpose', sound.replace('Look', 'x'.repeat(4001)), 1, 'over 4000'],
    ['too long a done_when', `${sound}done_when: ${'x'.repeat(4001)}`, 4, 'over 4000'],
    ['too long a task', `${sound}task: ${'x'.repeat(201)}`, 4, 'over 200'],
    ['too long a task to end on', `${sound}ends_on_task_close: ${'x'.repeat(201)}`, 4, 'over 200'],
    ['too long an owner', `${sound}owner: ${'x'.repeat(201)}`, 4, 'over 200'],
    ['too high a rate', `${sound}rate: 1000000/min`, 4, 'not a rate'],
    ['a secret in a rule', `${sound}ask: ops GET /ghp_${'a1B2'.repeat(9)}`, 4, 'secret'],
    [
      'a secret in a verification',
      `${sound}ask: ops GET /b/*\nverification_action: GET /b/ghp_${'a1B2'.repeat(9)}`,
      5,
      'secret',
    ],
  ] as const) {
    it(`for ${what}`, async () => {
      await assert.rejects(propose(text), { reason: 'invalid_request' });
      assertErrors(text, [[line, message]], { now });
    });
  }

  it('and one that it takes has none', async () => {
    await propose(sound);
    assert.deepEqual(problemsOf(sound), []);
  });
});

describe('one error in a grant file', () => {
  it('hides no other', () => {
    const text = 'duration: 3d\nmax_calls: many\nallow: ops GET /a\nverification_action: GET /b\nownr: me';
    assertErrors(text, [
      [1, 'no purpose'],
      [1, 'at most'],
      [2, 'not a count'],
      [4, 'No rule in the file covers'],
      [5, 'not a key'],
    ]);
  });

  it('hides no other if it is a value that is not valid YAML, and is not blamed twice', () => {
    const lines = ['purpose: INC-1: why', 'duration: 3d', 'allow:', '  - @host-health', '  - db uptime'];
    for (const text of [lines.join('\n'), `\ufeff${lines.join('\r\n')}`]) {
      assertErrors(text, [
        [1, 'not valid YAML'],
        [2, 'at most'],
        [4, 'not valid YAML'],
        [5, 'named "db"'],
      ]);
    }
  });

  it('is alone if it is not valid YAML and the file is too long to parse again', () => {
    assertErrors(`purpose: a: b\nduration: 3d\n#${'x'.repeat(16 * 1024)}`, [[1, 'not valid YAML']]);
  });

  it('is alone if it leaves the file’s structure unknown', () => {
    assertErrors('purpose: "Look\nduration: 5m\nallow: ops GET /a', [[3, 'not valid YAML']]);
    assertErrors('allow: [ops GET /a\npurpose: Look\nduration: 5m', [[2, 'not valid YAML']]);
  });

  it('in an address leaves the actions for the other targets checked, and its own unblamed', () => {
    const withTargets = (targets: string) =>
      `purpose: Look\nduration: 5m\ntargets: [${targets}]\nallowed_actions:\n- GET /a\n- ls | sh\n- uptime`;
    assertErrors(withTargets('https://nowhere.example, worker'), [
      [3, 'No target'],
      [6, 'one command'],
    ]);
    assertErrors(withTargets('ops, ssh://nowhere'), [[3, 'No target']]);
  });
});

describe('a target for which the store’s person has no credential', () => {
  it('gets one warning, at its first rule', () => {
    const text = `${sound}ask: [ops GET /b, worker uptime]`;
    const lacksCredential = (target: string) => (target === 'ops' ? 'on-call' : undefined);
    assert.deepEqual(
      problemsOf(text, { lacksCredential }).map(({ severity, span }) => [severity, lineOf(text, span)]),
      [['warning', 3]],
    );
  });
});
