import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import fc from 'fast-check';
import { Client } from 'undici';
import { isCurfewError } from '../../../server/src/protocol/errors';
import { decide, describeRule, parseRule, sampleCall } from '../../../server/src/core/rules';
import { parseHttpCall } from '../../../server/src/channels/http/rules/call';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { inspectGrantFile } from '../../../server/src/core/documents/grant-file/read';
import { needsProgram } from '../../support/programs';
import { scratch } from '../../support/scratch';
import { runs } from '../../support/soak';
import { catalog, catalogOf, httpTarget, judge, parseCall, worker } from './fixtures';

const textOf = (pieces: string[], maxLength = 10) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((parts) => parts.join(''));

const shellPieces = [
  ...'ab=-%@,:/. \t\n\r\'"\\$`*?[]{}()<>|&;#~!é😀'.match(/./gsu)!,
  ' a',
  ' "a b"',
  " 'a\\'",
  '\\\n',
  '$(a)',
  '2>&1',
  '**',
];
const urlPieces = [
  ...'ab/./;?&=#%+ \\*{}:@é'.match(/./gsu)!,
  '/a',
  '..',
  '%2e',
  '%2F',
  '%25',
  '%5c',
  '%00',
  '{id}',
  '**',
  'k=v',
];

/** Bad input may be refused, but only in words meant for a person. */
function unlessRefused<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if (isCurfewError(error)) return undefined;
    throw error;
  }
}

for (const shell of ['sh', 'bash']) {
  describe(`what a real ${shell} receives`, () => {
    needsProgram(shell, `apt-get install ${shell === 'sh' ? 'dash' : shell}`);
    const show = `show() { for word; do printf '%s\\0' "$word"; done; printf '\\1'; }`;

    /** Runs all the commands in one shell, and gives the arguments of each. */
    function received(commands: string[]) {
      const output = execFileSync(shell, ['-s'], {
        input: [show, ...commands, ''].join('\n'),
        cwd: scratch(),
        encoding: 'utf8',
      });
      return output
        .split('\x01')
        .slice(0, -1)
        .map((line) => line.split('\0').slice(0, -1));
    }

    it('is the words that were meant, whatever they hold', () => {
      const lists = fc.sample(fc.array(textOf(shellPieces), { maxLength: 4 }), runs(500));
      const sent = lists.map((words) => {
        const command = `show ${words.map((word) => `"${word.replace(/["$`\\]/g, '\\$&')}"`).join(' ')}`;
        return judge([`worker ${command}`], `worker ${command}`).action.command;
      });
      assert.deepEqual(received(sent), lists);
    });

    it('is the words that were matched, for any text that a rule lets through', () => {
      const allowed = fc.sample(textOf(shellPieces, 6), runs(3000)).flatMap((text) => {
        const call = unlessRefused(() =>
          parseSshCall({ target: 'worker', command: `show ${text}` }, [worker]),
        );
        const decision = call && judge(['worker show **'], call);
        return call && decision?.verdict === 'allow' ? [{ call, sent: decision.action.command }] : [];
      });
      assert.ok(allowed.length > 500);
      assert.deepEqual(
        received(allowed.map(({ sent }) => sent)),
        allowed.map(({ call }) => call.steps[0].words.slice(1)),
      );
    });
  });
}

describe('what a real server receives', () => {
  const server = createServer((request, response) => response.end(request.url));
  before(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  after(() => server.close());

  it('is the path that was matched, and stays within the rule however the server decodes it', async () => {
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const target = httpTarget('local', `${origin}/base`);
    const client = new Client(origin);
    let sent = 0;
    for (const text of fc.sample(textOf(urlPieces), runs(1000))) {
      const call = parseHttpCall({ method: 'GET', url: `${origin}/base/in/${text}`, headers: [] }, [target]);
      const { action, facts } = judge(['local GET /in/**'], call, catalogOf([target]));
      if (!action) continue;
      const url = await (await client.request({ method: 'GET', path: action.path })).body.text();
      assert.equal(url, action.path);
      const [path] = url.split('?');
      assert.equal(`GET ${path.slice('/base'.length)}`, facts.submitted);
      for (const reading of [
        path,
        unescapeAscii(path),
        unescapeAscii(unescapeAscii(path)).replace(/;[^/]*/g, ''),
      ]) {
        assert.ok(new URL(origin + reading).pathname.startsWith('/base/in/'), url);
      }
      sent++;
    }
    await client.close();
    assert.ok(sent > 500);
  });
});

const unescapeAscii = (text: string) => text.replace(/%[0-7][\da-f]/gi, decodeURIComponent);

describe('any text given to a parser', () => {
  const noise = fc.string({ unit: 'binary', maxLength: 8 });
  const action = fc.oneof(
    textOf(shellPieces).map((text) => `worker a${text}`),
    textOf([
      ...shellPieces,
      'if ',
      'A=1 ',
      '[stdin] ',
      '[by=a,finish]',
      '@journal-read ',
      'unit=',
      'sudo ',
    ]).map((text) => `worker ${text}`),
    fc
      .tuple(fc.constantFrom('get', 'POST', '*'), textOf([...urlPieces, ' action=', '?Action=a']))
      .map(([method, path]) => `ops ${method} /${path}`),
    fc
      .tuple(fc.constantFrom('', 'worker ', 'ops GET /', 'ops GET https://'), noise)
      .map((parts) => parts.join('')),
  );

  it('is refused in words, or gives a rule whose spelling is stable and which covers its sample', () => {
    fc.assert(
      fc.property(action, (text) => {
        const rule = unlessRefused(() => parseRule({ text, mode: 'ask' }, catalog));
        if (!rule) return;
        assert.deepEqual(parseRule(rule, catalog), rule);
        assert.ok(describeRule(rule, catalog).words);
        const sample = sampleCall(rule, catalog);
        if (sample)
          assert.equal(decide([rule], parseCall(sample, catalog.targets()), catalog).verdict, 'ask');
      }),
      runs(4000),
    );
  });

  it('is refused in words, or gives a call that the offered rules cover, also as it is logged', () => {
    fc.assert(
      fc.property(action, (text) => {
        const call = unlessRefused(() => parseCall(text, catalog.targets()));
        const rules = (call && judge([], call).missing)?.map((rule) => parseRule(rule, catalog));
        if (!call || !rules) return;
        const { verdict, facts } = decide(rules, call, catalog);
        assert.notEqual(verdict, 'refuse');
        assert.equal(
          decide(rules, parseCall(`${call.target} ${facts.submitted}`, catalog.targets()), catalog).verdict,
          verdict,
        );
      }),
      runs(4000),
    );
  });

  it('gives a grant file problems that lie within its text, and never throws', () => {
    const keys = [
      'allow',
      'ask',
      'targets',
      'allowed_actions',
      'verification_action',
      'ends_at',
      'created_at',
      'rate',
    ];
    const pieces = [
      ...keys.map((key) => `\n${key}: `),
      ...'[]{},"\'#:?|>\n\t'.split(''),
      '\n- ',
      '&a ',
      '*a',
      '!!x ',
      'ops',
      'worker ',
      'GET /a',
      'ssh://',
      'https://',
      '2031-02-30T25:00Z',
    ];
    fc.assert(
      fc.property(textOf(pieces, 12), (text) => {
        for (const { span } of inspectGrantFile(text, catalog, 0).problems) {
          assert.ok(span[0] >= 0 && span[0] <= span[1] && span[0] <= text.length);
        }
      }),
      runs(2000),
    );
  });

  it('survives the deepest nesting that fits a command', () => {
    for (const piece of ['(', '$(', '{ ', '"$(', '${a:-', '$((', 'if ', 'a|', '[[ ( ', '`', '<(', '! ']) {
      const command = piece.repeat(60_000 / piece.length);
      assert.notEqual(
        unlessRefused(() => judge(['worker a'], `worker ${command}a`).verdict),
        'allow',
      );
    }
    assert.equal(inspectGrantFile(`allow: ${'['.repeat(20_000)}`, catalog, 0).problems[0].severity, 'error');
  });
});
