import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { http } from '../../../server/src/channels/http';
import { ssh } from '../../../server/src/channels/ssh';
import { quote } from '../../../server/src/channels/shell-words';
import { refusalLines } from '../../../server/src/cli/call-result';
import { visible } from '../../../server/src/words/text';
import { runs } from '../../support/soak';
import { needsSshd, startSshd } from '../../support/sshd';
import { rig } from '../grants/rig';
import { catalogOf, httpTarget, judge, worker } from './fixtures';

const of = fc.constantFrom;
const joinedBy = (joint: fc.Arbitrary<string>, part: fc.Arbitrary<string>, maxLength: number) =>
  fc.tuple(fc.array(part, { minLength: 1, maxLength }), joint).map(([parts, by]) => parts.join(by));

const odd = of(
  'a\nb',
  '\n',
  '\t',
  "it's\n\\n",
  '\u200b',
  '\u{e0001}',
  '\r\n',
  '\x1b[2J',
  'é',
  '*',
  '**',
  'a=*',
  '',
  '--',
  '-n',
  '..',
  '--password=hunter2',
);
const argument = fc.oneof(
  { weight: 4, arbitrary: fc.oneof(odd, fc.string({ maxLength: 4 })).map(quote) },
  { weight: 4, arbitrary: of('get', 'pods', '-n shop', '/var/log/a', '\\\n-l', '"a\nb"', '2>&1') },
  of('$HOME', '/var/log/*.log', '2>/dev/null', '> out', '<<E\na\nE\n'),
);
const program = of(
  'psql',
  'kubectl',
  'cat',
  'grep',
  'echo',
  'sudo kill',
  'sudo -n df',
  'cd /var',
  'timeout 5 ls',
  'A=1 env',
  "A='\n' env",
  '@a',
  "'[a]'",
  'GET /a',
  'sh -c',
);
const step = fc
  .tuple(program, fc.array(argument, { maxLength: 3 }))
  .map(([first, rest]) => [first, ...rest].join(' '));
const commands = fc.record({
  target: of('worker'),
  command: fc.oneof(
    { weight: 9, arbitrary: joinedBy(of('\n', '; ', ' && ', ' |\n'), step, 3) },
    step.map((body) => `for a in b c; do ${body}\ndone`),
  ),
  stdin: of(undefined, undefined, 'input'),
});

const segment = fc.oneof(
  of('a', 'logs', '', '*', '**', '{a}', 'a b', '%2F', '%2a', 'a;b', 'é', '%', 'token=abc', 'graphql'),
  fc.string({ maxLength: 3 }).map(encodeURIComponent),
);
const requests = fc.record({
  method: of('GET', 'HEAD', 'POST', 'delete', 'PROPFIND'),
  url: fc
    .tuple(
      joinedBy(of('/'), segment, 3),
      of(
        '',
        '?service=b',
        '?service=*',
        '?service={a}',
        '?service=a%0A;b',
        '?service=a&service=b',
        '?Action=Put',
      ),
    )
    .map(([path, query]) => `ops/${path}${query}`),
  body: of(undefined, undefined, 'service=c', '{"query":"mutation { a }"}'),
});

describe('the request in a refusal', function () {
  this.timeout(180_000);
  needsSshd();
  const t = rig();
  let sshd;
  before(async () => (sshd = await startSshd()));
  after(() => sshd.stop());
  // No call can log in with this password, so no command runs.
  beforeEach(() =>
    t.broker.person.request('target/add', {
      ...{ name: 'worker', url: sshd.url, host_keys: [sshd.hostKey] },
      auth: [{ kind: 'ssh-password', secret: { value: 'not-the-password' } }],
      surroundings: { home: t.broker.home, path: process.env.PATH! },
    }),
  );

  /** Returns how many of the calls were refused with a request. */
  async function assertCovers(channel, calls, allow: string[]) {
    let suggested = 0;
    const catalog = catalogOf([worker, httpTarget('ops', t.server.url)]);
    const property = fc.asyncProperty(calls, fc.boolean(), async (params: object, hasGrant) => {
      const agent = t.broker.agent();
      if (hasGrant) await t.grant({ allow }, agent);
      const { reason, hint, request } = await agent.request(`call/${channel.name}` as 'call/ssh', {
        ...params,
        wait_for_approval: false,
      });
      if (reason === 'out_of_scope' && !hint?.includes('dot segment')) assert.ok(request, hint);
      if (!request) return;
      suggested++;
      // Terminals and tool results spell out what cannot be seen, which would change the rule.
      for (const text of [...request.allow, ...request.ask]) assert.equal(visible(text), text);
      const { rules } = await t.show(await t.broker.grant(agent, request));
      const texts = rules.map(({ text, mode }) => (mode === 'ask' ? `?${text}` : text));
      assert.notEqual(judge(texts, channel.parseCall(params, catalog.targets()), catalog).verdict, 'refuse');
    });
    await fc.assert(property, runs(120));
    return suggested;
  }

  it('is accepted, and covers the command', async () => {
    assert.ok((await assertCovers(ssh, commands, ['worker psql get'])) > 80);
  });

  it('is accepted, and covers the HTTP call', async () => {
    assert.ok((await assertCovers(http, requests, ['ops GET /*?service=a'])) > 80);
  });

  it('covers a command of several lines after a shell has read the printed request', async () => {
    const action = "worker psql -c 'select 1\nfrom orders'";
    await t.grant();
    const line = refusalLines(await t.agent.request('call/check', { action })).at(-1)!;
    const script = visible(line).replace('request=curfew', "printf '%s\\0'");
    const words = execFileSync('sh', ['-c', script], { encoding: 'utf8' }).split('\0');
    const grant = await t.grant({ ask: [words[words.indexOf('--ask') + 1]] });
    assert.equal((await t.agent.request('call/check', { grant, action })).verdict, 'ask');
  });

  it('keeps a secret out of the rules, also one that starts a line', async () => {
    const { request } = await t.agent.request('call/check', {
      action: "worker login 'a\nAKIAIOSFODNN7EXAMPLE'",
    });
    assert.deepEqual(request?.ask, ['worker **']);
  });

  it('is left out if the grant has no room for another rule', async () => {
    await t.grant({ allow: Array.from({ length: 200 }, (_, n) => `ops GET /a${n}`) });
    const { reason, request } = await t.agent.request('call/check', { action: 'ops GET /b' });
    assert.deepEqual([reason, request], ['out_of_scope', undefined]);
  });
});
