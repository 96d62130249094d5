import assert from 'node:assert/strict';
import { eventually } from '../support/eventually';
import { type HttpsServer, startHttpsServer } from '../support/https-server';
import { startStore, type Store } from '../support/store';

describe("a grant's scope over HTTP, through the real broker", () => {
  let store: Store, api: HttpsServer, files: HttpsServer;

  before(async () => {
    [store, api, files] = await Promise.all([startStore(), startHttpsServer(), startHttpsServer()]);
    await store.addHttpTarget('api', api, { cookies: true, redirect_hosts: [`127.0.0.1:${files.port}`] });
  });
  beforeEach(() => {
    api.requests.length = files.requests.length = 0;
    api.respond = ({ path }, response) => {
      const to = new URL(path, api.url).searchParams.get('to');
      response.writeHead(to ? 302 : 200, to ? { location: to } : {}).end(path);
    };
  });
  after(() => Promise.all([store.stop(), api.stop(), files.stop()]));

  function call(grant: string, action: string, more = {}) {
    const [method, path] = action.split(' ');
    return store.admin.request('call/http', {
      grant,
      method,
      url: api.url + path,
      wait_for_approval: false,
      ...more,
    });
  }
  const result = async (id: string) => (await store.admin.request('request/wait', { id })).call!;
  const sent = () => api.requests.map(({ method, path }) => `${method} ${path}`);
  const records = async (grant: string, ...kind: string[]) =>
    (await store.admin.request('log/read', { grant, kind })).records;
  const mark = (action: string, as: 'never' | 'always-ask' | 'read' | 'irreversible', remove?: boolean) =>
    store.admin.request('target/mark', { name: 'api', action, as, remove });
  async function burst(grant: string, count: number) {
    const results = await Promise.all(Array.from({ length: count }, (_, n) => call(grant, `GET /n/${n}`)));
    const tally: Record<string, number> = {};
    for (const { reason, outcome } of results) tally[reason ?? outcome] = (tally[reason ?? outcome] ?? 0) + 1;
    return tally;
  }
  async function crash() {
    const { pid } = await store.admin.request('broker/status', {});
    const closed = new Promise<void>((resolve) => store.admin.onClose(resolve));
    process.kill(pid, 'SIGKILL');
    await closed;
    await store.restart();
  }

  describe('marks', () => {
    it('bite on a live grant at once, in any spelling, and outlast a restart', async () => {
      const grant = await store.grant({ allow: ['api GET /users/**'] });
      assert.equal((await call(grant, 'GET /users/export')).outcome, 'ok');
      await mark('GET /users/export', 'never');
      await mark('GET /users/{id}/card', 'always-ask');
      await store.restart();
      for (const path of ['/users/export', '/users/EXPORT', '/users/%65xport', '/users/export.json']) {
        assert.equal((await call(grant, `GET ${path}`)).reason, 'not_permitted', path);
      }
      const held = await call(grant, 'GET /users/7/card');
      assert.deepEqual([held.outcome, sent()], ['pending', ['GET /users/export']]);
      await store.approve(held.call);
      assert.equal((await result(held.call)).body, '/users/7/card');

      await mark('GET /users/export', 'never', true);
      assert.equal((await call(grant, 'GET /users/export')).outcome, 'ok');
    });

    it('stop a call that was already waiting, even if it is then approved', async () => {
      const grant = await store.grant({ ask: ['api DELETE /orders/{id}'] });
      const held = await call(grant, 'DELETE /orders/7');
      await mark('DELETE /orders/**', 'never');
      await store.approve(held.call);
      assert.deepEqual([(await result(held.call)).reason, sent()], ['not_permitted', []]);
    });

    it('let a POST read with no prompt, while an unclassed write on production asks', async () => {
      await mark('POST /search', 'read');
      await mark('POST /refunds', 'irreversible');
      const grant = await store.grant({
        allow: ['api POST /search', 'api POST /notes'],
        ask: ['api POST /refunds'],
      });
      assert.equal((await call(grant, 'POST /search')).outcome, 'ok');
      for (const [path, expected] of [
        ['/notes', 'unclassed'],
        ['/refunds', 'irreversible'],
      ]) {
        const card = await store.admin.request('request/show', {
          id: (await call(grant, `POST ${path}`)).call,
        });
        assert.equal(card.kind === 'call' && card.class, expected);
        await store.admin.deny(card);
      }
      assert.deepEqual(sent(), ['POST /search']);
    });
  });

  describe('limits', () => {
    it('let exactly max_calls through, at once and across a stop and a crash', async () => {
      const grant = await store.grant({ allow: ['api GET /n/*'], max_calls: 25 });
      assert.equal((await call(grant, 'GET /elsewhere')).reason, 'out_of_scope');
      assert.deepEqual(await burst(grant, 10), { ok: 10 });
      await store.restart();
      assert.deepEqual(await burst(grant, 5), { ok: 5 });
      await crash();
      assert.deepEqual(await burst(grant, 100), { ok: 10, call_limit: 90 });
      await crash();
      assert.deepEqual(await burst(grant, 3), { call_limit: 3 });
      assert.equal(sent().length, 25);
    });

    it('count a call that a crash interrupted, and never send it again', async () => {
      api.respond = () => undefined;
      const grant = await store.grant({ allow: ['api GET /n/*'], max_calls: 1 });
      const running = await call(grant, 'GET /n/1', { wait_ms: 0 });
      await eventually(() => assert.equal(sent().length, 1));
      await crash();
      assert.equal((await result(running.call)).outcome, 'unknown');
      assert.deepEqual([await burst(grant, 1), sent().length], [{ call_limit: 1 }, 1]);
    });

    it('hold for calls that a person approves together', async () => {
      const grant = await store.grant({ ask: ['api GET /n/*'], max_calls: 2 });
      const held = await Promise.all([1, 2, 3, 4].map((n) => call(grant, `GET /n/${n}`)));
      await Promise.all(held.map(({ call: id }) => store.approve(id)));
      const results = await Promise.all(held.map(({ call: id }) => result(id)));
      assert.deepEqual(results.map(({ reason, outcome }) => reason ?? outcome).sort(), [
        'call_limit',
        'call_limit',
        'ok',
        'ok',
      ]);
      assert.equal(sent().length, 2);
    });

    it('let exactly the rate through, at once and across a stop and a crash', async () => {
      const grant = await store.grant({ allow: ['api GET /n/*'], rate: '12/min' });
      assert.deepEqual(await burst(grant, 4), { ok: 4 });
      await store.restart();
      assert.deepEqual(await burst(grant, 60), { ok: 8, rate_limit: 52 });
      await crash();
      const { reason, retry_after_ms = 0 } = await call(grant, 'GET /n/1');
      assert.deepEqual([reason, retry_after_ms > 0, sent().length], ['rate_limit', true, 12]);
    });
  });

  describe('a refusal, and check', () => {
    it('give the nearest rule and a ready request, which keeps the limits and covers the call', async () => {
      const terms = {
        max_calls: 9,
        rate: '5/min',
        owner: 'on-call',
        done_when: 'It is known',
        verify: ['api GET /jobs/7'],
      };
      const grant = await store.grant({ allow: ['api GET /jobs/7', 'api GET /health'], ...terms });
      await call(grant, 'GET /health');
      const { nearest_rule, request } = await call(grant, 'GET /jobs/8');
      assert.equal(nearest_rule, 'api GET /jobs/7');
      const { max_calls, rate, owner, done_when, verify } = request as typeof terms;
      assert.deepEqual({ max_calls, rate, owner, done_when, verify }, { ...terms, max_calls: 8 });
      const { stderr } = await store.cli(['http', '--grant', grant, 'GET', `${api.url}/jobs/8`]);
      assert.match(
        stderr,
        /--done-when 'It is known' --owner on-call --verify 'api GET \/jobs\/7' --max-calls 8 --rate '?5\/min/,
      );

      const wider = await store.grant(request!);
      assert.equal((await call(wider, 'GET /jobs/8')).outcome, 'ok');
      assert.equal((await call(grant, 'GET /jobs/7')).superseded_by, wider);
    });

    it('say what would become of a call, and send, record, count and prompt for nothing', async () => {
      const grant = await store.grant({ allow: ['api GET /n/*'], ask: ['api POST /n'], max_calls: 1 });
      const check = (action: string) => store.admin.request('call/check', { grant, action });
      assert.deepEqual(await check('api GET /n/1'), {
        verdict: 'allow',
        rules: ['api GET /n/*'],
        class: 'read',
      });
      assert.equal((await check('api POST /n')).verdict, 'ask');
      const refused = await check('api GET /n/1/');
      assert.deepEqual([refused.reason, refused.nearest_rule], ['out_of_scope', 'api GET /n/*']);
      assert.deepEqual([sent(), await records(grant, 'call_refused', 'call_intent', 'call_held')], [[], []]);

      assert.equal((await call(grant, 'GET /n/1')).outcome, 'ok');
      assert.equal((await check('api GET /n/1')).reason, 'call_limit');
      await store.admin.request('grant/revoke', { grant });
      assert.equal((await check('api GET /n/1')).reason, 'grant_ended');
    });
  });

  describe('a redirect', () => {
    it('within the target is a call of its own: recorded, counted, refused or asked', async () => {
      const grant = await store.grant({ allow: ['api GET /go', 'api GET /open'], ask: ['api GET /guarded'] });
      const followed = await call(grant, 'GET /go?to=/open');
      const [first, second] = await records(grant, 'call_intent');
      assert.deepEqual(
        [followed.body, second.call, second.redirect_of],
        ['/open', followed.call, first.call],
      );

      const refused = await call(grant, 'GET /go?to=/admin');
      assert.equal(refused.reason, 'out_of_scope');
      assert.match(refused.hint!, /^Your call was sent, and the target redirected it/);
      const held = await call(grant, 'GET /go?to=/guarded');
      assert.equal(held.waiting_for, 'approval');
      assert.deepEqual(
        sent().filter((line) => !line.includes('/go')),
        ['GET /open'],
      );
      await store.approve(held.call);
      assert.equal((await result(held.call)).body, '/guarded');
      assert.equal((await store.admin.request('grant/show', { grant })).calls_used, 5);
    });

    it('that loops is followed five times, and one after a write never', async () => {
      api.respond = (_, response) => response.writeHead(307, { location: '/search' }).end();
      await mark('POST /search', 'read');
      const grant = await store.grant({ allow: ['api GET /search', 'api POST /search'] });
      assert.deepEqual([(await call(grant, 'POST /search')).status, sent().length], [307, 1]);
      assert.deepEqual([(await call(grant, 'GET /search')).status, sent().length], [307, 7]);
    });

    it('to a listed host goes bare, and its signed query reaches neither agent nor log', async () => {
      const signature = 'f00dfacec0ffee42';
      api.respond = ({ path }, response) => {
        const host = path === '/listed' ? files.url : `https://localhost:${files.port}`;
        response
          .writeHead(302, { location: `${host}/blob?v=${signature}`, 'set-cookie': 's=session-1234' })
          .end();
      };
      const grant = await store.grant({ allow: ['api GET /listed', 'api GET /unlisted'] });
      const results = [await call(grant, 'GET /listed'), await call(grant, 'GET /unlisted')];
      assert.deepEqual(
        results.map(({ status }) => status),
        [200, 302],
      );
      const seen = files.requests.map(({ path, headers }) => [path, headers.authorization, headers.cookie]);
      assert.deepEqual(seen, [[`/blob?v=${signature}`, undefined, undefined]]);

      const logged = await records(grant, 'call_intent', 'call_result');
      assert.deepEqual([logged[2].destination, logged[2].credential], [files.url, undefined]);
      const revealed = await store.admin.request('log/reveal', { seqs: logged.map(({ seq }) => seq) });
      assert.ok(!JSON.stringify([results, logged, revealed]).includes(signature));
    });
  });

  it('keeps cookies from the agent and from other grants, and drops them and its connections with the grant', async () => {
    api.respond = ({ path }, response) =>
      response.writeHead(200, path === '/login' ? { 'set-cookie': 'sid=cookie-8c1d0e77' } : {}).end();
    const allow = ['api GET /login', 'api GET /me'];
    const [grant, other] = [await store.grant({ allow }), await store.grant({ allow })];
    await store.restart();
    await eventually(() => assert.equal(api.sockets.size, 0));
    assert.doesNotMatch(JSON.stringify(await call(grant, 'GET /login')), /cookie/i);
    await call(grant, 'GET /me');
    const renewed = await store.grant({ allow, supersedes: grant });
    await eventually(() => assert.equal(api.sockets.size, 0));
    await call(other, 'GET /me');
    await call(renewed, 'GET /me');
    assert.deepEqual(
      api.requests.map(({ headers }) => headers.cookie),
      [undefined, 'sid=cookie-8c1d0e77', undefined, undefined],
    );
  });

  it('uses a rotated credential at once, and sends nothing once it is removed', async () => {
    await store.addHttpTarget(
      'turning',
      { ...api, url: `${api.url}/turning` },
      { secret: 'first-token-1234' },
    );
    const grant = await store.grant({ allow: ['turning GET /me'], ask: ['turning GET /held'] });
    await call(grant, 'GET /turning/me');
    const held = await call(grant, 'GET /turning/held');
    await store.json(['target', 'rotate', 'turning', '--secret-stdin'], { input: 'second-token-5678' });
    await store.approve(held.call);
    await result(held.call);
    await store.admin.request('credential/remove', { name: 'turning' });
    assert.equal((await call(grant, 'GET /turning/me')).reason, 'no_credential');
    await store.admin.request('target/remove', { name: 'turning' });
    assert.equal((await call(grant, 'GET /turning/me')).reason, 'grant_ended');
    assert.deepEqual(
      api.requests.map(({ headers }) => headers.authorization),
      ['Bearer first-token-1234', 'Bearer second-token-5678'],
    );
  });

  it("covers calls by an approver's own preset, and ends the grant when that is widened", async () => {
    const preset = (...routes: string[]) => ({
      text: JSON.stringify({ name: 'find', summary: 'Find', class: 'read', routes }),
    });
    await store.admin.request('preset/add', preset('POST /find'));
    const grant = await store.grant({ allow: ['api @find'] });
    const bytes = Buffer.of(0, 255, 13, 10);
    api.respond = ({ body }, response) => response.end(body);
    const echoed = await call(grant, 'POST /find', {
      body_base64: bytes.toString('base64'),
      encoding: 'base64',
    });
    assert.deepEqual([echoed.body, echoed.streams?.body?.binary], [bytes.toString('base64'), true]);

    await store.admin.request('preset/add', preset('POST /find', 'POST /purge'));
    await store.restart();
    assert.deepEqual([(await call(grant, 'POST /purge')).reason, sent()], ['grant_ended', ['POST /find']]);
  });

  it('pages and searches kept output without calling again, until the grant ends', async () => {
    const text = Array.from({ length: 20_000 }, (_, n) => `línea ${n} ✓\n`).join('');
    api.respond = (_, response) => response.end(text);
    const grant = await store.grant({ allow: ['api GET /log'] });
    const { call: id, truncated, body = '' } = await call(grant, 'GET /log', { max_bytes: 1000 });
    assert.equal(truncated, true);
    assert.match(body, /^línea 0 ✓\n[^\ufffd]*\[… \d+ bytes cut …\][^\ufffd]*línea 19999 ✓\n$/);

    const read = (more = {}) => store.admin.request('output/read', { call: id, ...more });
    let whole = '';
    for (let offset: number | undefined = 0; offset !== undefined;) {
      const page = await read({ offset, max_bytes: 9973 });
      whole += page.text;
      offset = page.next_offset;
    }
    assert.equal(whole, text);
    for (const search of ['línea 12345 ', 'LÍNEA 12345 ']) {
      const at = Buffer.from(text).indexOf('línea 12345 ');
      assert.equal((await read({ search })).text, `${at}: línea 12345 ✓\n`);
    }
    assert.equal(sent().length, 1);
    await store.admin.request('grant/finish', { grant });
    await assert.rejects(read(), { reason: 'not_found' });
  });
});
