import fc from 'fast-check';
import assert from 'node:assert/strict';
import type { TrackerSpec } from '../../../server/src/features/trackers/protocol/schema';
import { defineTracker } from '../../../server/src/features/trackers/definition';
import { linkOf, checkPattern, matches } from '../../../server/src/features/trackers/links';
import { vendors } from '../../../server/src/features/trackers/vendors';
import { testCa } from '../../support/https-server';
import { token, webhookSecret } from '../../support/tracker';

const specs: TrackerSpec[] = [
  { name: 'hub', kind: 'github' },
  { name: 'shop', kind: 'github', project: 'Acme/Shop', patterns: ['GH-\\d+'] },
  { name: 'lab', kind: 'gitlab', url: 'https://git.example.com/gitlab/', project: 'acme' },
  {
    name: 'jira',
    kind: 'jira',
    url: 'https://acme.atlassian.net',
    patterns: ['(INC|OPS)-\\d+', 'X[\\w./]+'],
  },
  { name: 'linear', kind: 'linear', url: 'https://linear.app/acme', token, patterns: ['^ENG-\\d{1,5}$'] },
  {
    name: 'pd',
    kind: 'pagerduty',
    url: 'https://acme.eu.pagerduty.com',
    token,
    patterns: ['PD-\\d+', 'Q\\w{9}'],
  },
  { name: 'desk', kind: 'generic', webhook_secret: webhookSecret, patterns: ['CHG\\d+'] },
];
const trackers = specs.map((spec) => defineTracker(spec).tracker);
const named = (name: string) => trackers.find((tracker) => tracker.name === name)!;

describe("a task's link", () => {
  for (const [task, tracker, key] of [
    ['https://github.com/other/repo.js/issues/3#issuecomment-1', 'hub', 'other/repo.js#3'],
    ['https://GitHub.com:443/ACME/shop/pull/12/files', 'shop', 'acme/shop#12'],
    ['https://github.com/acme/shopping/issues/12', 'hub', 'acme/shopping#12'],
    ['gh-012', 'shop', 'acme/shop#12'],
    ['https://git.example.com/gitlab/acme/web/shop/-/work_items/5', 'lab', 'acme/web/shop#5'],
    ['https://git.example.com/gitlab/acme/shop/-/issues/incident/5', 'lab', 'acme/shop#5'],
    ['inc-482', 'jira', 'INC-482'],
    ['INC-482: the checkout worker fails', 'jira', 'INC-482'],
    ['https://acme.atlassian.net/browse/SEC-1?focusedCommentId=2', 'jira', 'SEC-1'],
    ['https://acme.atlassian.net/jira/software/projects/SEC/boards/1?selectedIssue=SEC-9', 'jira', 'SEC-9'],
    ['https://acme.atlassian.net/jira/servicedesk/projects/SD/queues/custom/1/SD-4', 'jira', 'SD-4'],
    ['https://linear.app/acme/issue/ENG-7/checkout-fails', 'linear', 'ENG-7'],
    ['ENG-7', 'linear', 'ENG-7'],
    ['https://acme.eu.pagerduty.com/incidents/Q1AB2CD3EF', 'pd', 'Q1AB2CD3EF'],
    ['q1ab2cd3e4', 'pd', 'Q1AB2CD3E4'],
    ['PD-4821', 'pd', '4821'],
    ['chg0042', 'desk', 'CHG0042'],
    ['Fix checkout GH-7', 'shop', 'acme/shop#7'],
    ['[INC-482] Checkout fails', 'jira', 'INC-482'],
    ['Fix checkout (gh-7).', 'shop', 'acme/shop#7'],
    ['Fix GH-9, which GH-7 caused', 'shop', 'acme/shop#9'],
    ['Fix checkout, see <https://github.com/acme/shop/issues/7>.', 'shop', 'acme/shop#7'],
  ] as const) {
    it(`for ${task} is ${key} in ${tracker}`, () =>
      assert.deepEqual(linkOf(task, trackers), { tracker, key }));
  }

  for (const task of [
    'Fix the checkout worker',
    'Please quarantine the host',
    'See notINC-482',
    'INC-482x',
    'X/../../admin',
    'https://github.com.example.net/acme/shop/issues/1',
    'https://github.com@example.net/acme/shop/issues/1',
    'http://github.com/acme/shop/issues/1',
    'https://github.com:8443/acme/shop/issues/1',
    'https://github.com/acme/%2e%2e/issues/1',
    'https://github.com/acme/a%2F..%2Fb/issues/1',
    'https://git.example.com/gitlab/acme-other/shop/-/issues/5',
    'https://git.example.com/gitlab/acme/../other/shop/-/issues/5',
    'https://acme.atlassian.net/browse/A-1%2F..%2F..%2Fmyself',
    'https://acme.atlassian.net/?selectedIssue=A-1/../../myself',
    'https://linear.app/acme-other/issue/ENG-7',
    'https://acme.eu.pagerduty.com/incidents/count',
  ]) {
    it(`for ${task} is none`, () => assert.equal(linkOf(task, trackers), undefined));
  }

  it('is not taken from a plain number in its prose, though the pattern would match one', () => {
    const { tracker } = defineTracker({
      name: 'shop',
      kind: 'github',
      project: 'acme/shop',
      patterns: ['#?\\d+'],
    });
    const keys = ['Fix 500 errors', 'Fix 500 errors, #7', '7 fails'].map(
      (task) => linkOf(task, [tracker])?.key,
    );
    assert.deepEqual(keys, [undefined, 'acme/shop#7', 'acme/shop#7']);
  });

  it("never leads anywhere but to one item of the tracker's API, whatever the text", () => {
    const shapes = {
      github: /^\/repos\/[\w.-]+\/[\w.-]+\/issues\/\d+$/,
      gitlab: /^\/projects\/acme(%2F[\w.-]+)*\/issues\/\d+$/,
      jira: /^\/rest\/api\/2\/issue\/\w+-\d+\?fields=[a-z,]+$/,
      linear: /^\/graphql$/,
      pagerduty: /^\/incidents\/[A-Z\d]+$/,
    };
    const noise = fc.constantFrom(
      '..',
      '.',
      '/',
      '\\',
      '%2e',
      '%2F',
      '?',
      '#',
      '@',
      ';',
      'a',
      '1',
      'ſ',
      '\0',
    );
    const pages = [
      'https://github.com/acme/shop/issues/12',
      'https://git.example.com/gitlab/acme/web/shop/-/issues/5',
      'https://acme.atlassian.net/browse/SEC-1',
      'https://acme.eu.pagerduty.com/incidents/Q1AB',
      'XA-1',
    ];
    let linked = 0;
    const property = fc.property(
      fc.constantFrom(...pages),
      fc.nat(),
      fc.array(noise, { maxLength: 4 }),
      (page, at, extra) => {
        const cut = at % (page.length + 1);
        const link = linkOf(page.slice(0, cut) + extra.join('') + page.slice(cut), trackers);
        if (!link) return;
        linked++;
        const { kind, poll } = named(link.tracker);
        const { path } = vendors[kind]!.ask(link.key);
        assert.match(path, shapes[kind as keyof typeof shapes]);
        assert.equal(new URL(poll!.api_url + path).href, poll!.api_url + path);
      },
    );
    fc.assert(property, { numRuns: 5000, seed: 4 });
    assert.ok(linked > 500);
  });
});

describe('a key pattern', () => {
  for (const pattern of [
    '(a+)+b',
    '(a|a)*b',
    '\\w*\\w*\\w*\\w*\\w*b',
    '(a)\\1',
    '(?=a)a',
    'a|b',
    'a++',
    '[z-a]',
    '.*',
    '',
  ]) {
    it(`such as "${pattern}" is refused`, () =>
      assert.throws(() => checkPattern(pattern), /is not a key pattern/));
  }

  it('never meets a word longer than a key', () => {
    assert.equal(matches(checkPattern('\\w+'), 'a'.repeat(32)), true);
    assert.equal(matches(checkPattern('\\w+'), 'a'.repeat(33)), false);
  });
});

describe("a tracker's definition", () => {
  it("finds each vendor's API from the site's URL", () => {
    const api = (kind: TrackerSpec['kind'], url?: string) =>
      defineTracker({ name: 't', kind, url, token }).tracker.poll?.api_url;
    assert.equal(api('github'), 'https://api.github.com');
    assert.equal(api('github', 'https://acme.ghe.com'), 'https://api.acme.ghe.com');
    assert.equal(api('github', 'https://github.example.com/'), 'https://github.example.com/api/v3');
    assert.equal(api('gitlab'), 'https://gitlab.com/api/v4');
    assert.equal(api('jira', 'https://example.com/jira/'), 'https://example.com/jira');
    assert.equal(api('linear', 'https://linear.app/acme'), 'https://api.linear.app');
    assert.equal(api('pagerduty', 'https://acme.pagerduty.com'), 'https://api.pagerduty.com');
    assert.equal(api('pagerduty', 'https://acme.eu.pagerduty.com'), 'https://api.eu.pagerduty.com');
  });

  it('keeps the token, the secret, the login of a proxy and a key in the CA file out of the ledger', () => {
    const { cert, key } = testCa();
    const proxy = 'http://me:proxy-password@proxy.example.com:3128';
    const given = { token: `${token}\r\n`, webhook_secret: `${webhookSecret}\n`, ca: key + cert, proxy };
    const { tracker, secrets } = defineTracker({ name: 't', kind: 'github', ...given });
    assert.deepEqual(secrets, { token, webhook_secret: webhookSecret, proxy });
    assert.doesNotMatch(JSON.stringify(tracker), /tracker-token|webhook-secret|proxy-password|PRIVATE/);
  });

  const site = 'https://example.com';
  for (const [what, spec, message] of [
    ['plain http', { kind: 'jira', url: 'http://example.com' }, /Plain http/],
    ['a login in its URL', { kind: 'jira', url: 'https://me:hunter2@example.com' }, /without login/],
    ['no URL', { kind: 'jira' }, /needs its URL/],
    ['a repository as its URL', { kind: 'github', url: 'https://github.com/acme/shop' }, /site alone/],
    ['no workspace', { kind: 'linear', url: 'https://linear.app', token }, /workspace/],
    ['no token where one is needed', { kind: 'pagerduty', url: site }, /takes a token/],
    ['a line break in its token', { kind: 'github', token: 'hunter2\nx: y' }, /line break/],
    ['a pattern but no repository', { kind: 'github', project: 'acme', patterns: ['GH-\\d+'] }, /repository/],
    ['a project that climbs', { kind: 'gitlab', project: 'acme/..' }, /not an owner/],
    ['a short webhook secret', { kind: 'generic', webhook_secret: 'hunter2' }, /at least 16/],
    ['neither polls nor webhooks', { kind: 'github', every: 'never' }, /needs a webhook secret/],
    [
      'webhooks that the receiver does not take',
      { kind: 'gitlab', webhook_secret: webhookSecret },
      /does not take/,
    ],
    ['a CA file that is not one', { kind: 'github', ca: 'hunter2' }, /no PEM certificate/],
  ] as [string, Omit<TrackerSpec, 'name'>, RegExp][]) {
    it(`with ${what} is refused, and nothing is quoted`, () => {
      assert.throws(
        () => defineTracker({ name: 't', ...spec }),
        (error: Error) => message.test(error.message) && !error.message.includes('hunter2'),
      );
    });
  }
});
