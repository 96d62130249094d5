import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { inspectGrantFile, readGrantFile } from '../../../server/src/core/documents/grant-file/read';
import { writeGrantFile } from '../../../server/src/core/documents/grant-file/write';
import { catalog, catalogOf, httpTarget, marked, ops, sshTarget, worker } from './fixtures';

const now = Date.parse('2031-04-18T16:00:00Z');
const sample = `purpose: "INC-482: find why the checkout worker fails"
owner: on-call
ends_at: 2031-04-18T16:30:00Z
ends_on_task_close: INC-482
targets: [https://ops.example.internal/checkout/status, ssh://checkout-worker-03.internal]
allowed_actions: ["GET /checkout/status", "systemctl status checkout-worker"]
closure_required: true
verification_action: GET /checkout/status
`;
const read = (text, within = catalog) => readGrantFile(text, within, now);

describe('reading a grant file', () => {
  const expected = {
    task: 'INC-482',
    purpose: 'INC-482: find why the checkout worker fails',
    owner: 'on-call',
    ends_at: '2031-04-18T16:30:00.000Z',
    allow: ['ops GET /checkout/status', 'worker systemctl status checkout-worker'],
    ask: [],
    verify: ['ops GET /checkout/status'],
  };

  for (const [how, text] of Object.entries({
    'as written': sample,
    'with a BOM and CRLF': `\ufeff${sample.replaceAll('\n', '\r\n')}`,
    'with CR alone': sample.replaceAll('\n', '\r'),
    'with methods in lower case': sample.replaceAll('GET', 'get'),
    'with an offset': sample.replace('T16:30:00Z', ' 18:30 +0200'),
    'with a document marker and comments': `---\n# Reviewed.\n${sample}\n\n`,
    'with names for addresses': sample.replace(/targets.*/, 'targets:\n- ops\n- worker'),
    'with a full URL in an action': sample.replace('"GET /', '"GET https://ops.example.internal/'),
    'as JSON': JSON.stringify(parse(sample), null, '\t'),
  })) {
    it(`gives two rules for the plain shape ${how}`, () => assert.deepEqual(read(text), expected));
  }

  it('reads rule lists and limits, and keeps a task that looks like a number', () => {
    const text = `task: 0482\npurpose: Mend it\nduration: 90m\nmax_calls: 50\nrate: 30 / min\ndone_when: It is up
allow: worker @journal-read unit=api\nask:\n  - worker [finish] systemctl restart api
verification_action: [journalctl -u api, worker systemctl restart api]`;
    assert.deepEqual(read(text), {
      task: '0482',
      purpose: 'Mend it',
      done_when: 'It is up',
      duration: '1h30m',
      max_calls: 50,
      rate: '30/min',
      allow: ['worker @journal-read unit=api'],
      ask: ['worker [finish] systemctl restart api'],
      verify: ['worker journalctl -u api', 'worker systemctl restart api'],
    });
  });

  it("makes paths relative to the target's base", () => {
    const based = catalogOf([httpTarget('ops', 'https://ops.example.internal/checkout'), worker]);
    const { allow, verify } = read(sample, based);
    assert.deepEqual([allow[0], verify], ['ops GET /status', ['ops GET /status']]);
  });

  it('applies an action only to the targets whose listed path holds it', () => {
    const two = catalogOf([ops, httpTarget('billing', 'https://billing.example')]);
    const text =
      'targets: [https://ops.example.internal/a, https://billing.example/b/]\nallowed_actions: [GET /a/**, GET /b]';
    assert.deepEqual(read(text, two).allow, ['ops GET /a/**', 'billing GET /b']);
  });

  for (const [from, to, message] of [
    ['16:30:00Z', '16:30:00', /^Line 3: .* has no time zone/],
    ['2031-04-18T16:30:00Z', '04/05/2031', /^Line 3: .* not a time with a zone/],
    ['worker-03', 'worker-04', /^Line 5: No target is set up for "ssh:\/\/checkout-worker-04.internal"\.$/],
    ['https://ops', 'http://ops', /^Line 5: No target .*http:\/\/ops/],
    ['"GET /checkout/status"', '"GET /checkout/statuses"', /^Line 6: .* outside every path/],
    ['"GET /checkout/status"', '"GET /**"', /^Line 6: .* outside every path/],
    ['"GET /checkout/status"', 'head /checkout/status', /^Line 6: head is both/],
    ['"systemctl status checkout-worker"', '“systemctl status checkout-worker”', /^Line 6: .*U\+201C/],
    ['"systemctl status checkout-worker"', '@host-health', /^Line 6: This is not valid YAML/],
    ['action: GET', 'action: POST', /^Line 8: No rule in the file covers/],
    ['owner: on-call', 'duration: 30m', /^Line 3: .* both duration and ends_at/],
    ['owner: on-call', 'task: INC-1', /^Line 4: This is not the task/],
    ['owner: on-call', 'purpose: again', /^Line 2: This key is given twice/],
    ['owner: on-call', 'max_calls: 1,000', /^Line 2: .* not a count/],
    ['owner: on-call', 'version: 2', /^Line 2: .* version 1/],
    ['owner: on-call', 'denied_actions: [x]', /^Line 2: "denied_actions" is not a key/],
    ['owner: on-call', 'ask:\n- worker echo a: b', /^Line 3: This value is not text/],
    ['owner: on-call', 'owner: Ren\ufffd', /^Line 2: The file is not UTF-8/],
    ['owner: on-call', '---', /two documents/],
    ['required: true', 'required: false', /^Line 7: Every grant gets a closure/],
  ] as const) {
    it(`names the line and the cause for ${JSON.stringify(to)}`, () => {
      assert.throws(() => read(sample.replace(from, to)), { reason: 'invalid_request', message });
    });
  }

  it('refuses an address that fits two logins, and a catch-all that a never mark leaves no use', () => {
    assert.throws(() => read(sample, catalogOf([ops, worker, sshTarget('root')])), /fits worker and root/);
    assert.throws(
      () => read('ask: [worker **]', marked({ ...worker, no_posix_shell: true }, { reboot: 'never' })),
      /takes no catch-all/,
    );
  });

  it('refuses a file that is empty, has no rules, or is past a limit', () => {
    assert.throws(() => read(''), /lines of key: value/);
    assert.throws(() => read('purpose: x'), /no rules/);
    assert.throws(() => read('allowed: ops GET /a'), {
      message: /not a key.*no rules/,
      hint: /Did you mean/,
    });
    assert.throws(() => read(`${sample}#${'x'.repeat(64 * 1024)}`), /over 64 KiB/);
    assert.throws(() => read(`allow:\n${'- worker uptime\n'.repeat(201)}`), /Line 202: A grant holds 200/);
  });

  it('warns where a # cuts a value short', () => {
    const { problems } = inspectGrantFile('purpose: Mend #482\nallow: worker uptime # why', catalog, now);
    assert.deepEqual(
      problems.map(({ severity, span }) => [severity, span]),
      [['warning', [9, 13]]],
    );
  });
});

describe('writing a grant file', () => {
  const grant = {
    grant: 'g1',
    run: 'r1',
    owner: 'on-call',
    requested_at: '2031-04-18T15:59:00.000Z',
    approved_at: '2031-04-18T16:00:00.000Z',
    ends_at: '2031-04-18T16:30:00.000Z',
  };
  const termsOf = (allow: string[], more = {}) => ({
    task: 'INC-482',
    purpose: 'a: "b" #c\nd',
    subject: 'on-call',
    rules: allow.map((text) => ({ text, mode: 'allow' as const })),
    excluded: [],
    verify: allow.slice(0, 1),
    duration_ms: 1_800_000,
    targets: [],
    presets: [],
    ...more,
  });
  const allow = ['ops GET /checkout/status', 'worker @host-health'];

  it('prints the plain shape, which loads as a new request', () => {
    const text = writeGrantFile(grant, termsOf(allow, { max_calls: 5, rate_per_min: 2 }), catalog);
    const { grant_id, agent_run_id, created_at, allowed_actions, verification_action } = parse(text);
    assert.deepEqual(
      [grant_id, agent_run_id, created_at, allowed_actions, verification_action],
      ['g1', 'r1', grant.approved_at, ['GET /checkout/status', '@host-health'], 'GET /checkout/status'],
    );
    assert.deepEqual(read(text), {
      task: 'INC-482',
      purpose: 'a: "b" #c\nd',
      owner: 'on-call',
      ends_at: grant.ends_at,
      max_calls: 5,
      rate: '2/min',
      allow,
      ask: [],
      verify: [allow[0]],
    });
  });

  it('asks for the same length again once the grant has ended', () => {
    const file = readGrantFile(
      writeGrantFile(grant, termsOf(allow), catalog),
      catalog,
      Date.parse(grant.ends_at),
    );
    assert.deepEqual([file.duration, file.ends_at], ['30m', undefined]);
  });

  it('never widens: rules stay on their own targets, and a dropped ask rule asks again', () => {
    const hosts = catalogOf([worker, sshTarget('db', {}, 'db.internal')]);
    const rules = ['worker uptime', 'db ls **'];
    const file = read(writeGrantFile(grant, termsOf(rules, { excluded: ['db ls /root'] }), hosts), hosts);
    assert.deepEqual([file.allow, file.ask, file.verify], [rules, ['db ls /root'], ['worker uptime']]);
  });
});
