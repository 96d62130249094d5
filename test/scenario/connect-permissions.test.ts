import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { tools } from '../../server/src/fronts/mcp/tools';
import { launcherPath } from '../../server/src/sdk/launcher';
import { scratch } from '../support/scratch';
import { standInPrograms } from '../support/stand-in-programs';
import { emptyStore } from '../support/store';

const toolNames = Object.keys(tools);
const without = (...left: string[]) => toolNames.filter((tool) => !left.includes(tool));
const [claudeFile, codexFile] = ['.claude/settings.json', '.codex/config.toml'];
const [geminiFile, policyFile] = ['.gemini/settings.json', '.gemini/policies/curfew.toml'];

/** A home that has `files`, and stand-ins for the agents. test/agents runs the real ones. */
function homeWith(files: Record<string, string | Buffer> = {}) {
  const store = emptyStore();
  const programs = standInPrograms({ claude: '', codex: '', gemini: '' });
  const path = (file: string) => join(store.folder, file);
  for (const [file, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(path(file)), { recursive: true });
    fs.writeFileSync(path(file), text);
  }
  const env = { PATH: programs.folder };
  const read = (file: string) => fs.readFileSync(path(file), 'utf8');
  return {
    path,
    read,
    toml: (file: string) => JSON.parse(JSON.stringify(parse(read(file)))),
    launcher: launcherPath(store.home),
    runs: programs.runs,
    connect: (words: string[], code = 0) => store.json(['connect', ...words], { code, env }),
    said: async (...words: string[]) => (await store.cli(['connect', ...words], { env })).stderr,
  };
}

describe('curfew connect, in an agent’s settings', () => {
  it('allows each MCP tool by name and nothing else, and says so', async () => {
    const home = homeWith();
    const said = await home.said('claude', 'codex', 'gemini');
    for (const file of [claudeFile, codexFile, policyFile])
      assert.ok(
        said.includes(
          `\nAllowed in ${home.path(file)}, so that only Curfew asks you: ${toolNames.join(', ')}.\n`,
        ),
        said,
      );

    const server = { command: home.launcher, args: ['mcp'] };
    assert.deepEqual(JSON.parse(home.read(claudeFile)), {
      permissions: { allow: toolNames.map((tool) => `mcp__curfew__${tool}`) },
    });
    const modes = Object.fromEntries(toolNames.map((tool) => [tool, { approval_mode: 'approve' }]));
    assert.deepEqual(home.toml(codexFile), { mcp_servers: { curfew: { ...server, tools: modes } } });
    assert.deepEqual(JSON.parse(home.read(geminiFile)), { mcpServers: { curfew: server } });
    assert.deepEqual(home.toml(policyFile).rule, [
      {
        mcpName: 'curfew',
        toolName: toolNames,
        decision: 'allow',
        priority: 0,
        modes: ['default', 'autoEdit'],
      },
    ]);
  });

  it('with --leave-permissions, only adds the server', async () => {
    const home = homeWith({ [claudeFile]: 'not even JSON' });
    assert.match(
      await home.said('claude', 'codex', 'gemini', '--leave-permissions'),
      /Gemini CLI is connected.*\nIts permissions are as they were/,
    );
    assert.equal(home.read(claudeFile), 'not even JSON');
    assert.deepEqual(home.toml(codexFile).mcp_servers.curfew, { command: home.launcher, args: ['mcp'] });
    assert.ok(!fs.existsSync(home.path(policyFile)));
  });

  it('keeps what else the files hold, with their modes and links, and changes nothing the second time', async () => {
    const own = {
      [claudeFile]:
        '\ufeff{\r\n\t"permissions": {\r\n\t\t"allow": [\r\n\t\t\t"Read"\r\n\t\t]\r\n\t},\r\n\t"model": "opus"\r\n}',
      [codexFile]: '# Mine\r\nmodel = "o" # the best\r\n\r\n[mcp_servers.other]\r\ncommand = "other"\r\n',
      [geminiFile]:
        '{\n  // Mine\n  "mcpServers": {\n    "other": {\n      "command": "$HOME/other"\n    }\n  }\n}\n',
    };
    const home = homeWith(own);
    const files = Object.keys(own);
    const copies = files.map(() => join(scratch(), 'dotfile'));
    for (const [index, file] of files.entries()) {
      fs.chmodSync(home.path(file), 0o664);
      fs.renameSync(home.path(file), copies[index]);
      (file === geminiFile ? fs.linkSync : fs.symlinkSync)(copies[index], home.path(file));
    }
    await home.connect(['claude', 'codex', 'gemini']);

    for (const [index, [file, before]] of Object.entries(own).entries()) {
      const after = fs.readFileSync(copies[index], 'utf8');
      assert.match(after, /curfew/);
      assert.equal(home.read(file), after);
      assert.equal(fs.statSync(copies[index]).mode & 0o777, 0o664);
      const shared = Array.from(before).findIndex((character, at) => after[at] !== character);
      assert.ok(shared < 0 || after.endsWith(before.slice(shared)), `More than one insertion:\n${after}`);
      if (before.includes('\r')) assert.doesNotMatch(after, /[^\r]\n/);
    }
    const stamps = () =>
      [...files, policyFile].map((file) => [home.read(file), fs.statSync(home.path(file)).mtimeMs]);
    const first = stamps();
    await home.connect(['claude', 'codex', 'gemini']);
    assert.deepEqual(stamps(), first);
  });

  it('keeps what else Claude Code has in an earlier entry', async () => {
    const saved = { type: 'stdio', command: 'earlier', args: [], env: { LANG: 'C' } };
    const home = homeWith({ '.claude.json': JSON.stringify({ mcpServers: { curfew: saved } }) });
    await home.connect(['claude']);
    const entry = JSON.stringify({ ...saved, command: home.launcher, args: ['mcp'] });
    assert.ok(JSON.stringify(home.runs()).includes(JSON.stringify(entry)));
  });

  it('changes nothing for any agent if one file cannot be written', async () => {
    // Unlike a read-only mode, a file in the place of its folder stops root too.
    const home = homeWith({ '.codex': '' });
    const { error } = await home.connect(['cursor', 'claude', 'codex'], 2);
    assert.match(error, /^Cannot write .*config\.toml/);
    assert.deepEqual([home.runs(), fs.existsSync(home.path('.cursor'))], [[], false]);
  });

  it('writes through a link whose file is not there yet', async () => {
    const [home, real] = [homeWith({ '.codex/other': '' }), join(scratch(), 'config.toml')];
    fs.symlinkSync(real, home.path(codexFile));
    await home.connect(['codex']);
    assert.match(fs.readFileSync(real, 'utf8'), /^\[mcp_servers\.curfew]\n/);
  });

  const entry = '[mcp_servers.curfew]\ncommand = "earlier"\n';
  const rule = (lines: string) => `[[rule]]\n${lines}\n`;
  const mine = '.gemini/policies/mine.toml';
  const limits: [file: string, text: string, left: string[]][] = [
    [
      claudeFile,
      '{"permissions": {"deny": ["mcp__curfew__ssh", "Bash"], "ask": ["mcp__curfew__h*"]}}',
      ['http', 'ssh'],
    ],
    [claudeFile, '{"permissions": {"ask": ["mcp__curfew"]}}', toolNames],
    [claudeFile, '{"permissions": {"deny": ["mcp__curfew2", "mcp__other__*"]}}', []],
    [
      codexFile,
      `${entry}disabled_tools = ["ssh"]\n[mcp_servers.curfew.tools.http]\napproval_mode = "prompt"\n`,
      ['http', 'ssh'],
    ],
    [
      codexFile,
      `${entry}default_tools_approval_mode = "prompt"\ntools.wait.approval_mode = "approve"\n`,
      without('wait'),
    ],
    [codexFile, `${entry}enabled_tools = ["status"]\n`, without('status')],
    [
      geminiFile,
      '{"mcpServers": {"curfew": {"excludeTools": ["ssh"]}}, "tools": {"exclude": ["mcp_curfew_http"]}}',
      ['http', 'ssh'],
    ],
    [geminiFile, '{"mcp": {"allowed": ["other"]}}', toolNames],
    [geminiFile, '{"mcp": {"allowed": []}}', []],
    [mine, rule('toolName = "mcp_curfew_*"\ndecision = "ask_user"\npriority = 5'), toolNames],
    [
      mine,
      rule('mcpName = "curfew"\ntoolName = "ssh"\nargsPattern = "prod"\ndecision = "deny"\npriority = 5'),
      [],
    ],
    [mine, rule('mcpName = "other"\ntoolName = "*"\ndecision = "deny"\npriority = 5'), []],
    [
      policyFile,
      rule('mcpName = "curfew"\ntoolName = ["ssh"]\ndecision = "ask_user"\npriority = 0'),
      ['ssh'],
    ],
  ];
  for (const [file, text, left] of limits) {
    it(`respects the person’s own entry: ${text.replace(entry, '').replaceAll('\n', ' ')}`, async () => {
      const home = homeWith({ [file]: text });
      const agent = /\w+/.exec(file)![0];
      const { permissions } = (await home.connect([agent])).connected[0];
      assert.deepEqual([permissions.left, permissions.allowed], [left, without(...left)]);
      const allowedIn = {
        claude: () =>
          (JSON.parse(home.read(claudeFile)).permissions.allow ?? []).map(
            (name: string) => name.split('__')[2],
          ),
        codex: () =>
          toolNames.filter(
            (tool) => home.toml(codexFile).mcp_servers.curfew.tools[tool]?.approval_mode === 'approve',
          ),
        gemini: () =>
          fs.existsSync(home.path(policyFile)) ? home.toml(policyFile).rule.at(-1).toolName : [],
      };
      assert.deepEqual(allowedIn[agent as keyof typeof allowedIn](), without(...left));
      if (agent === 'codex') assert.ok(home.read(file).includes(text.replace(entry, '').split('\n')[0]));
    });
  }

  const faults: [file: string, text: string | Buffer, cause: RegExp][] = [
    [claudeFile, '{\n"model": "opus"\n"theme": 1}', /is not JSON: see line 3/],
    [claudeFile, '{\n// Mine\n}', /comment or a trailing comma at line 2, so Claude Code ignores it/],
    [claudeFile, '{"permissions": {"allow": "Read"}}', /permissions\.allow should hold a list/],
    [claudeFile, '{"permissions": {}, "permissions": {}}', /may be there twice/],
    ['.claude.json', '{"mcpServers":', /is not JSON/],
    ['.claude.json', '{"mcpServers": {"curfew": {"url": "https://other.example"}}}', /already has a server/],
    [codexFile, 'model = "o"\nkey = planted-key\n', /is not TOML: see line 2\.$/],
    [codexFile, Buffer.from('# Zoë\n', 'latin1'), /is not UTF-8/],
    [codexFile, '[mcp_servers.curfew]\nurl = "https://other.example"\n', /already has a server named curfew/],
    [mine, '[[rule]\n', /is not TOML: see line 1/],
  ];
  for (const [file, text, cause] of faults) {
    it(`changes nothing for any agent, and names the cause: ${file} ${cause.source}`, async () => {
      const home = homeWith({ [file]: text });
      const { error } = await home.connect(['cursor', 'claude', 'codex', 'gemini'], 2);
      assert.match(error, cause);
      assert.ok(error.includes(home.path(file)), error);
      assert.deepEqual(fs.readFileSync(home.path(file)), Buffer.from(text));
      assert.deepEqual([home.runs(), fs.existsSync(home.path('.cursor'))], [[], false]);
    });
  }
});
