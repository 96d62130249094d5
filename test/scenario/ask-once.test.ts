import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startMcp } from '../support/mcp-client';
import { startNamedAgent } from '../support/named-agent';
import { needsSshd, type Sshd, startSshd } from '../support/sshd';
import { startStore, type Store } from '../support/store';
import { inTerminal, needsTerminal } from '../support/terminal';

describe('an agent that needs a call outside its grant', function () {
  this.timeout(120_000);
  needsSshd();
  needsTerminal();
  let store: Store, ops: HttpsServer, worker: Sshd;

  beforeEach(async () => {
    [store, ops, worker] = await Promise.all([startStore(), startHttpsServer(), startSshd()]);
    await store.addHttpTarget('ops', ops);
    await store.addSshTarget('worker', worker);
    ops.respond = (_, response) => response.end('drained');
  });
  afterEach(() => Promise.all([store.stop(), ops.stop(), worker.stop()]));

  it('costs one decision on the command line, and the evidence says so', async () => {
    await store.grant({ allow: ['worker uptime'] });
    const refused = await store.cli(['ssh', 'worker', 'echo one']);
    assert.deepEqual([refused.code, refused.stderr.includes('--ask-once')], [77, true]);
    const ask = async (...words) =>
      (await store.json([...words, '--ask-once', '--no-wait'], { code: 75 })).call;

    const once = await ask('ssh', 'worker', 'echo $((1 + 1))');
    assert.match(
      (await store.cli(['approve', once, '--yes'])).stderr,
      /OUTSIDE THE GRANT[^]*echo \$\(\(1 \+ 1\)\)/,
    );
    assert.equal((await store.cli(['wait', once])).stdout, '2\n');

    const added = await ask('http', 'GET', `${ops.url}/queue`);
    const approved = await store.cli(['approve', added, '--add-rules', '--yes']);
    assert.match(approved.stderr, /\+ allow +ops GET \/queue[^]*Keeps +allow worker uptime[^]*same end/);
    assert.equal((await store.cli(['wait', added])).stdout, 'drained');
    assert.equal((await store.cli(['http', 'GET', `${ops.url}/queue`])).stdout, 'drained');

    await store.cli(['task', 'close', 'INC-482']);
    const { stdout: report } = await store.cli(['report', 'INC-482']);
    assert.match(
      report,
      /By `?dana`?, once, outside the rules[^]*By `?dana`?, outside the rules, adding to them/,
    );
    assert.match(
      (await store.cli(['log', '--call', once])).stdout,
      /"call_intent".*"approver":"dana".*"outside_rules":true/,
    );
    await store.json(['audit', 'export', '--task', 'INC-482', '--format', 'bundle', '-o', 'bundle.html']);
    assert.match(readFileSync(join(store.folder, 'bundle.html'), 'utf8'), /outside.{0,60}the rules/);
    const { code, stdout } = await store.cli(['audit', 'verify', 'bundle.html']);
    assert.equal(code, 0, stdout);
    assert.match(stdout, new RegExp(`${once} approved by dana.*outside its grant’s rules`));
    assert.match(stdout, new RegExp(`approved by dana.*added rules for the call ${added}`));
    // The call's records are under two grants, and each must be whole without the other.
    for (const { grant } of (await store.admin.request('grant/list', {})).grants) {
      await store.json(['audit', 'export', '--grant', grant, '--format', 'bundle', '-o', `${grant}.html`]);
      assert.match((await store.cli(['audit', 'verify', `${grant}.html`])).stdout, /records, complete/);
    }
  });

  it('costs one decision over MCP, made in curfew watch', async () => {
    await store.grant({ allow: ['worker uptime'] });
    const [agent, terminal] = [await startMcp(store.env), inTerminal(['watch'], store.env)];
    try {
      const call = { target: 'worker', command: 'echo hi' };
      assert.match((await agent.call('ssh', call)).text, /ask_once: true/);
      const { call: id } = (await agent.call('ssh', { ...call, ask_once: true, no_wait: true })).fields;
      await terminal.answer(/a approve and add to the grant.*]$/, 'a');
      const { fields, data } = await agent.call('wait', { id });
      assert.equal(data.stdout.trim(), 'hi');
      await terminal.shows(new RegExp(`runs under ${fields.grant}`));
    } finally {
      terminal.close();
      await agent.close();
    }
  });

  it('may have an upload, which is still there once the rules are added', async () => {
    await store.grant({ allow: ['worker uptime'] });
    const input = Buffer.alloc(9 * 2 ** 20, 'a');
    const words = ['ssh', 'worker', 'wc -c', '--stdin', '--ask-once', '--no-wait'];
    const { call } = await store.json(words, { code: 75, input });
    assert.match(
      (await store.cli(['approve', call, '--add-rules', '--yes'])).stderr,
      /worker \[stdin] wc -c/,
    );
    assert.equal((await store.cli(['wait', call])).stdout, `${input.length}\n`);
  });

  it('waits as long as an approver has set', async () => {
    assert.equal((await store.cli(['settings', '--lapse', '1h'])).stdout, 'max_grant: 8h\nlapse: 1h\n');
    assert.match((await store.json(['settings', '--lapse', '9h'], { code: 2 })).hint, /1m to 8h/);
  });

  it('is led back to its scope after a restart, and another agent is not', async () => {
    const status = { method: 'GET', url: `${ops.url}/status` };
    const first = await startNamedAgent(store.home, 'agent.js');
    const terms = {
      task: 'INC-482',
      purpose: 'Look',
      duration: '30m',
      allow: ['ops GET /**'],
      no_wait: true,
    };
    const { grant } = (await first.call('request_access', terms)).fields;
    await store.approve(grant);
    await first.close();

    const [again, other] = [await first.restart(), await startNamedAgent(store.home, 'other.js')];
    try {
      assert.doesNotMatch((await other.call('http', status)).text, /INC-482/);
      const ready = JSON.parse((await again.call('http', status)).fields.request_access);
      assert.deepEqual([ready.task, ready.allow, ready.supersedes], ['INC-482', terms.allow, grant]);
      await store.approve((await again.call('request_access', { ...ready, no_wait: true })).fields.grant);
      assert.equal((await again.call('http', status)).fields.outcome, 'ok');
    } finally {
      await Promise.all([again.close(), other.close()]);
    }
  });
});
