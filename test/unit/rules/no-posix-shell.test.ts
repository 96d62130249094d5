import assert from 'node:assert/strict';
import { decideByPolicy, describeRule, sampleCall } from '../../../server/src/core/rules';
import { parseSshCall } from '../../../server/src/channels/ssh/rules/call';
import { catalogOf, judge, marked, parseCall, rulesOf, sshTarget } from './fixtures';

describe('rules on a target with no POSIX shell', () => {
  const win = sshTarget('win', { no_posix_shell: true });
  const catalog = catalogOf([win]);
  const log = String.raw`type C:\logs\app.log`;

  it('cover their own text, which is what is sent, shown and probed', () => {
    for (const command of [
      log,
      'dir  "C:\\Program Files\\" *.log',
      "show run | include it's (up",
      'echo %PATH% $x 2>nul',
    ]) {
      const text = `win ${command}`;
      const { verdict, action } = judge([text], text, catalog);
      assert.deepEqual([verdict, action.command, action.asWritten], ['allow', command, true]);
      const [rule] = rulesOf([text], catalog);
      const { words, asks, refused } = describeRule(rule, catalog);
      assert.deepEqual([words, asks, refused], [`Run exactly: ${command}`, false, undefined]);
      assert.equal(sampleCall(rule, catalog), text);
    }
  });

  it('cover no other spelling, and the refusal gives the rule that would', () => {
    for (const command of [
      'type C:logsapp.log',
      'type C:/logs/app.log',
      log.replace(' ', '  '),
      `${log} | head`,
      `${log} & del x`,
      `${log} 2>&1`,
      `LANG=C ${log}`,
    ]) {
      const { verdict, hint, nearest, missing } = judge([`win ${log}`], `win ${command}`, catalog);
      assert.equal(verdict, 'refuse', command);
      assert.match(hint, /win has no POSIX shell/);
      assert.equal(nearest, command.startsWith('type') ? `win ${log}` : undefined);
      assert.equal(judge([missing[0].text], `win ${command}`, catalog).verdict, 'allow');
    }
  });

  it('take no wildcard or preset', () => {
    for (const action of ['type *', 'dir **', '@journal-read unit=api'])
      assert.throws(
        () => rulesOf([`win ${action}`], catalog),
        /no POSIX shell, so its rules take no wildcard/,
      );
  });

  it('leave what no rule can name to the catch-all', () => {
    for (const command of ['dir *', '@echo off', '[math]::PI', 'dir ', 'dir\r\nver', '**']) {
      const call = parseSshCall({ target: 'win', command }, [win]);
      assert.deepEqual(judge(['win dir'], call, catalog).missing, [{ text: 'win **', mode: 'ask' }], command);
      const { verdict, action } = judge(['?win **'], call, catalog);
      assert.deepEqual([verdict, action.command], ['ask', command]);
    }
  });

  it('give input only where they say so', () => {
    const call = parseSshCall({ target: 'win', command: 'sort', stdin: Buffer.from('a') }, [win]);
    assert.match(judge(['win sort'], call, catalog).hint, /\[stdin\]/);
    assert.equal(judge(['win [stdin] sort'], call, catalog).action.stdin.toString(), 'a');
  });

  it('yield to a never mark in any spelling', () => {
    const within = marked(win, { 'shutdown **': 'never', 'type C:\\keys\\a.pem': 'never' });
    for (const command of [
      'shutdown',
      'ver&SHUTDOWN /r',
      '"C:\\Windows\\shut^down.exe" /r',
      'type C:\\keys\\a.pem',
      'type "c:/keys/a.pem"',
    ])
      assert.equal(judge([`win ${command}`], `win ${command}`, within).reason, 'not_permitted', command);
    assert.equal(judge([`win ${log}`], `win ${log}`, within).verdict, 'allow');
    assert.equal(judge(['?win **'], 'win ver', within).reason, 'not_permitted');
  });

  it('are reads only where a mark names that very text', () => {
    const within = marked(win, { [log]: 'read', 'dir **': 'read' });
    const classOf = (command: string) => judge([`win ${command}`], `win ${command}`, within).class;
    assert.deepEqual([log, 'dir x & del y', 'uptime'].map(classOf), ['read', 'unclassed', 'unclassed']);
  });

  it('exclude their command from the catch-all once dropped, and leave a longer one that was kept', () => {
    const policy = {
      catalog,
      rules: rulesOf(['win show log brief', '?win **'], catalog),
      dropped: rulesOf(['win show log'], catalog),
    };
    const verdict = (command: string) => decideByPolicy(policy, parseCall(`win ${command}`, [win])).verdict;
    assert.deepEqual(['show log', 'SHOW  log', 'show log brief', 'show clock'].map(verdict), [
      'refuse',
      'refuse',
      'allow',
      'ask',
    ]);
  });
});
