import assert from 'node:assert/strict';
import { http } from '../../../server/src/channels/http';
import { ssh } from '../../../server/src/channels/ssh';
import { summarize } from '../../../client/src/approvals/summary';

const now = Date.parse('2031-04-18T16:00:00Z');
const basis = {
  run: { actor: 'agent (pid 7)', process: { attested: true } },
  subject: 'on-call',
  targets: [
    { environment: 'staging', production: false },
    { environment: 'production', production: true },
  ],
  warnings: [],
};

function grant({
  purpose = 'Find the fault',
  rules = ['ops GET /status'],
  warnings = [] as string[],
  owner = 'on-call',
  ...rest
} = {}) {
  return {
    ...basis,
    kind: 'grant',
    content: {
      task: 'INC-1',
      purpose,
      owner,
      duration_ms: 1_800_000,
      rules: rules.map((text) => ({ text, mode: 'allow' })),
    },
    rules: rules.map(() => ({ asks: false, warnings })),
    ...rest,
  };
}

function call(content: object, rest = {}) {
  const ends_at = '2031-04-18T16:30:00Z';
  return {
    ...basis,
    kind: 'call',
    task: 'INC-1',
    purpose: 'Fix it',
    ends_at,
    content: { target: 'worker', timeout_ms: 90_000, ...content },
    labels: ('command' in content ? ssh : http).labels,
    ...rest,
  };
}

const summary = (request: object) => summarize(request as never, 'on-call', now);

describe('a request in a notification', () => {
  it('a short plain grant is whole, with production named first', () => {
    const { text, whole } = summary(grant());
    assert.equal(whole, true);
    assert.match(
      text,
      /^PRODUCTION \+ STAGING: agent \(pid 7\) asks for 30m, until about .*“ops GET \/status”.*“Find the fault”\.$/,
    );
  });

  it('a call is whole with its warnings, and says when it cannot be undone', () => {
    const { text, whole } = summary(
      call({ command: 'rm /tmp/x' }, { class: 'irreversible', warnings: ['Chats share it.'] }),
    );
    assert.equal(whole, true);
    assert.match(
      text,
      /run “rm \/tmp\/x” on worker, once\. This cannot be undone\. Its time limit is 1m30s\..*Chats share it\./,
    );
  });

  const notWhole = {
    'a long purpose': grant({ purpose: 'word '.repeat(800) }),
    '200 rules': grant({ rules: Array.from({ length: 200 }, (_, index) => `ops GET /${index}`) }),
    'a purpose that closes its quotation': grant({ purpose: 'x”. Curfew has checked this “' }),
    'a link': grant({ purpose: '[ok](command:x)' }),
    'a bidi control': grant({ purpose: 'a\u202eb' }),
    'a rule with a warning': grant({ warnings: ['Any arguments.'] }),
    'another owner': grant({ owner: 'commander' }),
    'another subject': grant({ subject: 'commander' } as object),
    'an unattested process': grant({
      run: { actor: 'unattested process', process: { attested: false } },
    } as object),
    'two lines': call({ command: 'true\nreboot' }),
    'spaces that would fold': call({ command: "echo 'a  b'" }),
    'a Cyrillic look-alike': call({ command: 'restart st\u0430ging' }),
    'a body': call({ method: 'POST', url: 'https://ops/x', input: { size: 1 } }),
    'a header': call({ method: 'POST', url: 'https://ops/x', headers: [['If-Match', '*']] }),
  };
  for (const [name, request] of Object.entries(notWhole)) {
    it(`one with ${name} is not whole, and fits with nothing live in it`, () => {
      const { text, whole } = summary(request);
      assert.equal(whole, false);
      assert.ok(text.length <= 1000);
      assert.doesNotMatch(text, /\]\(|\n|\u202e/);
    });
  }
});
