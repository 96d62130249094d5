import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Desk } from '../support/editor/desk';
import type { Form } from '../support/editor/form';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { type HttpsServer, startHttpsServer, testCa } from '../support/https-server';
import { scratch } from '../support/scratch';

describe('editor: an HTTP credential reaches the target as it was typed', function () {
  this.timeout(120_000);
  let desk: Desk;
  let window: Window;
  let api: HttpsServer;
  useDesk((shared) => ({ window } = desk = shared));

  before(async () => {
    const token = JSON.stringify({ access_token: 'derived-token', token_type: 'Bearer' });
    api = await startHttpsServer(({ path }, response) => response.end(path === '/token' ? token : 'ok'), {
      clientCertificate: 'optional',
    });
    const surroundings = { home: scratch(), path: '' };
    const target = { name: 'vendor', url: api.url, ca: api.ca, surroundings };
    await desk.admin.request('target/add', { ...target, auth: [{ kind: 'none' }] });
  });

  after(() => api.stop());

  /** What the target receives from an agent's call, once the person has given this kind of credential. */
  async function receivedWith(kind: string, fillIn?: (form: Form) => Promise<void>) {
    await window.agent.start('curfew.replaceCredential', 'vendor');
    const form = await window.form('vendor');
    await form.fill({ Login: kind, 'Path to test': '/me' });
    await fillIn?.(form);
    await form.press('Test and Replace');
    await window.toast('vendor has its new credential').waitFor();
    const { grant } = await desk.granted({ allow: ['vendor GET /status'] });
    const result = await desk.agent.request('call/http', { grant, method: 'GET', url: `${api.url}/status` });
    assert.equal(result.outcome, 'ok');
    return api.requests.at(-1)!;
  }

  it('as a key in a header', async () => {
    const { headers } = await receivedWith('Key in a header', async (form) => {
      await form.fill({ Header: 'X-Vendor-Key' });
      await form.secret('Key', 'header-secret');
    });
    assert.equal(headers['x-vendor-key'], 'header-secret');
  });

  it('as a key in the query', async () => {
    const { path } = await receivedWith('Key in the query', async (form) => {
      await form.fill({ Parameter: 'key' });
      await form.secret('Key', 'query&secret');
    });
    assert.equal(path, '/status?key=query%26secret');
  });

  it('as a user and a password', async () => {
    const { headers } = await receivedWith('User and password', async (form) => {
      await form.fill({ User: 'agent' });
      await form.secret('Password', 'pass: word');
    });
    assert.equal(headers.authorization, `Basic ${btoa('agent:pass: word')}`);
  });

  it('as an OAuth 2 client', async () => {
    const { headers } = await receivedWith('OAuth 2 client', async (form) => {
      await form.fill({ 'Token endpoint': `${api.url}/token` });
      await form.fill({ 'Client id': 'curfew' });
      await form.secret('Client secret', 'client-secret');
    });
    assert.equal(api.requests.at(-2)?.headers.authorization, `Basic ${btoa('curfew:client-secret')}`);
    assert.equal(headers.authorization, 'Bearer derived-token');
  });

  it('as an AWS access key', async () => {
    const { headers } = await receivedWith('AWS access key', async (form) => {
      await form.fill({ Region: 'eu-west-1' });
      await form.fill({ Service: 'logs' });
      await form.secret('Access key id', 'AKIAEXAMPLE0EXAMPLE0');
      await form.secret('Secret access key', 'aws-secret-access-key');
    });
    assert.match(headers.authorization!, /Credential=AKIAEXAMPLE0EXAMPLE0\/\d{8}\/eu-west-1\/logs\//);
  });

  it('as a client certificate', async () => {
    const { cert, key } = testCa().issue('on-call');
    const file = join(scratch(), 'client.pem');
    writeFileSync(file, cert + key);
    const { client } = await receivedWith('Client certificate', (form) =>
      form.file('PEM file with its key', file),
    );
    assert.equal(client, 'on-call');
  });

  it('and no longer does once the person chooses none', async () => {
    const { client, headers } = await receivedWith('No credential');
    assert.deepEqual([client, headers.authorization], [undefined, undefined]);
    await desk.admin.request('target/remove', { name: 'vendor' });
  });
});
