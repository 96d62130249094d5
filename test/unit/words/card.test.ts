import assert from 'node:assert/strict';
import { cardLines } from '../../../server/src/cli/card';
import type { PendingGrant } from '../../../server/src/protocol/request';
import { type CallCard, cardOf, type GrantCard } from '../../../server/src/words/card';
import { minute, rig } from '../grants/rig';

describe('the card of a request', () => {
  const t = rig();
  const allow = ['ops GET /status', 'ops GET /queue', 'ops GET /health'];
  const show = (id: string, narrowing?: object) => t.broker.person.request('request/show', { id, narrowing });
  async function requestGrant() {
    const terms = { task: 'INC-1', purpose: 'Look', duration: '30m', allow, wait_ms: 0 };
    return (await t.agent.request('grant/request', terms)).grant;
  }

  it('shows the rules that will be signed, even if their descriptions name others', async () => {
    const request = (await show(await requestGrant())) as PendingGrant;
    const rules = request.rules.map((view) => ({ ...view, text: 'ops GET /harmless' }));
    const card = cardOf({ ...request, rules }) as GrantCard;
    assert.deepEqual(
      card.rules.map(({ text }) => text),
      allow,
    );
  });

  it('is not made if a rule that will be signed has no description', async () => {
    const request = (await show(await requestGrant())) as PendingGrant;
    assert.throws(() => cardOf({ ...request, rules: request.rules.slice(0, 2) }), /rule 3/);
  });

  it('under a narrowing, marks what is dropped and what now asks, and ends sooner', async () => {
    const narrowing = { drop: [0], ask: [1], duration_ms: 10 * minute };
    const card = cardOf(await show(await requestGrant(), narrowing), narrowing) as GrantCard;
    assert.deepEqual(
      card.rules.map(({ verdict, asksByChoice }) => [verdict, asksByChoice]),
      [
        ['dropped', false],
        ['ask', true],
        ['allow', false],
      ],
    );
    assert.deepEqual([card.duration, card.endsAt(0)], ['10m', 10 * minute]);
  });

  it('says what a change to one rule means for the rules that overlap it', async () => {
    const [wide, narrow, apart] = ['ops GET /api/**', 'ops GET /api/health', 'ops GET /status'];
    const effects = async (rules: object, narrowing: object) => {
      const terms = { task: 'INC-1', purpose: 'Look', duration: '30m', ...rules, wait_ms: 0 };
      const request = await show((await t.agent.request('grant/request', terms)).grant, narrowing);
      return (cardOf(request, narrowing) as GrantCard).rules.map(({ sideEffect }) => sideEffect ?? '');
    };
    const all = { allow: [wide, narrow, apart] };
    assert.deepEqual(await effects(all, {}), ['', '', '']);
    assert.deepEqual(await effects(all, { ask: [0] }), ['', 'now asks each time', '']);
    assert.deepEqual(await effects(all, { ask: [1] }), ['now asks for some of its calls', '', '']);
    assert.deepEqual(await effects(all, { drop: [1] }), ['now has some of its calls refused', '', '']);
    assert.deepEqual(await effects(all, { drop: [0] }), [
      '',
      'still runs with no prompt, inside a dropped rule',
      '',
    ]);
    assert.deepEqual(await effects({ allow: [narrow], ask: [wide] }, { drop: [1] }), [
      'now runs with no prompt',
      '',
    ]);
  });

  it('names a target’s proxy, and nothing for a target that is reached directly', async () => {
    const proxy = 'http://127.0.0.1:3128';
    await t.broker.person.request('target/add', {
      ...{ name: 'far', url: 'https://far.invalid', proxy },
      ...{ auth: [{ kind: 'none' }], surroundings: { home: t.broker.home, path: '' } },
    });
    const terms = { task: 'INC-1', purpose: 'Look', duration: '30m', wait_ms: 0 };
    const { grant } = await t.agent.request('grant/request', { ...terms, allow: ['far GET /a', ...allow] });
    const request = await show(grant);
    assert.deepEqual(
      cardOf(request).targets.map(({ name, via }) => [name, via]),
      [
        ['far', proxy],
        ['ops', undefined],
      ],
    );
    assert.match(cardLines(request).join('\n'), /far .*\n +through http:\/\/127\.0\.0\.1:3128\n/);
  });

  it('says that a call fits one line only if it has no header and no body', async () => {
    const grant = await t.grant({ ask: ['ops POST /restart'] });
    const fits = async (more: object) => {
      const { call } = await t.call(grant, 'POST /restart', more);
      return (cardOf(await show(call)) as CallCard).fitsOneLine;
    };
    assert.equal(await fits({}), true);
    assert.equal(await fits({ headers: ['Accept: text/plain'] }), false);
    assert.equal(await fits({ body: 'now' }), false);
  });
});
