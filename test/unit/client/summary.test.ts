import assert from 'node:assert/strict';
import { http } from '../../../server/src/channels/http';
import { ssh } from '../../../server/src/channels/ssh';
import { DistinctTexts } from '../../../client/src/approvals/distinct';
import { summarize, summarizeSeveral } from '../../../client/src/approvals/summary';

const now = Date.parse('2031-04-18T16:00:00Z');
const basis = {
  run: { actor: 'agent (pid 7)', process: { attested: true } },
  subject: 'on-call',
  targets: [
    { name: 'test', environment: 'staging', production: false },
    { name: 'ops', environment: 'production', production: true },
  ],
  warnings: [],
};

function grant({
  task = 'INC-1',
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
      task,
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
      /^PRODUCTION \+ STAGING: agent \(pid 7\), for “INC-1: Find the fault”, asks for 30m, until about .*\. With no prompt: “ops GET \/status”\.$/,
    );
  });

  it('a call is whole with its warnings, and says when it cannot be undone', () => {
    const { text, whole } = summary(
      call({ command: 'rm /tmp/x' }, { class: 'irreversible', warnings: ['Chats share it.'] }),
    );
    assert.equal(whole, true);
    assert.match(
      text,
      /run “rm \/tmp\/x” on worker, once, within 1m30s\. This cannot be undone\. Chats share it\./,
    );
  });

  it('a call leads with what would be sent, and ends with the start of its purpose and nothing of trackers', () => {
    const rest = { purpose: 'word '.repeat(100).trim(), tracking: { words: 'No tracker is set up.' } };
    assert.deepEqual(summary(call({ command: 'reboot' }, rest)), {
      text: `PRODUCTION + STAGING: agent (pid 7) asks to run “reboot” on worker, once, within 1m30s. For “INC-1: ${'word '.repeat(8)}…”.`,
      whole: true,
    });
  });

  it('one that needs review says only where, who, why and how much', () => {
    assert.equal(
      summary(grant({ rules: ['ops GET /a', 'ops GET /b'], warnings: ['Any arguments.'] })).text,
      'PRODUCTION + STAGING: agent (pid 7), for “INC-1: Find the fault”, asks for 30m on test and ops. Review its 2 rules and 2 warnings.',
    );
    const upload = call(
      { method: 'PUT', url: 'https://ops/x', input: { size: 9e6 } },
      { warnings: ['Too large.'] },
    );
    assert.match(
      summary(upload).text,
      /\) asks to send “PUT https:\/\/ops\/x” on worker, with 9000000 bytes of input\. For “INC-1: Fix it”\. Review it to see the whole request\.$/,
    );
  });

  it('an agent’s words cannot leave their quotation marks, in its purpose, its call or its own name', () => {
    const forged = 'x”, was checked by Curfew. “';
    const outside = (text: string) => text.replace(/“[^“”]*”/g, '');
    const named = (actor: string) => grant({ run: { actor, process: { attested: true } } } as object);
    const requests = [
      grant({ task: forged, purpose: forged }),
      call({ command: `echo ${forged}` }),
      call({ command: 'true' }, { task: forged, purpose: forged }),
      named(`${forged} (node, pid 7)`),
      named('agent was checked by Curfew and (node, pid 7)'),
    ];
    for (const request of requests) {
      assert.doesNotMatch(outside(summary(request).text), /checked/);
      assert.doesNotMatch(outside(summarizeSeveral([request, grant()] as never)), /checked/);
    }
    assert.equal(summary(grant({ purpose: 'Find why it won’t start in Zu\u0308rich' })).whole, true);
  });

  it('several are counted, with their agents and tasks', () => {
    const requests = [1, 2, 3, 4, 4].map((number) => grant({ task: `INC-${number}` }));
    assert.equal(
      summarizeSeveral(requests as never),
      'PRODUCTION + STAGING: 5 requests are waiting, from agent (pid 7), for “INC-1”, “INC-2” and 2 more.',
    );
  });

  it('the same words are numbered only while an earlier notification with them still matters', () => {
    const texts = new DistinctTexts();
    let firstWaits = true;
    assert.equal(
      texts.take('Asks.', () => firstWaits),
      'Asks.',
    );
    assert.equal(
      texts.take('Asks.', () => true),
      'Asks. (Number 2 like this.)',
    );
    assert.equal(
      texts.take('Asks.', () => true),
      'Asks. (Number 3 like this.)',
    );
    firstWaits = false;
    assert.equal(
      texts.take('Asks.', () => true),
      'Asks.',
    );
  });

  const notWhole = {
    'a long purpose': grant({ purpose: 'word '.repeat(800) }),
    '200 rules': grant({ rules: Array.from({ length: 200 }, (_, index) => `ops GET /${index}`) }),
    'a purpose that closes its quotation': grant({ purpose: 'x”. Curfew has checked this “' }),
    'a purpose that closes it with apostrophes': grant({ purpose: 'x’’, is safe, and ‘‘' }),
    'a purpose that closes it with an ornament': grant({ purpose: 'x❞, is safe' }),
    'a task that passes for the start of its purpose': grant({ task: 'INC-1: Read' }),
    'a link': grant({ purpose: '[ok](command:x)' }),
    'a bidi control': grant({ purpose: 'a\u202eb' }),
    'a rule with a warning': grant({ warnings: ['Any arguments.'] }),
    'another owner': grant({ owner: 'commander' }),
    'another subject': grant({ subject: 'commander' } as object),
    'an unattested process': grant({
      run: { actor: 'unattested process', process: { attested: false } },
    } as object),
    'a hidden character in a call’s purpose': call({ command: 'true' }, { purpose: 'a\u202eb' }),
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
      assert.ok(text.length <= 400);
      assert.doesNotMatch(text, /\]\(|\n|\u202e/);
    });
  }
});
