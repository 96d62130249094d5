import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { publicKeyOf } from '../../server/src/protocol/signing';
import { generateKey, logIn } from '../../server/src/sdk/approver';
import { connect } from '../../server/src/sdk/connect';
import { unlockKey } from '../../server/src/sdk/key-file';
import { eventually } from '../support/eventually';
import { findProgram, needsProgram, repo } from '../support/programs';
import { scratch } from '../support/scratch';
import { cliScript, emptyStore } from '../support/store';

/** The demo on a real terminal. Its PATH has only `code`, if that is given as a script. */
function onTerminal({ flags = '', code = '' } = {}) {
  const [bin, temporary] = [scratch(), scratch()];
  if (code) writeFileSync(join(bin, 'code'), `#!/bin/sh\n${code}\n`, { mode: 0o755 });
  const line = `exec '${process.execPath}' '${cliScript}' demo ${flags}`;
  const env = { PATH: bin, HOME: scratch(), TMPDIR: temporary, SHELL: '/bin/sh', TERM: 'xterm' };
  const child = spawn(findProgram('script')!, ['-qec', line, '/dev/null'], { env });
  process.once('exit', () => child.kill());
  let raw = '';
  let read = 0;
  child.stdout.setEncoding('utf8').on('data', (text: string) => (raw += text));
  const exited = once(child, 'close');
  const screen = () => stripVTControlCharacters(raw);
  /** Waits for text after whatever was last waited for. */
  const see = (pattern: RegExp) =>
    eventually(() => {
      const match = pattern.exec(screen().slice(read));
      assert.ok(match, `${pattern} is not in:\n${screen()}`);
      read += match.index + match[0].length;
      return match;
    });
  return {
    temporary,
    see,
    async answer(question: RegExp, keys: string) {
      await see(question);
      child.stdin.write(keys);
    },
    async ends(status: number) {
      assert.equal((await exited)[0], status, screen());
      assert.deepEqual(readdirSync(temporary), []);
    },
  };
}

describe('curfew demo', () => {
  it("with no terminal, plays the whole story, and leaves the person's store and no file behind", async () => {
    const [store, TMPDIR] = [emptyStore(), scratch()];
    const env = { TMPDIR, CURFEW_URL: 'ws://127.0.0.1:1', CURFEW_TOKEN_FILE: join(TMPDIR, 'none') };
    const { code, stdout, stderr } = await store.cli(['demo', '--json'], { env });
    assert.equal(code, 0, stdout + stderr);
    const story =
      /INC-482[^]*HTTP 200[^]*out of memory[^]*out_of_scope[^]*active \(running\)[^]*grant_ended[^]*valid[^]*broken at/;
    assert.match(stderr, story);
    const { closure, restarts, first_bad_seq } = JSON.parse(stdout);
    assert.deepEqual(
      [closure.source, closure.verified, closure.calls_succeeded > 0],
      ['revoked', true, true],
    );
    assert.deepEqual(closure.proofs.map(({ channel }) => channel).sort(), ['http', 'ssh']);
    assert.deepEqual([restarts, first_bad_seq > 0], [1, true]);
    assert.deepEqual([readdirSync(TMPDIR), existsSync(store.home)], [[], false]);
  });

  describe('on a terminal', () => {
    needsProgram('script', 'apt-get install bsdutils');

    it('asks there if `code` is missing, and a restart that is denied does not run', async () => {
      const demo = onTerminal();
      await demo.answer(/Approve\? \[Y\/n\]/, '\r');
      await demo.answer(/restart checkout-worker[^]*Approve\? \[Y\/n\]/, 'n\r');
      await demo.answer(/approval_denied[^]*Active: failed[^]*Enter to revoke the grant/, '\r');
      await demo.see(/grant_ended[^]*broken at/);
      await demo.ends(0);
    });

    it('makes no call if the request is denied, and still verifies the record', async () => {
      const demo = onTerminal();
      await demo.answer(/Approve\? \[Y\/n\]/, 'No\r');
      await demo.see(/no access: approval_denied[^]*3\. Anyone can check[^]*broken at/);
      await demo.ends(0);
    });

    it('stays out of the editor with --terminal, and leaves no broker or file after Ctrl-C', async () => {
      const opened = join(scratch(), 'opened');
      const demo = onTerminal({ flags: '--terminal', code: `: > '${opened}'` });
      await demo.see(/INC-482/);
      const [folder] = readdirSync(demo.temporary);
      const pid = parseInt(readFileSync(join(demo.temporary, folder, 'store', 'broker.lock'), 'utf8'));
      assert.ok(process.kill(pid, 0));
      await demo.answer(/Approve\? \[Y\/n\]/, '\u0003');
      await demo.ends(130);
      await eventually(() => assert.throws(() => process.kill(pid, 0)));
      assert.ok(!existsSync(opened));
    });

    it('opens `code` on its own store, and follows what is decided there', async () => {
      const log = join(scratch(), 'arguments');
      const demo = onTerminal({ code: `printf '%s\\n' "$@" > '${log}'` });
      const [, passphrase] = await demo.see(/The passphrase is (\S+)\s/);
      const flags = readFileSync(log, 'utf8').split('\n');
      assert.ok(flags.includes(`--extensionDevelopmentPath=${repo}`));
      const settings = join(flags[flags.indexOf('--user-data-dir') + 1], 'User', 'settings.json');
      const home = JSON.parse(readFileSync(settings, 'utf8'))['curfew.home'];

      const client = await connect({ home, start: false });
      const editor = await logIn(client, await unlockKey(home, { passphrase }));
      await editor.enrol({ ...editor.view, public_key: publicKeyOf(generateKey()), label: 'editor' });
      const approve = async () => {
        await demo.see(/Click in VS Code/);
        return (await editor.approve((await client.request('request/list', {})).requests[0])).grant;
      };
      await approve();
      const { grant } = await approve();
      await demo.see(/active \(running\)[^]*Curfew: Revoke Grant/);
      await client.request('grant/revoke', { grant });
      await demo.answer(/grant_ended[^]*Open Timeline[^]*press Enter/, '\r');
      await demo.ends(0);
    });
  });
});
