import assert from 'node:assert/strict';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { instructions } from '../../server/src/fronts/mcp/instructions';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { readReply } from '../support/mcp-client';
import { scratch } from '../support/scratch';
import { stopAfterSuite } from '../support/stop-after-suite';
import { startStore, type Store } from '../support/store';
import {
  claude,
  codex,
  codexConfig,
  evaluate,
  gemini,
  geminiSettings,
  madeUpKey,
  needsAgent,
} from './support/agents';
import { type Conversation, workstation } from './support/workstation';

const terms = { task: 'INC-482', purpose: 'Find why checkout fails', duration: '30m', no_wait: true };

/** How each agent turns a call down, and a person's own entry that has it ask before `http`. */
const cases = [
  {
    agent: claude,
    refusesTool: /you haven't granted it yet/,
    refusesShell: /requires approval/,
    asksForHttp: () => ({ '.claude/settings.json': '{"permissions": {"ask": ["mcp__curfew__http"]}}' }),
    /** Its variable for another place, and what has to move there. */
    elsewhere: {
      variable: 'CLAUDE_CONFIG_DIR',
      moves: { '.claude.json': '.claude.json', '.claude/settings.json': 'settings.json' },
    },
  },
  {
    agent: codex,
    refusesTool: /approval|rejected|cancelled/i,
    refusesShell: /approval request failed/,
    asksForHttp: (project: string) => ({
      '.codex/config.toml': `${codexConfig(project)}
[mcp_servers.curfew]
command = "/an/earlier/place"
tools.http.approval_mode = "prompt"
`,
    }),
    elsewhere: { variable: 'CODEX_HOME', moves: { '.codex/config.toml': 'config.toml' } },
  },
  {
    agent: gemini,
    refusesTool: /not found|denied by policy/,
    refusesShell: /run_shell_command.* not found/,
    asksForHttp: () => ({
      '.gemini/policies/mine.toml':
        '[[rule]]\nmcpName = "curfew"\ntoolName = "http"\ndecision = "ask_user"\npriority = 0\n',
    }),
    elsewhere: { variable: 'GEMINI_CLI_HOME', moves: { '.gemini': '.gemini' } },
  },
];

for (const { agent, refusesTool, refusesShell, asksForHttp, elsewhere } of cases) {
  describe(`${agent.name}, with no terminal`, function () {
    needsAgent(agent);
    this.timeout(300_000);
    const stopLater = stopAfterSuite();
    let store: Store;
    let ops: HttpsServer;

    before(async () => {
      [store, ops] = await Promise.all([
        startStore(),
        startHttpsServer((_, response) => response.end('failing')),
      ]);
      stopLater(store, ops);
      await store.addHttpTarget('ops', ops);
    });

    function newWorkstation() {
      const made = workstation(agent, store);
      stopLater(made);
      return made;
    }
    const get = (model: Conversation, path: string) =>
      model.call('http', { method: 'GET', url: ops.url + path });
    const reached = (path: string) => ops.requests.filter((request) => request.path === path);

    async function borrowAccess(model: Conversation) {
      await model.loadTools();
      const reply = await model.call('request_access', { ...terms, allow: ['ops GET /checkout/**'] });
      assert.match(reply, /^state=pending$/m);
      const { grant } = readReply(reply).fields;
      await store.approve(grant);
      return grant;
    }

    describe('after `curfew connect` alone', () => {
      let model: Conversation;
      let grant: string;
      before(async () => {
        const machine = newWorkstation();
        await machine.connect();
        model = await machine.converse();
      });

      it('shows its model how to ask, before any search for the tools', async () => {
        const shown = agent === codex ? instructions.split('\n\n')[0] : instructions;
        assert.match(shown, /@triage folder=.*@kubernetes-read.* in ask.*ask_once: true/);
        // It may ask its model before the server has started. A call that does nothing brings the next turn.
        await eventually(async () => {
          if (!model.seen().includes(shown))
            await model.use(agent === codex ? evaluate('0') : agent.shellCall('true'));
          assert.ok(model.seen().includes(shown));
        }, 90_000);
      });

      it('makes a call that reaches the target with the credential, which its model never sees', async () => {
        grant = await borrowAccess(model);
        assert.equal(readReply(await get(model, '/checkout/status')).data.body, 'failing');
        assert.deepEqual(
          reached('/checkout/status').map(({ headers }) => headers.authorization),
          ['Bearer planted-bearer-token'],
        );
        assert.ok(!model.seen().includes('planted-bearer-token'));
      });

      it('gives its model a refusal as plain lines, with a request that it can pass on', async () => {
        const { fields } = readReply(await get(model, '/orders'));
        assert.deepEqual([fields.outcome, fields.reason], ['denied', 'out_of_scope']);
        assert.ok(JSON.parse(fields.request_access).allow.includes('ops GET /orders'));
      });

      it('makes that one call once it has asked as it was told, and a person has approved', async () => {
        const call = { method: 'GET', url: `${ops.url}/orders`, ask_once: true, no_wait: true };
        const { outcome, call: id } = readReply(await model.call('http', call)).fields;
        assert.deepEqual([outcome, reached('/orders')], ['pending', []]);
        await store.approve(id);
        assert.equal(readReply(await model.call('wait', { id })).fields.outcome, 'ok');
        assert.equal(reached('/orders').length, 1);
      });

      it('may not run `curfew` in its shell, though the grant covers the call', async () => {
        assert.match(
          await model.use(agent.shellCall(`curfew http GET ${ops.url}/checkout/by-shell`)),
          refusesShell,
        );
        assert.deepEqual(reached('/checkout/by-shell'), []);
      });

      it('loses the grant when it exits', async () => {
        const state = async () => (await store.admin.request('grant/show', { grant })).state;
        assert.equal(await state(), 'active');
        assert.equal((await model.end()).code, 0);
        await eventually(async () => assert.equal(await state(), 'ended'));
      });
    });

    it('turns down its model’s calls after `curfew connect --leave-permissions`', async () => {
      const machine = newWorkstation();
      await machine.connect('--leave-permissions');
      assert.match((await machine.run(agent.program, 'mcp', 'list')).output, /\bcurfew\b.*bin\/curfew +mcp/);
      const model = await machine.converse();
      await model.loadTools();
      const reply = await get(model, '/checkout/unallowed');
      assert.match(reply, refusesTool);
      assert.doesNotMatch(reply, /outcome=/);
      assert.deepEqual(reached('/checkout/unallowed'), []);
      await model.end();
    });

    it(`keeps to the person’s own entry for one tool, with its settings in ${elsewhere.variable}`, async () => {
      const machine = newWorkstation();
      machine.write(asksForHttp(machine.project));
      const folder = (machine.env[elsewhere.variable] = scratch());
      for (const [from, to] of Object.entries(elsewhere.moves))
        renameSync(join(machine.home, from), join(folder, to));

      assert.match(await machine.connect(), /your own settings deny them or ask: http\./);
      const model = await machine.converse();
      await borrowAccess(model);
      assert.match(await get(model, '/checkout/asked'), refusesTool);
      assert.deepEqual(reached('/checkout/asked'), []);
      await model.end();
    });

    if (agent === claude) {
      it('has one entry, at the present place, however often it is connected', async () => {
        const machine = newWorkstation();
        const state = () => readFileSync(join(machine.home, '.claude.json'), 'utf8');
        await machine.run('claude', 'mcp', 'add', '--scope', 'user', 'curfew', '/an/earlier/place');
        await machine.connect();
        const saved = state();
        assert.equal(JSON.parse(saved).mcpServers.curfew.command, join(store.home, 'bin', 'curfew'));
        await machine.connect();
        assert.equal(state(), saved);
      });
    }

    if (agent === gemini) {
      it('reads Curfew’s policy also when the person lists policy files of their own', async () => {
        const machine = newWorkstation();
        machine.write({
          '.gemini/settings.json': JSON.stringify({ ...geminiSettings, policyPaths: [scratch()] }),
        });
        await machine.connect();
        const model = await machine.converse();
        await borrowAccess(model);
        await model.end();
      });
    }

    if (agent === codex) {
      it('is told by `curfew run` how to keep its provider’s key, and then works', async () => {
        const machine = newWorkstation();
        machine.write({ '.codex/config.toml': codexConfig(machine.project, 'GATEWAY_API_KEY') });
        Object.assign(machine.env, { GATEWAY_API_KEY: `${madeUpKey}-2`, DEPLOY_TOKEN: 'planted' });
        await machine.connect();
        const { code, output } = await machine.run(
          'curfew',
          'run',
          '--',
          'codex',
          ...agent.headless('Hello.'),
        );
        assert.equal(code, 1, output);
        const advice = /Start it with: (.*) …/.exec(output)![1];
        assert.equal(advice, 'curfew run --keep GATEWAY_API_KEY --');

        const model = await machine.converse(advice.split(' '));
        assert.equal(model.headers[0].authorization, `Bearer ${madeUpKey}-2`);
        await borrowAccess(model);
        assert.match(await get(model, '/checkout/under-run'), /^outcome=ok$/m);
        await model.end();
      });
    }
  });
}
