import assert from 'node:assert/strict';
import { describeRule, sampleCall } from '../../../server/src/core/rules';
import { builtInPresets, catalog, judge, marked, ops, rulesOf, worker } from './fixtures';

describe('parsing a rule', () => {
  for (const [given, normal] of [
    ['  ops  get /a/{id}?b=c ', 'ops GET /a/{id}?b=c'],
    ['worker [ -f "/a b" ]', "worker '[' -f '/a b' ']'"],
    [
      'worker [by=incident commander, stdin,cancel]  "psql" * \'*\' 2>&1',
      "worker [cancel,stdin,by=incident commander] psql * '*'",
    ],
    [
      'worker @journal-read max-since=90m sudo=no unit=a,b*',
      'worker @journal-read unit=a,b* max-since=1h30m',
    ],
    ['worker @file-read folder="/var//my logs/"', "worker @file-read folder='/var/my logs'"],
  ]) {
    it(`spells ${given} as ${normal}`, () => {
      assert.deepEqual(
        rulesOf([given, normal]).map(({ text }) => text),
        [normal, normal],
      );
    });
  }

  for (const [text, message] of [
    ['GET /status', /no target named "GET"/],
    ['ops', /no action/],
    ['ops **', /must ask/],
    ['ops /status', /needs a method/],
    ['ops GET https://ops.example.internal/a', /path that starts with \//],
    ['ops GET /a/**/b', /\*\* comes last/],
    ['ops GET /a*', /not a wildcard/],
    ['ops GET /a/%2e%2e/b', /dot segment/],
    ['ops GET /{a}/{a}', /twice/],
    ['ops GET /a b', /cannot follow the path/],
    ['ops [stdin] GET /a', /option for commands/],
    ['ops @host-health', /for SSH targets/],
    ['worker GET /status', /is an SSH target/],
    ['worker * status', /unquoted pattern/],
    ['worker ls ** /tmp', /only come last/],
    ['worker ls /tmp/*', /unquoted pattern/],
    ['worker ls | sh', /one command/],
    ['worker echo $HOME', /expansion/],
    ['worker [later] ls', /not an option/],
    ['worker [cancel,finish] ls', /contradict/],
    ['worker [by= ] ls', /not an option/],
    ['worker @nothing', /no preset/],
    ['worker @kubectl-read', /needs namespace/],
    ['worker @journal-read units=api', /does not take/],
    ['worker @journal-read constructor=x', /does not take/],
    ['worker @journal-read unit=a unit=b', /twice/],
    ['worker @journal-read max-since=60', /not a duration/],
    ['worker @file-read folder=/var/../etc', /absolute path/],
  ] as const) {
    it(`refuses ${text}, and says why`, () => {
      assert.throws(() => rulesOf([text]), { reason: 'invalid_request', message });
    });
  }
});

describe('describing a rule', () => {
  const view = (text, within = catalog) => describeRule(rulesOf([text], within)[0], within);

  it('says in words what a preset permits', () => {
    assert.deepEqual(view('worker @journal-read unit=api,db max-since=1h'), {
      text: 'worker @journal-read unit=api,db max-since=1h',
      mode: 'allow',
      target: 'worker',
      words: 'Read the systemd journal with journalctl, for the unit api or db, going back 1h',
      class: 'read',
      asks: false,
      warnings: [],
      on_end: 'cancel',
    });
  });

  for (const [text, warning] of [
    ['ops GET /**', /whole target/],
    ['ops GET /*/**', /whole target/],
    ['?worker **', /whole target/],
    ['ops * /a', /every method/],
    ['ops POST /', /every action/],
    ['worker journalctl **', /any arguments.*outside the read presets/],
    ['worker systemctl restart api', /outside the read presets/],
    ['worker sh -c *', /which program/],
    ['worker @kubectl-read namespace=*', /every namespace/],
    ['worker @file-read folder=/ sudo=yes', /every folder.*as root/],
  ] as const) {
    it(`warns of ${text}`, () => assert.match(view(text).warnings.join(' '), warning));
  }

  it('has no warning for a narrow read', () => {
    for (const text of ['ops GET /checkout/**', 'worker systemctl status *', 'worker @host-health']) {
      assert.deepEqual([view(text).class, view(text).warnings], ['read', []]);
    }
  });

  it('shows that a write to production asks and finishes, unless it is classed or says cancel', () => {
    const summary = ({ asks, on_end }) => [asks, on_end];
    assert.deepEqual(summary(view('ops POST /q')), [true, 'finish']);
    assert.deepEqual(summary(view('ops [cancel] POST /q')), [true, 'cancel']);
    assert.deepEqual(summary(view('ops POST /q', marked(ops, { 'POST /q': 'read' }))), [false, 'cancel']);
  });

  it('names the marks that reach into a wildcard, and takes their class', () => {
    const within = marked(ops, { 'GET /a/keys': 'never', 'GET /a/purge': 'irreversible', 'GET /b': 'never' });
    const { class: actionClass, warnings } = view('ops GET /a/**', within);
    assert.equal(actionClass, 'irreversible');
    assert.deepEqual(
      warnings.map((warning) => /"(.*)"/.exec(warning)![1]),
      ['GET /a/keys', 'GET /a/purge'],
    );
  });
});

describe('a sample call', () => {
  const settings = {
    'kubectl-read': 'namespace=a* context=eu',
    'file-read': 'folder=/var/log',
    'journal-read': 'unit=a max-since=1h',
  };
  for (const text of [
    ...builtInPresets
      .filter(({ commands }) => commands)
      .map(({ name }) => `worker @${name} ${settings[name] ?? ''}`),
    '?worker **',
    '?ops **',
    'worker A=1 run * "a b" **',
    'ops * /a/x{id}/*/**?b=c%26d&e=*',
    'ops POST / action=Logs.Get*',
    'ops POST / action=DescribeInstances',
  ]) {
    it(`is covered by ${text}`, () => {
      assert.notEqual(judge([text], sampleCall(rulesOf([text])[0], catalog)!).verdict, 'refuse');
    });
  }

  it('steers clear of never marks, or is absent', () => {
    const within = marked(worker, { uptime: 'never' });
    const samples = rulesOf(['worker @host-health', 'worker uptime']).map((rule) => sampleCall(rule, within));
    assert.deepEqual(samples, ['worker free', undefined]);
  });
});
