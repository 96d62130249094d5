import assert from 'node:assert/strict';
import { summarize } from '../../../client/src/approvals/summary';
import { cardLines as card } from '../../../server/src/cli/card';
import { Recorder } from '../../../server/src/core/recorder';
import { grantText } from '../../../server/src/fronts/mcp/grant-reply';
import { eventually } from '../../support/eventually';
import { webhookSecret } from '../../support/tracker';
import { rig } from './rig';

const shop = { name: 'shop', project: 'acme/shop', patterns: ['GH-\\d+'] };

describe('whether closing the item ends a grant', () => {
  const t = rig();

  async function assertSaid(task: string, ends: boolean, words: string) {
    const terms = { task, purpose: 'Mend it', duration: '5m', allow: ['ops GET /status'], wait_ms: 0 };
    const answer = await t.agent.request('grant/request', terms);
    const request = await t.broker.person.request('request/show', { id: answer.grant });
    const notification = summarize(request, 'on-call', t.broker.clock.now()).text;
    for (const text of [card(request).join('\n'), notification, grantText(answer)])
      assert.ok(text.includes(words), text);
    assert.deepEqual([answer.tracking?.ends_grant, request.tracking?.ends_grant], [ends, ends]);
  }

  it('is said in the terminal, the notification and the answer to the agent, with the reason if not', async () => {
    await assertSaid('GH-12', false, 'will not end this grant: no tracker is set up.');
    await t.addTracker('github', shop);
    await assertSaid('Fix checkout GH-12', true, 'Closing acme/shop#12 in shop ends this grant.');
    await assertSaid('Fix checkout', false, 'the task has no key or URL that a tracker knows.');
    await assertSaid(
      'Fix GH-12, after GH-3',
      true,
      'Closing acme/shop#3 in shop will not end this grant: only the first',
    );
  });

  it('depends on the receiver, for a tracker that is not polled', async () => {
    await t.addTracker('github', { ...shop, every: 'never', webhook_secret: webhookSecret });
    await assertSaid('GH-12', false, 'no webhook receiver is listening');
    await t.broker.person.request('receiver/on', {});
    await assertSaid('GH-12', true, 'Closing acme/shop#12 in shop ends this grant.');
  });

  it("is said on a held call's card, as things are when it is shown", async () => {
    const tracker = await t.addTracker('github', shop);
    const grant = await t.grant({ task: 'outage', ask: ['ops POST /restart'] });
    const { call: id } = await t.call(grant, 'POST /restart');
    const shown = async () => card(await t.broker.person.request('request/show', { id })).join('\n');
    assert.match(await shown(), /will not end this grant/);
    await tracker.stop();
    await t.broker.person.request('task/link', { task: 'outage', item: 'GH-12' });
    await eventually(async () => assert.match(await shown(), /ends this grant. Curfew cannot read shop/));
  });

  it('holds for an item at the end of the task, and not for a grant of the first release on the same task', async () => {
    const { item } = await t.addTracker('github', shop);
    const task = 'Fix checkout GH-12';
    const record = Reflect.get(Recorder.prototype, 'record');
    Recorder.prototype.record = function (event) {
      return record.call(this, { ...event, links_any_word: undefined } as typeof event);
    };
    const old = await t.grant({ task }).finally(() => (Recorder.prototype.record = record));
    const current = await t.linkedGrant({ task });
    assert.match((await t.show(old)).tracking!.words, /will not end this grant: when it was requested/);
    item.state = 'closed';
    await t.broker.restart();
    assert.equal((await t.call(current)).reason, 'grant_ended');
    assert.equal((await t.call(old)).outcome, 'ok');
  });
});

describe("a tracker's outage", () => {
  const t = rig();
  const outages = async (since?: string) =>
    (await t.broker.person.request('review/read', { since })).tracker_outages;
  const spans = (...expected: (string | undefined)[][]) =>
    eventually(async () => {
      const found = (await outages()).map(({ began_at, ended_at }) => [
        began_at.slice(14, 19),
        ended_at?.slice(14, 19),
      ]);
      assert.deepEqual(found, expected);
    });

  it('is in the review once, across a restart, until the tracker answers or the grant ends', async () => {
    const tracker = await t.addTracker('jira');
    const fail = () => (tracker.respond = (_, response) => response.writeHead(503).end());
    const grant = await t.linkedGrant();
    await t.grant({ task: 'unrelated' });
    await spans();
    fail();
    await t.poll();
    await spans(['00:30', undefined]);
    const [{ key, problem, ...outage }] = await outages();
    assert.deepEqual([outage.grant, key, problem], [grant, 'INC-482', 'It answered 503.']);

    await t.broker.restart();
    await t.call(grant);
    tracker.respond = tracker.asUsual;
    await t.poll();
    await spans(['00:30', '01:00']);

    fail();
    await t.poll();
    t.broker.clock.advance(10_000);
    await t.broker.person.request('grant/revoke', { grant });
    await spans(['00:30', '01:00'], ['01:30', '01:40']);
    assert.equal((await outages('5s')).length, 1);
  });
});
