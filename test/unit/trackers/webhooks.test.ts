import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { Agent, request } from 'undici';
import { defineTracker } from '../../../server/src/features/trackers/definition';
import {
  type Webhook,
  type ReceiverAddress,
  type Receiver,
  startReceiver,
} from '../../../server/src/features/trackers/receiver';
import { isSigned, webhookFormats } from '../../../server/src/features/trackers/webhooks';
import { testCa } from '../../support/https-server';
import { hmac, webhookSecret } from '../../support/tracker';

const { github, pagerduty, generic } = webhookFormats as Required<typeof webhookFormats>;
const { tracker } = defineTracker({ name: 't', kind: 'github', project: 'acme' });
const at = '2031-04-18T16:00:00Z';

describe("a webhook's signature", () => {
  it("is accepted for GitHub's published example", () => {
    const headers = {
      'x-hub-signature-256': 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17',
    };
    assert.ok(isSigned(github, headers, Buffer.from('Hello, World!'), "It's a Secret to Everybody"));
  });

  it("is accepted if any of PagerDuty's several is right", () => {
    const headers = { 'x-pagerduty-signature': `v1=${hmac('{}', 'old')}, v1=${hmac('{}')}` };
    assert.ok(isSigned(pagerduty, headers, Buffer.from('{}'), webhookSecret));
  });

  it('is refused if absent, cut, padded, of other bytes or under another secret', () => {
    const good = `sha256=${hmac('{}')}`;
    const accepts = (given?: string) =>
      isSigned(generic, { 'x-curfew-signature': given }, Buffer.from('{}'), webhookSecret);
    const bad = [
      undefined,
      '',
      'sha256=',
      good.slice(0, -2),
      `${good}zz`,
      `${good.slice(0, -1)}é`,
      hmac('{}'),
    ];
    assert.deepEqual(
      [good, ...bad, `sha256=${hmac('{ }')}`, `sha256=${hmac('{}', 'other')}`].filter(accepts),
      [good],
    );
  });
});

describe("a webhook's body", () => {
  const item = (page: string) => ({ html_url: `https://github.com/${page}`, closed_at: at });
  const signal = (...keys: string[]) => ({ keys, closedAt: Date.parse(at) });

  it('from GitHub names a closed issue or pull request, as JSON or as a form', () => {
    const issue = JSON.stringify({ action: 'closed', issue: item('Acme/shop/issues/12') });
    const payload = JSON.stringify({ action: 'closed', pull_request: item('acme/shop/pull/13') });
    assert.deepEqual(github.read(issue, tracker), signal('acme/shop#12'));
    assert.deepEqual(
      github.read(new URLSearchParams({ payload }).toString(), tracker),
      signal('acme/shop#13'),
    );
  });

  it("from GitHub is ignored for a ping, a comment, a milestone or another owner's issue", () => {
    for (const event of [
      { zen: 'ping' },
      { action: 'created', issue: item('acme/shop/issues/12') },
      { action: 'closed', milestone: item('acme/shop/milestone/12') },
      { action: 'closed', issue: item('other/shop/issues/12') },
    ]) {
      assert.equal(github.read(JSON.stringify(event), tracker), 'ignored');
    }
  });

  it('from PagerDuty names a resolved incident by id and by number', () => {
    const body = (type: string) =>
      JSON.stringify({ event: { event_type: type, occurred_at: at, data: { id: 'Q1AB', number: 7 } } });
    assert.deepEqual(pagerduty.read(body('incident.resolved'), tracker), signal('Q1AB', '7'));
    assert.equal(pagerduty.read(body('incident.acknowledged'), tracker), 'ignored');
  });

  it('of the generic kind must say when the task closed, with a zone', () => {
    const read = (time?: string) =>
      generic.read(JSON.stringify({ event: 'task_closed', task: 'chg-1', closed_at: time }), tracker);
    assert.deepEqual(read('2031-04-18T18:00:00+02:00'), signal('CHG-1'));
    assert.deepEqual([read(), read('2031-04-18T16:00:00')], ['malformed', 'malformed']);
  });
});

describe('the receiver', () => {
  let receiver: Receiver | undefined;
  let delivered: Webhook[];
  afterEach(() => receiver?.close());

  async function start(place: Partial<ReceiverAddress> = {}) {
    delivered = [];
    const deliver = (delivery: Webhook) =>
      Promise.resolve(delivered.push(delivery)).then(() => 'accepted' as const);
    receiver = await startReceiver({ host: '127.0.0.1', port: 0, ...place }, deliver, assert.ifError);
    return `${place.tls ? 'https' : 'http'}://127.0.0.1:${receiver.port}`;
  }

  it("hands over the tracker's name and the very bytes, over TLS too", async () => {
    const { cert, key } = testCa().server;
    const body = Buffer.from([0xff, 0xfe, 0x20, 0x0a]);
    const dispatcher = new Agent({ connect: { ca: testCa().cert } });
    const response = await request(`${await start({ tls: { cert, key } })}/hub?x=1`, {
      method: 'POST',
      body,
      dispatcher,
    });
    assert.equal(response.statusCode, 202);
    assert.deepEqual([delivered[0].tracker, delivered[0].body], ['hub', body]);
  });

  it('refuses a GET, and a body over the limit whether or not its length is stated', async () => {
    const url = `${await start()}/hub`;
    const large = Buffer.alloc(1024 * 1024 + 1);
    const stalled = (chunk: Buffer) => {
      const body = new PassThrough();
      body.write(chunk);
      return body;
    };
    assert.equal((await request(url)).statusCode, 405);
    const headers = { 'content-length': String(large.length) };
    assert.equal(
      (await request(url, { method: 'POST', headers, body: stalled(Buffer.from('{')) })).statusCode,
      413,
    );
    assert.equal((await request(url, { method: 'POST', body: stalled(large) })).statusCode, 413);
    assert.deepEqual(delivered, []);
  });

  it('says why it cannot start: no TLS beyond loopback, a wrong key, a port in use', async () => {
    await assert.rejects(start({ host: '0.0.0.0' }), /takes TLS/);
    await assert.rejects(start({ tls: { cert: testCa().server.cert, key: testCa().key } }), /cannot be used/);
    await start();
    await assert.rejects(start({ port: receiver!.port }), /EADDRINUSE/);
  });
});
