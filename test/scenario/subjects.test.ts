import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Params } from '../../server/src/protocol/methods';
import { publicKeyOf } from '../../server/src/protocol/signing';
import { generateKey } from '../../server/src/sdk/approver';
import type { Connection } from '../../server/src/sdk/client';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer, testCa } from '../support/https-server';
import { type OidcIssuer, startOidcIssuer } from '../support/oidc-issuer';
import { type Store, startStore } from '../support/store';

describe('subjects', () => {
  let store: Store, server: HttpsServer, url: string;
  const surroundings = { home: '/', path: '' };
  const terms = {
    task: 'NIGHTLY',
    purpose: 'Check the queue',
    duration: '5m',
    allow: ['ops GET /queue'],
    wait_ms: 0,
  };
  const get = (client: Connection, grant: string, path = '/queue', person_token?: string) =>
    client.request('call/http', {
      grant,
      method: 'GET',
      url: server.url + path,
      person_token,
      wait_for_approval: false,
    });
  const giveCredential = (subject: string) => {
    const auth = [{ kind: 'bearer' as const, secret: { value: `secret-of-${subject.replace(':', '-')}` } }];
    return store.admin.request('credential/set', { name: 'ops', subject, auth, surroundings });
  };
  const fileOf = ({ token, secret }: { token: string; secret: string }) => {
    writeFileSync(join(store.folder, token), `${secret}\n`);
    return join(store.folder, token);
  };

  function assertNotStored(secret: string) {
    for (const file of readdirSync(store.home, { recursive: true, withFileTypes: true }))
      assert.ok(!file.isFile() || !readFileSync(join(file.parentPath, file.name)).includes(secret));
  }

  /** A system identity with a role of its own name, and unless told otherwise a credential. */
  async function system(name: string, role: Partial<Params<'role/set'>> = {}, credential = true) {
    const unattended = { max_duration: '10m', max_calls: 3 };
    await store.admin.request('role/set', { name, allow: ['ops GET /queue'], unattended, ...role });
    const issued = await store.admin.request('token/create', { name, duration: '30d', roles: [name] });
    if (credential) await giveCredential(issued.subject);
    const tokenFile = fileOf(issued);
    return { ...issued, tokenFile, client: await store.agent({ url, tokenFile }) };
  }

  before(async () => {
    [store, server] = [await startStore({ person: 'on-call' }), await startHttpsServer()];
    await store.addHttpTarget('ops', server);
    ({ url } = await store.admin.request('ws/on', {}));
  });
  beforeEach(() => (server.requests.length = 0));
  after(() => Promise.all([store.stop(), server.stop()]));

  describe('a system identity', () => {
    it('runs a nightly job with no editor, keychain, person or running broker, and is logged as itself', async () => {
      const { tokenFile, secret } = await system('nightly');
      await store.stop();
      const env = { CURFEW_TOKEN_FILE: tokenFile, CURFEW_PASSPHRASE_FILE: undefined };
      const words = [
        'request',
        '--task',
        'NIGHTLY',
        '--purpose',
        'Check',
        '--for',
        '5m',
        '--allow',
        'ops GET /queue',
      ];
      const { grant, state } = await store.json(words, { env });
      const { call, outcome } = await store.json(['http', '--grant', grant, 'GET', `${server.url}/queue`], {
        env,
      });
      assert.deepEqual([state, outcome], ['active', 'ok']);
      assert.equal(server.requests[0]?.headers.authorization, 'Bearer secret-of-system-nightly');

      await store.restart();
      const [intent] = (await store.admin.request('log/read', { call })).records;
      assert.deepEqual(
        [intent.subject, intent.approver, intent.credential],
        ['system:nightly', 'role:nightly', 'ops/system:nightly'],
      );
      assertNotStored(secret);
    });

    it('fails at once past its rules, length or call cap, and that shows in review', async () => {
      const { client } = await system('bounded');
      const beyond = [
        { allow: ['ops GET /**'] },
        { duration: '11m' },
        { max_calls: 4 },
        { ask: ['ops GET /queue'] },
      ];
      for (const change of beyond) {
        await assert.rejects(client.request('grant/request', { ...terms, ...change }), {
          reason: 'not_permitted',
        });
      }
      const { refused_requests } = await store.admin.request('review/read', {});
      assert.equal(
        refused_requests.filter(({ subject }) => subject === 'system:bounded').length,
        beyond.length,
      );

      const { grant } = await client.request('grant/request', terms);
      const results = await Promise.all([1, 2, 3, 4].map(() => get(client, grant)));
      assert.deepEqual(
        results.map(({ reason }) => reason),
        [undefined, undefined, undefined, 'call_limit'],
      );
    });

    it("with no credential of its own is refused, and never borrows the person's", async () => {
      const { client, subject } = await system('bare', {}, false);
      await assert.rejects(client.request('grant/request', terms), { reason: 'no_credential' });
      await giveCredential(subject);
      const { grant } = await client.request('grant/request', terms);
      await store.admin.request('credential/remove', { name: 'ops', subject });
      assert.equal((await get(client, grant)).reason, 'no_credential');
      assert.equal(server.requests.length, 0);
    });

    it('feels a narrowed role, and being disabled, at its next call', async () => {
      const { client, subject } = await system('narrowed');
      const { grant } = await client.request('grant/request', terms);
      assert.equal((await get(client, grant)).outcome, 'ok');
      await store.admin.request('role/set', { name: 'narrowed', allow: ['ops GET /other'] });
      assert.equal((await get(client, grant)).reason, 'not_permitted');
      await store.admin.request('subject/set', { name: subject, disabled: true });
      assert.equal((await get(client, grant)).reason, 'grant_ended');
      await assert.rejects(client.request('grant/request', terms), { reason: 'not_permitted' });
    });

    it('has its token rotated or revoked alone, which ends its grants', async () => {
      const [one, other] = [await system('rotated'), await system('untouched')];
      const { grant } = await one.client.request('grant/request', terms);
      const rotated = await store.admin.request('token/rotate', { token: one.token });
      await assert.rejects(get(one.client, grant), { reason: 'unauthenticated' });
      assert.equal((await store.admin.request('grant/show', { grant })).end_source, 'revoked');

      const renewed = await store.agent({ url, tokenFile: fileOf(rotated) });
      assert.equal((await renewed.request('grant/request', terms)).state, 'active');
      await (await store.agent()).request('token/revoke', { token: rotated.token });
      await assert.rejects(renewed.request('target/list', {}), { reason: 'unauthenticated' });
      assert.equal((await other.client.request('grant/request', terms)).state, 'active');
    });

    it('is refused by another store, and once its token has expired', async () => {
      const elsewhere = await startStore({ org: 'other' });
      const { tokenFile } = await system('travelling');
      await assert.rejects(
        elsewhere.agent({ tokenFile }).finally(() => elsewhere.stop()),
        { reason: 'unauthenticated' },
      );
      const brief = fileOf(
        await store.admin.request('token/create', { name: 'brief', duration: '1s', roles: ['travelling'] }),
      );
      await eventually(() =>
        assert.rejects(store.agent({ tokenFile: brief }), { reason: 'unauthenticated' }),
      );
    });

    it('is flagged when two agents share its token', async () => {
      const { tokenFile, token } = await system('shared');
      const flagged = async () =>
        (await store.admin.request('review/read', {})).shared_tokens.some((shared) => shared.token === token);
      assert.equal(await flagged(), false);
      await store.agent({ url, tokenFile });
      assert.equal(await flagged(), true);
    });
  });

  it("a rule's by= holds against every other approver", async () => {
    const key = generateKey();
    await store.admin.enrol({
      public_key: publicKeyOf(key),
      person: 'commander',
      duties: ['approve'],
      label: 'test',
    });
    const [agent, commander] = [await store.agent(), await store.approver(key)];
    const grant = await store.grant({ ask: ['ops [by=commander] GET /drain'] });
    const { call } = await get(agent, grant, '/drain');
    await assert.rejects(store.approve(call), { reason: 'not_permitted', message: /commander/ });
    await commander.approve(await commander.request('request/show', { id: call }));
    assert.equal((await agent.request('request/wait', { id: call })).call?.outcome, 'ok');

    const [intent] = (await store.admin.request('log/read', { call, kind: ['call_intent'] })).records;
    assert.deepEqual([intent.subject, intent.approver], ['on-call', 'commander']);
    assert.match(intent.actor as string, new RegExp(`pid ${process.pid}`));
    await assert.rejects(store.grant({ allow: ['ops [by=commander] GET /drain'] }), {
      reason: 'not_permitted',
    });
  });

  describe('one agent that serves many people', () => {
    let issuer: OidcIssuer, client: Connection, first: string, second: string;
    const grantFor = (person_token: string, allow = ['billing GET /invoices']) =>
      store.grant({ allow, person_token }, client);

    before(async () => {
      issuer = await startOidcIssuer();
      [first, second] = [await issuer.tokenFor('support-1'), await issuer.tokenFor('support-2')];
      const { id: client_id, secret } = issuer.client;
      const auth = [
        { kind: 'token-exchange' as const, token_url: issuer.tokenUrl, client_id, secret: { value: secret } },
      ];
      await store.addHttpTarget(
        'billing',
        { ...server, url: `${server.url}/billing` },
        { auth, subject: 'system:helpdesk' },
      );
      await store.admin.request('role/set', {
        name: 'support',
        allow: ['billing GET /invoices', 'ops GET /queue'],
      });
      await store.json(['issuer', 'set', issuer.url, '--audience', issuer.audience, '--role', 'support']);
      ({ client } = await system('helpdesk'));
    });
    after(() => issuer.stop());

    it('shows the service the person as subject and the agent as actor, and one record has both and the approver', async () => {
      const grant = await grantFor(first);
      const { call, outcome } = await get(client, grant, '/billing/invoices', first);
      assert.equal(outcome, 'ok');
      const seen = await issuer.inspect(server.requests[0]?.headers.authorization);
      assert.deepEqual([seen?.subject, seen?.actor], ['support-1', issuer.client.id]);
      const [intent] = (await store.admin.request('log/read', { call })).records;
      assert.deepEqual([intent.subject, intent.approver], ['oidc:support-1', 'on-call']);
      assert.match(intent.actor as string, /^system:helpdesk as /);
    });

    it("keeps each person's grants, results and roles apart", async () => {
      const grant = await grantFor(first, ['billing GET /**']);
      const { call } = await get(client, grant, '/billing/invoices', first);
      for (const person_token of [second, undefined]) {
        assert.equal((await get(client, grant, '/billing/invoices', person_token)).reason, 'not_permitted');
        await assert.rejects(client.request('output/read', { call, person_token }), { reason: 'wrong_run' });
        await assert.rejects(client.request('grant/revoke', { grant, person_token }), {
          reason: 'not_permitted',
        });
      }
      assert.deepEqual((await client.request('grant/list', { person_token: second })).grants, []);
      assert.equal((await get(client, grant, '/billing/refunds', first)).reason, 'not_permitted');
      assert.equal(server.requests.length, 1);
    });

    it("chooses among that person's grants alone, for a call that names none", async () => {
      const person_token = await issuer.tokenFor('support-3');
      const call = { method: 'GET', url: `${server.url}/billing/invoices`, person_token };
      const grant = await grantFor(person_token);
      await grantFor(first);
      assert.equal((await client.request('call/http', call)).grant, grant);
      const other = await client.request('call/http', { ...call, person_token: second });
      assert.deepEqual([other.reason, other.grant, server.requests.length], ['out_of_scope', undefined, 1]);
    });

    it("never lends a person the agent's own credential", async () => {
      await assert.rejects(grantFor(first, ['ops GET /queue']), { reason: 'no_credential' });
    });

    it('refuses a token that is forged, from another issuer, or for another audience', async () => {
      const other = await startOidcIssuer();
      const foreign = await other.tokenFor('support-1').finally(() => other.stop());
      const [header, , signature] = first.split('.');
      const forged = [header, second.split('.')[1], signature].join('.');
      for (const token of [forged, foreign, 'nonsense'])
        await assert.rejects(grantFor(token), { reason: 'unauthenticated' });
      await store.admin.request('issuer/set', { issuer: issuer.url, audience: 'other', roles: ['support'] });
      await assert.rejects(grantFor(first), { reason: 'unauthenticated', message: /aud/ });
    });
  });

  describe('over TLS', () => {
    it('serves a client that trusts the certificate, also after a restart, and keeps the key out of plain files', async () => {
      const {
        server: { cert, key },
        certFile: caFile,
      } = testCa();
      ({ url } = await store.admin.request('ws/on', { tls: { cert, key } }));
      assert.match(url, /^wss:/);
      const tokenFile = fileOf(await store.admin.request('token/delegate', { duration: '1h' }));
      await store.restart();
      await assert.rejects(store.agent({ url, tokenFile }), { reason: 'broker_unreachable' });
      const client = await store.agent({ url, tokenFile, caFile });
      assert.equal((await get(client, await store.grant({ allow: terms.allow }, client))).outcome, 'ok');
      assertNotStored(key.split('\n')[1]);
    });
  });
});
