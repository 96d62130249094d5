import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stopBroker } from '../../server/src/sdk/local';
import { journalLines } from '../../server/src/verify/journal';
import { type Editor, needsEditor, startEditor } from '../support/editor/editor';
import { type Production, startProduction } from '../support/editor/production';
import { pictureFailures, type Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { type Keyring, needsKeyring, startKeyring } from '../support/keyring';
import { type McpAgent, startMcp } from '../support/mcp-client';
import { scratch } from '../support/scratch';
import { needsSshd } from '../support/sshd';
import { emptyStore } from '../support/store';

const status = 'systemctl status checkout-worker';
const restart = 'systemctl restart checkout-worker';

describe('the whole story: the installed .vsix in VS Code, OpenSSH, TLS and a keyring', function () {
  this.timeout(300_000);
  needsEditor();
  needsSshd();
  needsKeyring();
  pictureFailures(() => window);

  const store = emptyStore();
  /** All that the agent was ever told. */
  const heard: string[] = [];
  let keyring: Keyring;
  let production: Production;
  let editor: Editor;
  let window: Window;
  let agent: McpAgent;
  let grant: string;

  before(async () => {
    [keyring, production] = await Promise.all([startKeyring(), startProduction()]);
    const env = { ...keyring.env, CURFEW_HOME: store.home };
    [editor, agent] = await Promise.all([startEditor({ env }), startMcp(env)]);
    window = await editor.open();
  });

  after(async () => {
    await Promise.all([agent.close(), editor.stop()]);
    await stopBroker(store);
    await Promise.all([production.stop(), keyring.stop()]);
  });

  it('an agent borrows access, a person approves it, and the access provably ends', async () => {
    await aPersonSetsUp();
    await theAgentAsksAndThePersonApproves();
    await theAgentWorksWhileThePersonWatches();
    await revokingEndsIt();
    await soDoTheDeadlineAndClosingTheTask();
    await aCopyOfTheLedgerVerifies();
    await noCredentialGotOut();
  });

  it('afterwards, a locked keyring shows as such, and Try Again works once it is unlocked', async () => {
    await stopBroker(store);
    await keyring.lock();
    await window.sidebar.getByRole('button', { name: 'Start Broker' }).click();
    await window.status.getByText('Vault locked').waitFor();
    await keyring.unlock();
    await window.sidebar.getByRole('button', { name: 'Try Again' }).click();
    await window.row(/^ops, production/).waitFor();
  });

  async function call(tool: string, input: Record<string, unknown>) {
    const reply = await agent.call(tool, input);
    heard.push(reply.text);
    return reply;
  }
  const get = (path: string) => call('http', { grant, method: 'GET', url: production.api.url + path });
  const run = (command: string) => call('ssh', { grant, target: 'worker', command });

  async function aPersonSetsUp() {
    const { api, host, token } = production;
    await window.openSidebar();
    await window.sidebar.getByRole('button', { name: 'Set Up Curfew' }).click();
    await window.answer('Choose a passphrase', store.passphrase);
    await window.answer('again', store.passphrase);
    const setUp = await window.form('Set Up Curfew');
    await setUp.fill({ 'Your name': 'on-call' });
    await setUp.press('Set Up');

    const ops = await window.form('Add Target');
    await ops.fill({ Address: api.url, Name: 'ops' });
    await ops.secret('Token', token);
    await ops.file('CA file', api.caFile);
    await ops.press('Test and Add');
    await window.toast('Added ops.').waitFor();

    await window.run('Curfew: Add Target');
    const worker = await window.form('Add Target');
    await worker.fill({ Kind: 'SSH host', Address: host.url, Name: 'worker', Login: 'Private key' });
    await worker.file('Key file', host.clientKeyFile);
    await worker.press('Test and Add');
    await window.dialog.getByText(host.hostKey).waitFor();
    await window.confirm('Trust This Key');
    await window.toast('Added worker.').waitFor();
    await window.tidy();
    assert.ok((await keyring.items()) > 0, 'The master key is not in the keyring');
  }

  async function theAgentAsksAndThePersonApproves() {
    assert.deepEqual((await call('list_targets', {})).all('target'), ['ops', 'worker']);
    const terms = {
      task: 'INC-482',
      purpose: 'Find why the checkout worker fails',
      duration: '30m',
      allow: ['ops GET /checkout/status', `worker ${status}`],
      ask: [`worker ${restart}`],
    };
    const asking = call('request_access', terms);
    const shown = await window.toast(terms.task).innerText();
    const rules = [...terms.allow, ...terms.ask];
    for (const part of ['PRODUCTION', terms.purpose, '30m', '3 rules and 1 warning', `pid ${process.pid}`]) {
      assert.ok(shown.includes(part), `${part} is not in: ${shown}`);
    }
    // A restart in production carries a warning, so this notification leads to the card.
    await window.clickToast(terms.task, 'Review');
    const card = await window.webview('curfew-card h1');
    const facts = await card.locator('main').innerText();
    for (const part of [
      terms.purpose,
      production.api.url,
      production.host.url,
      ...rules,
      'Ends at',
      'Attested',
    ]) {
      assert.ok(facts.includes(part), `${part} is not in: ${facts}`);
    }
    await card.locator('vscode-checkbox', { hasText: 'Keep a transcript' }).click();
    await card.getByRole('button', { name: 'Approve' }).click();
    const { fields } = await asking;
    assert.equal(fields.state, 'active');
    grant = fields.grant;
  }

  async function theAgentWorksWhileThePersonWatches() {
    await window.row('INC-482, 1 live grant').waitFor();
    await window.row(/^(30|29)m left/).waitFor();
    await window.run('Curfew: Open Timeline');

    const read = await get('/checkout/status');
    assert.equal(read.fields.status, '200');
    assert.match(read.data.body, /degraded/);
    assert.equal(production.api.requests.at(-1)?.headers.authorization, `Bearer ${production.token}`);
    await inTimeline(/GET \/checkout\/status.*OK/);
    const timeline = await window.webview('curfew-timeline');
    await timeline.getByRole('option', { name: /GET \/checkout\/status.*OK/ }).click();
    await timeline.getByRole('button', { name: 'Show Transcript' }).click();
    const part = (name: string) => timeline.getByRole('group', { name, exact: true }).innerText();
    assert.equal(await part('Sent'), `GET ${production.api.url}/checkout/status`);
    assert.match(await part('Response'), /degraded.*\[redacted\]/);
    assert.match((await run(status)).data.stdout, /active \(running\)/);
    await inTimeline(/systemctl status.*OK/);

    const refused = await get('/admin/users');
    assert.deepEqual([refused.fields.outcome, refused.fields.reason], ['denied', 'out_of_scope']);
    assert.ok(refused.fields.hint);
    assert.ok(production.api.requests.every(({ path }) => path !== '/admin/users'));
    await inTimeline(/Refused · out of scope/);

    const restarting = run(restart);
    await window.toast(`asks to run “${restart}”`).waitFor();
    assert.deepEqual(production.commands(), ['status checkout-worker']);
    await window.clickToast('asks to run', 'Approve');
    assert.equal((await restarting).fields.exit_code, '0');
    await inTimeline(/systemctl restart.*OK/);
    assert.deepEqual(production.commands(), ['status checkout-worker', 'restart checkout-worker']);
  }

  async function inTimeline(name: RegExp) {
    await (await window.webview('curfew-timeline')).getByRole('option', { name }).first().waitFor();
  }

  async function revokingEndsIt() {
    const sent = [production.api.requests.length, production.commands().length];
    await window.run('Curfew: Revoke Grant');
    await window.pick('INC-482');
    await window.row(/^Revoked, end proved/).waitFor();

    const { closure, ended_at } = await store.json(['grant', 'show', grant]);
    for (const { fields } of [await get('/checkout/status'), await run(status)]) {
      assert.deepEqual([fields.reason, fields.ended_at], ['grant_ended', ended_at]);
    }
    assert.deepEqual([closure.source, closure.calls_succeeded, closure.verified], ['revoked', 3, true]);
    const proofs = closure.proofs.map(({ channel, reason }) => `${channel} ${reason}`);
    assert.deepEqual(proofs.sort(), ['http grant_ended', 'ssh grant_ended']);
    assert.deepEqual([production.api.requests.length, production.commands().length], sent);
    await inTimeline(/Refused · after the end/);
  }

  async function soDoTheDeadlineAndClosingTheTask() {
    const borrow = async (task: string, duration: string) => {
      const allow = ['ops GET /checkout/status'];
      const asking = call('request_access', { task, purpose: 'Confirm the fix', duration, allow });
      await window.clickToast(task, 'Approve');
      grant = (await asking).fields.grant;
    };
    const endedBy = async (source: string) => {
      await eventually(async () => {
        const { fields } = await call('status', { grant });
        assert.deepEqual([fields.end_source, fields.closure_verified], [source, 'true']);
      });
      assert.equal((await get('/checkout/status')).fields.reason, 'grant_ended');
    };
    await borrow('INC-483', '2s');
    await endedBy('expired');
    await borrow('INC-484', '30m');
    await window.run('Curfew: Close Task');
    await window.pick('INC-484');
    await endedBy('task_closed');
  }

  async function aCopyOfTheLedgerVerifies() {
    await stopBroker(store);
    const copy = join(scratch(), 'ledger');
    cpSync(join(store.home, 'ledger'), copy, { recursive: true });
    // Its environment has another store, which is not set up, and no keyring.
    const auditor = emptyStore();
    const sound = await auditor.json(['audit', 'verify', copy]);
    assert.deepEqual([sound.chain_status, sound.checkpoint_status], ['valid', 'valid']);

    const [file] = filesIn(copy).filter((path) => /journal/.test(path));
    const journal = readFileSync(file);
    const lines = [...journalLines(journal)].filter(({ record }) => record);
    assert.equal(sound.records_checked, lines.length);
    const { start, end, record } = lines[12];
    journal[Math.floor((start + end) / 2)] ^= 1;
    writeFileSync(file, journal);
    const changed = await auditor.json(['audit', 'verify', copy], { code: 1 });
    assert.deepEqual(
      [changed.chain_status, changed.first_bad_seq],
      ['broken', JSON.parse(record!.envelope).seq],
    );
  }

  /** The API echoes the token that it gets, so the agent's replies are a real test. */
  async function noCredentialGotOut() {
    const secrets = [production.token, production.host.clientKey.split('\n')[3], store.passphrase];
    // The editor still runs, and may rename a file between the listing and the reading.
    const files = await eventually(() =>
      [store.home, editor.data, editor.home]
        .flatMap(filesIn)
        .map((file) => [file, readFileSync(file, 'latin1')]),
    );
    for (const [place, text] of [['the agent’s replies', heard.join()], ...files]) {
      assert.ok(!secrets.some((secret) => text.includes(secret)), `A secret is in ${place}`);
    }
  }
});

function filesIn(folder: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
}
