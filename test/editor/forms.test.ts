import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { checkLooks } from '../support/editor/form';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import { makeSshKey } from '../support/sshd';

describe('editor: forms', function () {
  this.timeout(240_000);
  let desk: Desk;
  let window: Window;
  useDesk((shared) => ({ window } = desk = shared));

  const targets = async () => (await desk.overview()).targets.map(({ name }) => name);
  const tests = async () => (await desk.admin.request('log/read', { kind: ['target_tested'] })).records;

  afterEach(async () => {
    for (const name of await targets())
      if (!['ops', 'worker'].includes(name)) await desk.admin.request('target/remove', { name });
  });

  async function open(title: string, command: string, ...args: unknown[]) {
    await window.agent.run(command, ...args);
    return window.form(title);
  }

  /** A notification shows all of its text only while it is expanded. */
  const wholeToast = (text: string | RegExp) =>
    window
      .toast(text)
      .locator('.notification-list-item.expanded .notification-list-item-message')
      .innerText();

  it('Add Target checks each field as it is typed, and saves nothing while one is wrong or empty', async () => {
    const form = await open('Add Target', 'curfew.addTarget');
    await form.fill({ Address: 'https://api.billing.example/v1' });
    await eventually(async () => assert.equal(await form.control('Name').inputValue(), 'billing'));
    await form.fill({ Address: 'ftp://127.0.0.1', Name: 'ops', 'Path to test': 'status' });
    await form.shows('Address', 'Write it as https://');
    await form.shows('Name', 'A target has this name already');
    await form.shows('Path to test', 'Start it with /');
    await form.press('Test and Add');
    await form.shows('Token', 'This is needed');
    assert.equal(await form.frame.evaluate(() => document.activeElement?.id), 'Address');
    assert.deepEqual(await targets(), ['ops', 'worker']);
  });

  it('Add Target keeps every answer through a private authority and a wrong token, and saves only what passed', async () => {
    const { api, token } = desk.production;
    const form = await open('Add Target', 'curfew.addTarget');
    await form.fill({ Address: api.url, Name: 'billing', Environment: 'staging', 'Path to test': '/me' });
    await form.secret('Token', 'mistyped-token');
    await form.press('Test and Add');
    assert.doesNotMatch(await form.fails(/does not trust.*a CA file/), /--/);
    await form.file('CA file', api.caFile);
    await form.press('Test and Add');
    await form.fails('answered 401: the target refused the credential');
    assert.deepEqual(await form.answers(), [
      'HTTP API',
      api.url,
      'billing',
      'staging',
      'Bearer token',
      '/me',
    ]);
    assert.deepEqual(await targets(), ['ops', 'worker']);
    await checkLooks(window, form, 'add-target');

    await form.secret('Token', token);
    await form.press('Test and Add');
    assert.match(await wholeToast('Added billing.'), /answered 200/);
    await window.row(/^billing, staging/).waitFor();
  });

  it('a target that cannot be reached is added untested only by a button of its own', async () => {
    const form = await open('Add Target', 'curfew.addTarget');
    await form.fill({ Address: '127.0.0.1:1', Name: 'down', Login: 'No credential' });
    await form.press('Test and Add');
    await form.fails('The connection was refused');
    await form.press('Add Without Testing');
    await window.toast('Added down. It was not tested.').waitFor();
  });

  it('a host key that differs from the known one is said in full, and cannot be passed over', async () => {
    const { host } = desk.production;
    const form = await open('Add Target', 'curfew.addTarget');
    const other = `SHA256:${'A'.repeat(43)}`;
    await form.fill({
      Kind: 'SSH host',
      Address: host.url,
      Name: 'second',
      Login: 'Private key',
      'Host key': other,
    });
    await form.file('Key file', host.clientKeyFile);
    await form.press('Test and Add');
    await form.fails('Someone may be intercepting. Check the fingerprint with whoever runs the host.');
    assert.deepEqual(await form.frame.locator('footer button').allInnerTexts(), ['Test and Add']);
    assert.doesNotMatch(await form.frame.content(), /PRIVATE KEY/);
    await form.fill({ 'Host key': host.hostKey });
    await form.press('Test and Add');
    assert.match(await wholeToast('Added second.'), /Logged in/);
  });

  it('an SSH address may be typed as an ssh command, with a port and no other option', async () => {
    const { host } = desk.production;
    const { username, hostname, port } = new URL(host.url);
    const form = await open('Add Target', 'curfew.addTarget');
    await form.fill({ Kind: 'SSH host', Address: `ssh -i key ${username}@${hostname}` });
    await form.shows('Address', 'Write it as deploy@');
    // The suggested name is the host's, and never the user's.
    for (const [Address, name] of Object.entries({ 'deploy@worker-7': 'worker-7', 'deploy@127.0.0.1': '' })) {
      await form.fill({ Address });
      await eventually(() => form.holds('Name', name));
    }
    await form.fill({
      Address: `ssh -p ${port} ${username}@${hostname}`,
      Name: 'typed',
      Login: 'Private key',
      'Host key': host.hostKey,
    });
    await form.file('Key file', host.clientKeyFile);
    await form.press('Test and Add');
    assert.match(await wholeToast('Added typed.'), /Logged in/);
  });

  it('a secret is in no message to the page, and select-all and copy get it from neither page nor box', async () => {
    const secret = 'planted-secret-value';
    const form = await open('Add Target', 'curfew.addTarget');
    await form.frame.evaluate(
      `globalThis.heard = []; addEventListener('message', ({ data }) => heard.push(data))`,
    );
    const copied = async () => {
      await window.agent.copy('nothing');
      await window.agent.run('editor.action.selectAll');
      await window.agent.run('editor.action.clipboardCopyAction');
      await window.page.keyboard.press('ControlOrMeta+C');
      return window.page.evaluate(() => navigator.clipboard.readText());
    };
    await form.fill({ Address: desk.production.api.url, Name: 'billing' });
    await form.control('Token').click();
    await window.quickInput.locator('input[type=password]').fill(secret);
    assert.doesNotMatch(await copied(), /planted/);
    await window.answer('Token for https://127.0.0.1', secret);
    await form.press('Test and Add');
    await form.fails('does not trust');

    await form.control('Name').click();
    await eventually(async () => assert.equal(await copied(), 'billing'));
    const heard = JSON.stringify(await form.frame.evaluate('heard'));
    assert.match(heard, /Entered/);
    assert.doesNotMatch(heard + (await form.frame.content()), /planted/);
  });

  it('neither a command nor Enter in a field sends a form that is filled in', async () => {
    const before = (await tests()).length;
    await window.agent.run('curfew.testTarget', 'ops');
    await window.toast('No request was sent').waitFor();
    await window.agent.run('notification.acceptPrimaryAction');
    const form = await window.form('Test ops');
    await form.fill({ 'Path to test': '/me' });
    await form.frame.locator('button[aria-disabled=false]').waitFor();
    await form.control('Path to test').press('Enter');
    for (const command of ['notification.acceptPrimaryAction', 'quickInput.accept', 'list.select'])
      await window.agent.start(command);
    await window.agent.run('curfew.testTarget', { key: 'ops', path: '/me' });
    assert.deepEqual(
      (await tests()).slice(before).map(({ request }) => request),
      [undefined, undefined],
    );

    await form.control('Send a GET').press('Enter');
    assert.match(await wholeToast('answered 200'), /^ops: GET https:.*\/me answered 200/);
    assert.equal((await tests()).at(-1)?.request, 'GET /me');
  });

  it('a click that comes straight after a paste is not taken', async () => {
    const form = await open('Add Target', 'curfew.addTarget');
    await form.frame.locator('button[aria-disabled=false]').waitFor();
    await form.control('Address').evaluate((field: HTMLInputElement) => {
      field.value = '127.0.0.1:1';
      field.dispatchEvent(new InputEvent('input', { inputType: 'insertFromPaste' }));
      document.querySelector<HTMLElement>('button.main')?.click();
    });
    await form.fill({ 'Path to test': 'me' });
    await form.shows('Path to test', 'Start it with /');
    assert.equal(await form.frame.getByText('This is needed').count(), 0);
  });

  it('Replace Credential wants a path, and keeps the old credential when the test fails', async () => {
    const form = await open('Replace the Credential of ops', 'curfew.replaceCredential', 'ops');
    await form.secret('Token', 'mistyped-token');
    await form.press('Test and Replace');
    await form.shows('Path to test', 'This is needed');
    await form.fill({ 'Path to test': '/me' });
    await form.mended();
    await form.press('Test and Replace');
    await form.fails('the target refused the credential');
    await checkLooks(window, form, 'replace-credential');
    assert.match(
      (await desk.admin.request('target/test', { name: 'ops', path: '/me' })).message,
      /answered 200/,
    );

    await form.secret('Token', desk.production.token);
    await form.press('Test and Replace');
    assert.match(await wholeToast('ops has its new credential'), /answered 200/);
  });

  it('Grant Access shows each mistyped rule, keeps the answers when the broker refuses, and ends at the card', async () => {
    const { actor, run } = await desk.granted();
    const form = await open('Grant Access', 'curfew.grantAccess');
    const answers = { Agent: actor, Task: 'OPS-7', Purpose: 'Check the worker' };
    await form.fill({
      ...answers,
      Rules: 'opps GET /status\nworker uptime\nops GET status',
      Duration: 'soon',
    });
    await form.shows('Rules', /Rule 1: There is no target named.*\nRule 3: /);
    await form.shows('Duration', 'soon');
    await checkLooks(window, form, 'grant-access');

    const rules = 'ops GET /status\n\nworker uptime\nworker [cancel, otherwise] kubectl **\nworker **';
    await form.fill({ Rules: rules, Duration: '30d' });
    await form.mended();
    await form.press('Review');
    await form.fails('at most');
    assert.deepEqual(await form.answers(), [run, 'OPS-7', 'Check the worker', rules, '30d']);
    await form.fill({ Duration: '15 min' });
    await form.press('Review');
    await window.approveCard();
    const granted = await desk.activeOn('OPS-7');
    assert.deepEqual(
      [granted.run, ...granted.rules.map(({ mode, text }) => `${mode} ${text}`)],
      [
        run,
        'allow ops GET /status',
        'allow worker uptime',
        'ask worker [otherwise,cancel] kubectl **',
        'ask worker **',
      ],
    );
  });

  it('an error too long for a notification can be read to its end', async () => {
    await window.agent.run('curfew.testTarget', `${'long-'.repeat(250)}$(end)`);
    await window.clickToast('There is no target named', 'Read It All');
    await window.dialog.getByText(/long-\$\u200b?\(end\)\.$/).waitFor();
    await window.page.keyboard.press('Escape');
  });

  it('an error with a next step is shown whole, with the editor’s button in place of a command line', async () => {
    const { host } = desk.production;
    const stranger = { kind: 'ssh-key', secret: { value: makeSshKey().text } } as const;
    const surroundings = { home: desk.editor.home, path: process.env.PATH! };
    await desk.admin.request('target/add', {
      name: 'locked-out',
      url: host.url,
      host_keys: [host.hostKey],
      auth: [stranger],
      surroundings,
    });
    await window.agent.run('curfew.testTarget', 'locked-out');
    assert.doesNotMatch(await wholeToast('Check the user name'), /curfew target/);
    await window.screenshot('error-with-a-button');
    await window.clickToast('Check the user name', 'Replace Credential');
    await window.pick('locked-out');
    await window.form('Replace the Credential of locked-out');
  });
});
