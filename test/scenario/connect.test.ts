import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { launcherPath, readLauncher, refreshLauncher, writeLauncher } from '../../server/src/sdk/launcher';
import { startMcp } from '../support/mcp-client';
import { dist } from '../support/programs';
import { scratch } from '../support/scratch';
import { emptyStore, startStore } from '../support/store';

/** A home whose PATH holds only stand-ins, which log their arguments. test/agents runs the real ones. */
function homeWith(programs: Record<string, string> = {}) {
  const store = emptyStore();
  const [bin, log] = [scratch(), join(store.folder, 'log')];
  for (const [name, script] of Object.entries(programs)) {
    fs.writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >> '${log}'\n${script}\n`, {
      mode: 0o755,
    });
  }
  return {
    ...store,
    launcher: launcherPath(store.home),
    cursorFile: join(store.folder, '.cursor', 'mcp.json'),
    connect: (words: string[], code = 0) => store.json(['connect', ...words], { code, env: { PATH: bin } }),
    commands: () => (fs.existsSync(log) ? fs.readFileSync(log, 'utf8').trim().split('\n') : []),
  };
}

describe('curfew connect', () => {
  it('with no name, says which agents are installed and changes nothing', async () => {
    const home = homeWith({ codex: '' });
    const { agents } = await home.connect([]);
    assert.deepEqual(agents[1], { agent: 'codex', name: 'Codex', installed: true, allows_tools: true });
    assert.deepEqual(
      agents.map(({ installed }) => installed),
      [false, true, false, false],
    );
    assert.deepEqual([home.commands(), fs.existsSync(home.home)], [[], false]);
  });

  it("goes through Claude Code's own command, for this user, and runs no other", async () => {
    const home = homeWith({ claude: '', codex: '', gemini: '' });
    assert.equal((await home.connect(['claude', 'codex', 'gemini'])).connected.length, 3);
    assert.deepEqual(home.commands(), [`claude mcp add --scope user curfew -- ${home.launcher} mcp`]);
    await home.json(['init', '--key-file', home.keyFile]);
  });

  it('changes nothing if one name is unknown or not installed', async () => {
    const home = homeWith({ codex: '' });
    assert.match((await home.connect(['codex', 'emacs'], 2)).hint, /claude, codex, gemini, cursor/);
    assert.equal((await home.connect(['codex', 'gemini'], 1)).error, 'gemini is not on PATH.');
    assert.deepEqual(home.commands(), []);
  });

  it("passes on an agent's own complaint, and removes nothing because of it", async () => {
    const home = homeWith({ claude: 'printf "\\033[31mSettings are damaged" >&2; exit 1' });
    assert.match((await home.connect(['claude'], 1)).error, /: Settings are damaged$/);
    assert.equal(home.commands().length, 1);
  });

  describe('for Cursor', () => {
    it('makes the file if there is none', async () => {
      const home = homeWith();
      await home.connect(['cursor']);
      const saved = JSON.parse(fs.readFileSync(home.cursorFile, 'utf8'));
      assert.deepEqual(saved, { mcpServers: { curfew: { command: home.launcher, args: ['mcp'] } } });
    });

    it('keeps other servers, comments, line ends, the mode and a link, however often it runs', async () => {
      const home = homeWith();
      const head = '\ufeff{\r\n\t// Mine\r\n\t"id": 1234567890123456789,\r\n\t"mcpServers": {\r\n';
      const start = `${head}\t\t"other": {\r\n\t\t\t"command": "other"\r\n\t\t}`;
      const real = join(scratch(), 'mcp.json');
      fs.writeFileSync(real, `${start}\r\n\t}\r\n}\r\n`, { mode: 0o640 });
      fs.mkdirSync(join(home.folder, '.cursor'));
      fs.symlinkSync(real, home.cursorFile);
      await home.connect(['cursor']);
      const saved = fs.readFileSync(real, 'utf8');
      assert.ok(
        saved.startsWith(`${start},\r\n\t\t"curfew": {\r\n\t\t\t"command": "${home.launcher}"`),
        saved,
      );
      assert.equal(fs.statSync(real).mode & 0o777, 0o640);
      await home.connect(['cursor']);
      assert.equal(fs.readFileSync(real, 'utf8'), saved);
    });

    it('leaves alone a file that it cannot read, and says why', async () => {
      const home = homeWith();
      fs.mkdirSync(join(home.folder, '.cursor'));
      const faults = { '{\n"mcpServers": {': /line 2/, '[]': /shape/, '{"mcpServers": []}': /shape/ };
      for (const [text, fault] of Object.entries(faults)) {
        fs.writeFileSync(home.cursorFile, text);
        assert.match((await home.connect(['cursor'], 2)).error, fault);
        assert.equal(fs.readFileSync(home.cursorFile, 'utf8'), text);
      }
    });
  });

  describe('its launcher', () => {
    it("serves the store with no environment, as the agent's own run, whatever the path", async () => {
      const store = await startStore({ name: "dana's $tore = é" });
      const { command, args } = await store.json(['connect', '--print']);
      const agent = await startMcp({ HOME: scratch(), PATH: '/nowhere' }, { command: [command, ...args] });
      try {
        await store.addHttpTarget('ops', { url: 'https://ops.example' });
        const terms = { task: 'T', purpose: 'P', duration: '5m', allow: ['ops GET /a'], no_wait: true };
        const { grant } = (await agent.call('request_access', terms)).fields;
        assert.equal((await store.admin.request('request/show', { id: grant })).run.process.pid, process.pid);
      } finally {
        await agent.close();
        await store.stop();
      }
    });

    it('carries the way to a remote broker, which some agents would strip', async () => {
      const home = homeWith();
      await home.connect(['--print', '--url', 'ws://127.0.0.1:1', '--token-file', 'token']);
      const agent = await startMcp({ HOME: home.folder }, { command: [home.launcher, 'mcp'] });
      const { fields } = await agent.call('status').finally(agent.close);
      assert.ok(fields.error.includes(join(home.folder, 'token')), fields.error);
    });

    it('keeps that way when it is written again, until another is given or a store is set up here', async () => {
      const home = homeWith({ codex: '' });
      const wayAfter = async (...words: string[]) => {
        await home.connect(words);
        return readLauncher(home.home)?.env;
      };
      const way = await wayAfter('--print', '--url', 'ws://127.0.0.1:1', '--token-file', 'token');
      assert.deepEqual([await wayAfter('--print'), await wayAfter('codex')], [way, way]);
      assert.deepEqual(await wayAfter('--print', '--url', 'ws://127.0.0.1:2'), {
        CURFEW_URL: 'ws://127.0.0.1:2',
      });
      await home.json(['init', '--key-file', home.keyFile]);
      assert.deepEqual(await wayAfter('--print'), {});
    });

    it('follows an update, and is not taken by an install of the same or an older version', () => {
      const [home, old] = [scratch(), scratch()];
      const record = join(home, 'bin', 'launcher.json');
      const scriptAfter = (change: object) => {
        writeLauncher(home, old, { CURFEW_URL: 'ws://kept' });
        fs.writeFileSync(record, JSON.stringify({ ...readLauncher(home), ...change }));
        refreshLauncher(home, dist);
        assert.equal(readLauncher(home)?.env.CURFEW_URL, 'ws://kept');
        return execFileSync(launcherPath(home), ['--help'], { encoding: 'utf8' }).split(' ')[0];
      };
      fs.writeFileSync(join(old, 'curfew.js'), 'process.stdout.write("old")');
      assert.equal(scriptAfter({}), 'old');
      assert.equal(scriptAfter({ version: '99.0.0' }), 'old');
      assert.equal(scriptAfter({ version: '0.9.0' }), 'Usage:');
      assert.equal(scriptAfter({ node: join(old, 'gone') }), 'Usage:');
      assert.equal(scriptAfter({ script: join(dist, 'curfew.js'), node: '/bin/sh' }), 'Usage:');

      const unused = scratch();
      refreshLauncher(unused, dist);
      assert.deepEqual(fs.readdirSync(unused), []);
    });
  });
});
