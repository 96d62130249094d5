import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { unlockKey } from '../../server/src/sdk/key-file';
import { connectLocal, stopBroker } from '../../server/src/sdk/local';
import { type Editor, needsEditor, startEditor } from '../support/editor/editor';
import { checkLooks } from '../support/editor/form';
import { pictureFailures, type Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { startHttpsServer } from '../support/https-server';
import { needsKeyring, startKeyring } from '../support/keyring';
import { startMcp } from '../support/mcp-client';
import { scratch } from '../support/scratch';
import { startSshAgent } from '../support/ssh-agent';
import { makeSshKey, needsSshd, type Sshd, startSshd } from '../support/sshd';
import { standInPrograms } from '../support/stand-in-programs';
import { stopAfterSuite } from '../support/stop-after-suite';

describe('editor: a first run on a machine with a keychain', function () {
  this.timeout(240_000);
  needsEditor();
  needsKeyring();
  pictureFailures(() => window);
  const stopLater = stopAfterSuite();
  let window: Window | undefined;

  it('takes eight steps from the Curfew view to an approved call', async () => {
    const home = join(scratch(), 'store');
    const [keyring, api] = await Promise.all([startKeyring(), startHttpsServer(undefined, { plain: true })]);
    const env = { ...keyring.env, CURFEW_HOME: home };
    const [editor, agent] = await Promise.all([startEditor({ env }), startMcp(env)]);
    stopLater({
      async stop() {
        await Promise.all([agent.close(), editor.stop()]);
        if (existsSync(join(home, 'store.json'))) await stopBroker({ home });
        await Promise.all([api.stop(), keyring.stop()]);
      },
    });
    const shown = (window = await editor.open());
    await shown.openSidebar();

    // A step is one click, or one answer with its Enter. An answer goes wherever the focus already is.
    let steps = 0;
    const click = (button: Locator) => (steps++, button.click());
    const type = async (field: Locator, answer: string, beforeEnter?: () => Promise<void>) => {
      steps++;
      await eventually(async () =>
        assert.ok(await field.evaluate((it) => it.matches(':focus') && document.hasFocus())),
      );
      await shown.page.keyboard.type(answer, { delay: 20 });
      if (beforeEnter) await eventually(beforeEnter);
      await shown.page.keyboard.press('Enter');
    };
    const box = (question: string) =>
      shown.quickInput.filter({ hasText: question }).locator('input[type=password]');
    const url = `http://localhost:${api.port}`;

    await click(shown.sidebar.getByRole('button', { name: 'Set Up Curfew' }));
    await box('Choose a passphrase').evaluate((it) => {
      it.onblur = () => it.setAttribute('data-left', 'yes');
    });
    await type(box('Choose a passphrase'), 'four quite random words');
    // If the form gets the focus between the two questions, it sometimes keeps it.
    assert.equal(await box('again').getAttribute('data-left'), null);
    await type(box('again'), 'four quite random words');
    await click((await shown.form('Set Up Curfew')).control('Set Up'));
    const form = await shown.form('Add Target');
    // Enter goes to the next empty field, so the name must have been suggested.
    await type(form.control('Address'), url, () => form.holds('Name', 'localhost'));
    await type(box('Token for'), 'first-token');
    await click(form.control('Test and Add'));
    await shown.row(/^localhost, production/).waitFor();
    const terms = {
      task: 'INC-1',
      purpose: 'Read the status',
      duration: '10m',
      allow: ['localhost GET /status'],
    };
    const asked = agent.call('request_access', terms);
    await click(shown.toast('Read the status').getByRole('button', { name: 'Approve', exact: true }));
    const { grant } = (await asked).fields;
    await agent.call('http', { grant, method: 'GET', url: `${url}/status` });

    assert.deepEqual(
      api.requests.map(({ headers }) => headers.authorization),
      ['Bearer first-token'],
    );
    assert.equal(steps, 8);
  });
});

describe('editor: a first run on a machine with no keychain, step by step', function () {
  this.timeout(240_000);
  needsEditor();
  needsSshd();
  pictureFailures(() => window);
  let editor: Editor;
  let window: Window;
  let host: Sshd;
  let store: string;
  let planted: string;
  let sshAgent: ReturnType<typeof startSshAgent>;
  let agents: ReturnType<typeof standInPrograms>;

  before(async () => {
    sshAgent = startSshAgent();
    agents = standInPrograms({ claude: 'echo "Settings are damaged" >&2; exit 1', codex: '', gemini: '' });
    const env = { SSH_AUTH_SOCK: sshAgent.socket, HOME: scratch() };
    // VS Code takes its PATH from a login shell.
    writeFileSync(join(env.HOME, '.profile'), `PATH='${agents.folder}':$PATH\n`);
    [editor, host] = await Promise.all([startEditor({ workspaceTrust: true, env }), startSshd()]);
    store = join(editor.home, '.curfew');
    planted = scratch();
    const folder = join(scratch(), 'checkout');
    mkdirSync(join(folder, '.vscode'), { recursive: true });
    writeFileSync(join(folder, '.vscode', 'settings.json'), JSON.stringify({ 'curfew.home': planted }));
    window = await editor.open(folder);
  });

  beforeEach(function () {
    if (this.currentTest?.parent?.tests.some((step) => step.isFailed())) this.skip();
  });

  after(async () => {
    await editor.stop();
    await Promise.all([host.stop(), sshAgent.stop()]);
    if (existsSync(join(store, 'store.json'))) await stopBroker({ home: store });
  });

  it('before set-up there is no store or broker, and the empty view leads to the walkthrough', async () => {
    await window.openSidebar();
    await window.sidebar.getByText('Take the tour').click();
    for (const step of ['Set up', 'Add a target', 'Connect an agent', 'Try the demo']) {
      await window.page.locator('.getting-started-step .step-title', { hasText: step }).waitFor();
    }
    assert.equal(existsSync(store), false);
  });

  it('set-up warns of a short passphrase, wants it twice, and keeps it until the person agrees to a key file', async () => {
    await window.sidebar.getByRole('button', { name: 'Set Up Curfew' }).click();
    await window.quickInput.locator('input[type=password]').fill('first');
    await window.answer('has under 10 characters', 'first');
    await window.answer('again', 'frist');
    await window.answer('do not match', 'first');
    const form = await window.form('Set Up Curfew');
    await form.shows('Passphrase', 'has under 10 characters');
    await form.fill({ 'Your name': 'system:on-call' });
    await form.press('Set Up');
    await form.fails('cannot hold a colon');
    await form.fill({ 'Your name': 'on-call' });
    await form.press('Set Up');
    assert.doesNotMatch(await form.fails('The OS keychain is locked or unavailable'), /--key-file/);
    const keyFile = join(editor.home, 'keys', 'master.key');
    await form.fill({ 'Key file': keyFile });
    await checkLooks(window, form, 'set-up');
    assert.equal(existsSync(keyFile), false);
    await form.press('Use a Key File');
    await window.form('Add Target');
    assert.ok(existsSync(keyFile));
    await unlockKey(store, { passphrase: 'first' });
  });

  it('an untrusted workspace says so and cannot grant a file, and once trusted it still cannot choose the store', async () => {
    await window.agent.run('curfew.grantFile', 'file:///any.grant.yaml');
    await window.toast('cannot be granted in Restricted Mode').waitFor();
    await window.sidebar.getByRole('button', { name: 'Manage Workspace Trust' }).click();
    await window.page
      .locator('.workspace-trust-editor')
      .getByRole('button', { name: /^Trust/ })
      .first()
      .click();
    await window.sidebar.getByText('No request is waiting').waitFor();
    await window.tidy();
    await window.status.getByText('No grants').waitFor();
    assert.deepEqual(readdirSync(planted), []);
  });

  it('a host from an included SSH config is added, once its key is unlocked and its host key shown', async () => {
    const key = makeSshKey({ passphrase: 'key passphrase' });
    host.authorize(key.publicKey);
    mkdirSync(join(editor.home, '.ssh', 'conf.d'), { recursive: true });
    writeFileSync(join(editor.home, '.ssh', 'config'), `Include ${editor.home}/.ssh/conf.d/*\n`);
    const entry = `Host worker-03\n HostName 127.0.0.1\n Port ${host.port}\n User ${host.user}\n IdentityFile ${key.file}\n`;
    writeFileSync(join(editor.home, '.ssh', 'conf.d', 'work'), entry);

    await window.sidebar.locator('.welcome-view').getByRole('button', { name: 'Add Target' }).click();
    const form = await window.form('Add Target');
    await form.fill({ Kind: 'worker-03', Name: 'worker', Environment: 'staging' });
    await form.press('Test and Add');
    await window.answer('Type its passphrase', 'key passphrase');
    await window.dialog.getByText(host.hostKey).waitFor();
    await window.confirm('Trust This Key');
    await window.toast('Added worker.').waitFor();
    await window.row(/^worker, staging/).waitFor();
    await eventually(() => assert.match(host.log(), /Accepted publickey/));
  });

  it('the host is then reached with a key that only the SSH agent holds', async () => {
    await sshAgent.add(host.clientKeyFile);
    await window.run('Curfew: Replace Credential');
    await window.pick('worker');
    const form = await window.form('worker');
    await form.fill({ Login: 'SSH agent' });
    await form.press('Test and Replace');
    await window.toast('worker has its new credential').waitFor();
    await window.tidy();
    await window.agent.run('curfew.testTarget', 'worker');
    const keys = () => host.log().match(/(?<=Accepted publickey.*)SHA256:\S+/g);
    await eventually(() => assert.equal(new Set(keys()).size, 2));
  });

  it('a credential that fails its test is saved only if the person insists, and a target is removed', async () => {
    await window.run('Curfew: Replace Credential');
    await window.pick('worker');
    const form = await window.form('worker');
    await form.fill({ Login: 'Password' });
    await form.secret('Password', 'not the password');
    await form.press('Test and Replace');
    await form.fails('Check the user name and the credential');
    await form.press('Replace Without Testing');
    await window.toast('worker has its new credential').waitFor();
    await window.run('Curfew: Remove Target');
    await window.pick('worker');
    await window.confirm('Remove');
    await window.sidebar.getByText('A target is an HTTP API').waitFor();
    const client = await connectLocal({ home: store, start: false });
    assert.deepEqual(await client.request('target/list', {}), { targets: [] });
    client.close();
  });

  it('the editor’s key replaces a forgotten passphrase', async () => {
    await window.run('Curfew: Set a New Passphrase');
    await window.answer('Choose a passphrase', 'second passphrase');
    await window.answer('again', 'second passphrase');
    await window.confirm('Replace');
    await window.toast('The new passphrase is set').waitFor();
    await unlockKey(store, { passphrase: 'second passphrase' });
    await assert.rejects(unlockKey(store, { passphrase: 'first' }), {
      reason: 'wrong_passphrase',
    });
  });

  it('Connect an Agent adds Curfew to Cursor, beside the servers that it has', async () => {
    const file = join(editor.home, '.cursor', 'mcp.json');
    mkdirSync(join(editor.home, '.cursor'));
    writeFileSync(file, JSON.stringify({ mcpServers: { other: { command: 'other' } } }));
    await window.run('Curfew: Connect an Agent');
    await window.pick('Cursor');
    await window.confirm('Connect');
    await window
      .toast('Cursor')
      .getByText(/connected/i)
      .waitFor();
    assert.deepEqual(Object.keys(JSON.parse(readFileSync(file, 'utf8')).mcpServers), ['other', 'curfew']);
  });

  it('Connect an Agent allows the tools or leaves them, says which, and passes on a complaint', async () => {
    const steps = [
      ['Codex', 'Connect Without Allowing', 'Its permissions are as they were'],
      ['Gemini CLI', 'Connect', /Allowed in .*curfew\.toml.*request_access.*No shell command was allowed/],
      ['Claude Code', 'Connect', 'Settings are damaged'],
    ] as const;
    for (const [name, button, outcome] of steps) {
      await window.tidy();
      await window.agent.start('curfew.connectAgent');
      await window.pick(name);
      await window.dialog.getByText(/tools are allowed by name/).waitFor();
      await window.confirm(button);
      await window.toast(outcome).waitFor();
    }
    const saved = (file: string) => readFileSync(join(editor.home, file), 'utf8');
    assert.doesNotMatch(saved('.codex/config.toml'), /approve/);
    assert.match(saved('.gemini/policies/curfew.toml'), /request_access/);
    assert.deepEqual(
      agents.runs().map((words) => words.slice(0, 3).join(' ')),
      ['claude mcp add'],
    );
  });

  it('Run Doctor opens its report', async () => {
    await window.run('Curfew: Run Doctor');
    await window.editorText
      .getByText(/ledger/i)
      .first()
      .waitFor();
  });

  it('Try the Demo plays in a terminal, and waits there for each of the person’s answers', async () => {
    const shows = (text: string | RegExp) =>
      window.page.locator('.terminal .xterm-rows', { hasText: text }).waitFor();
    await window.run('Curfew: Try the Demo');
    for (const question of [
      /Approve\? \[Y\/n]\s*$/,
      /for one call.*Approve\? \[Y\/n]\s*$/,
      'to revoke the grant',
    ]) {
      await shows(question);
      await window.page.keyboard.press('Enter');
    }
    await shows(/has no access left.*press any key to close/);
  });
});
