import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import type { TrackerSpec } from '../../../server/src/features/trackers/protocol/schema';
import { defineTracker } from '../../../server/src/features/trackers/definition';
import { linkOf } from '../../../server/src/features/trackers/links';
import { itemReader } from '../../../server/src/features/trackers/item-reader';
import { eventually } from '../../support/eventually';
import { FakeClock } from '../../support/fake-clock';
import { type Kind, kinds, type StandIn, startStandIn, token } from '../../support/tracker';

describe('asking a tracker', () => {
  let server: StandIn;
  let clock: FakeClock;
  afterEach(() => server.stop());

  async function start(kind: Kind, changes: Partial<TrackerSpec> = {}) {
    clock = new FakeClock();
    server = await startStandIn(kind, () => clock.now());
    const { tracker, secrets } = defineTracker({ ...server.spec, ...changes });
    const look = itemReader(tracker, secrets, clock)!;
    return (etag?: string) =>
      look(linkOf(server.page, [tracker])!.key, new AbortController().signal, etag, clock.uptime());
  }
  const answerWith = (status: number, headers = {}, body = '{}') => {
    server.respond = (_, response) => response.writeHead(status, headers).end(body);
  };

  for (const kind of kinds) {
    it(`of ${kind} tells open from closed, and leaves no connection`, async () => {
      const ask = await start(kind);
      assert.equal((await ask()).state, 'open');
      server.item.state = 'closed';
      assert.equal((await ask()).state, 'closed');
      await eventually(() => assert.equal(server.sockets.size, 0));
    });
  }

  it('gives Linear the key as a variable, and Jira Cloud a basic login', async () => {
    await (
      await start('linear')
    )();
    assert.deepEqual(JSON.parse(server.requests[0].body.toString()).variables, { id: 'ENG-7' });
    await server.stop();
    await (
      await start('jira', { token: 'on-call@example.com:abc' })
    )();
    assert.equal(server.requests[0].headers.authorization, `Basic ${btoa('on-call@example.com:abc')}`);
  });

  it('with an ETag takes "not modified" as still open, and sees the close', async () => {
    const ask = await start('github');
    const { etag } = await ask();
    assert.equal((await ask(etag)).state, 'open');
    assert.equal(server.requests[1].headers['if-none-match'], 'W/"0"');
    server.item.state = 'closed';
    assert.equal((await ask(etag)).state, 'closed');
  });

  const date = 'Wed, 01 Jan 2031 00:00:00 GMT';
  const then = Date.parse(date) + 90_000;
  const limited = JSON.stringify({ errors: [{ extensions: { code: 'RATELIMITED' } }] });
  for (const [kind, status, headers, body] of [
    ['github', 403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': then / 1000 }],
    ['github', 403, { 'retry-after': '90' }],
    ['gitlab', 429, { 'ratelimit-remaining': '0', 'ratelimit-reset': then / 1000 }],
    ['jira', 429, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': new Date(then).toISOString() }],
    ['jira', 429, { 'retry-after': new Date(then).toUTCString() }],
    ['linear', 400, { 'x-ratelimit-requests-remaining': '0', 'x-ratelimit-requests-reset': then }, limited],
    ['pagerduty', 429, { 'ratelimit-remaining': '0', 'ratelimit-reset': '90' }],
  ] as [Kind, number, object, string?][]) {
    it(`of ${kind} reads ${Object.keys(headers).at(-1)} against the tracker's own clock`, async () => {
      const ask = await start(kind);
      answerWith(status, { date, ...headers }, body);
      const { state, pauseMs, rateLimited } = await ask();
      assert.deepEqual(
        { state, pauseMs, rateLimited },
        { state: 'unreachable', pauseMs: 90_000, rateLimited: true },
      );
    });
  }

  it('waits an hour at most, whatever it is told', async () => {
    const ask = await start('github');
    answerWith(429, { 'retry-after': '9'.repeat(400) });
    assert.equal((await ask()).pauseMs, 3_600_000);
  });

  it('follows no redirect', async () => {
    const ask = await start('github');
    answerWith(301, { location: `${server.url}/elsewhere` });
    assert.match((await ask()).problem!, /redirects are not followed/);
    assert.equal(server.requests.length, 1);
  });

  for (const [status, body, problem] of [
    [401, `bad token ${token}`, /refused the token/],
    [404, '{"state":"closed"}', /no such item/],
    [500, '{"state":"closed"}', /answered 500/],
    [304, '', /answered 304/],
    [200, `<html>Sign in, ${token}</html>`, /not its API's/],
  ] as const) {
    it(`that answers ${status} ${body.slice(0, 9)} learns no state, and quotes nothing`, async () => {
      const ask = await start('github');
      answerWith(status, {}, body);
      const answer = await ask();
      assert.equal(answer.state, 'unreachable');
      assert.match(answer.problem!, problem);
      assert.ok(!JSON.stringify(answer).includes(token));
    });
  }

  it('hangs up on an endless answer', async () => {
    const ask = await start('github');
    server.respond = (_, response) => {
      const more = () => response.write(Buffer.alloc(65_536, ' '));
      response.on('drain', more);
      more();
    };
    assert.match((await ask()).problem!, /too large/);
    await eventually(() => assert.equal(server.sockets.size, 0));
  });

  it('gives up on an answer that stalls', async () => {
    const ask = await start('github');
    server.respond = (_, response) => response.write('{');
    const asked = ask();
    await eventually(() => assert.equal(server.requests.length, 1));
    clock.advance(15_000);
    assert.match((await asked).problem!, /did not answer within 15s/);
  });

  it('sends nothing under a certificate that is not trusted, and names the flag', async () => {
    const ask = await start('github', { ca: undefined });
    assert.match((await ask()).problem!, /not trusted.*--ca-file/);
    assert.equal(server.requests.length, 0);
  });

  it('goes through a proxy, which sees its own login and not the token', async () => {
    const seen: object[] = [];
    const proxy = createServer().on('connect', ({ headers }, socket) => {
      seen.push([headers['proxy-authorization'], headers.authorization]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const onward = connect(server.port, '127.0.0.1').on('error', () => socket.destroy());
      socket
        .on('error', () => onward.destroy())
        .pipe(onward)
        .pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    const ask = await start('github', {
      proxy: `http://me:pw@127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    });
    assert.equal((await ask()).state, 'open');
    assert.deepEqual(seen, [[`Basic ${btoa('me:pw')}`, undefined]]);
    proxy.close();
  });

  for (const [what, reply] of [
    ['hangs up', ''],
    ['wants a login', 'HTTP/1.1 407 Proxy Authentication Required\r\n\r\n'],
  ]) {
    it(`through a proxy that ${what} tries once`, async () => {
      let tries = 0;
      const proxy = createServer().on('connect', (_, socket) => {
        tries++;
        socket.end(reply);
      });
      await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
      const ask = await start('github', {
        proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
      });
      assert.match((await ask()).problem!, /connection failed.*--proxy/);
      assert.equal(tries, 1);
      proxy.close();
    });
  }
});
