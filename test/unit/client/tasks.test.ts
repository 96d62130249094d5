import assert from 'node:assert/strict';
import { holdRows } from '../../../client/src/sidebar/holds';
import { requestRows } from '../../../client/src/sidebar/requests';
import { placesOf, type Row } from '../../../client/src/sidebar/rows';
import { statusOf } from '../../../client/src/sidebar/status';
import { taskRows } from '../../../client/src/sidebar/tasks';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import { endedWords } from '../../../server/src/words/grant';
import { eventually } from '../../support/eventually';
import { rig } from '../grants/rig';

describe('the sidebar, given a broker’s overview', () => {
  const t = rig();
  async function drawn<T>(draw: (overview: Overview, now: number) => T) {
    const overview = await t.broker.person.request('overview/read', {});
    return draw(overview, Date.parse(overview.now));
  }
  const status = () => drawn((overview, now) => statusOf('ready', overview, now)!.text);
  const textOf = ({ label, description }: Row) => [label, description].filter(Boolean).join(', ');
  const ask = () =>
    t.agent.request('grant/request', {
      ...{ task: 'INC-1', purpose: 'Look', duration: '5m', allow: ['ops GET /status'], wait_ms: 0 },
    });

  it('has one row for a task that is spelled in two ways, and an id for each row under it', async () => {
    await t.grant({ task: 'OPS-77' });
    await t.grant({ task: 'ops-77' });
    const rows = await drawn(taskRows);
    assert.deepEqual(rows.map(textOf), ['ops-77, 2 live grants · production']);
    assert.equal(new Set(placesOf(rows)[0].children.map(({ id }) => id)).size, 6);
  });

  it('puts the environment before the purpose, for a request and for a grant', async () => {
    const { grant } = await ask();
    assert.deepEqual((await drawn(requestRows)).map(textOf), ['production · Look, INC-1 · lapses in 10m']);
    await t.broker.approve(grant);
    assert.equal(textOf((await drawn(taskRows))[0].children![0]), '5m left, production · 0 calls · Look');
  });

  it('shows a waiting call by its target and path', async () => {
    await t.call(await t.grant({ ask: ['ops POST /restart'] }), 'POST /restart');
    assert.equal((await drawn(requestRows))[0].label, 'production · ops POST /restart');
  });

  it('does not show a grant as usable once its calls are used up', async () => {
    await t.grant({ task: 'INC-2' });
    const grant = await t.grant({ max_calls: 1, duration: '5m' });
    assert.equal(await status(), '2 grants, 5m');
    await t.call(grant);
    const { label, icon, kind } = (await drawn(taskRows))[0].children![0];
    assert.deepEqual([label, icon![1], kind], ['No calls left', 'list.warningForeground', 'grant.active']);
    assert.equal(await status(), '1 grant, 30m · 1 grant out of calls');
  });

  it('shows five of a grant’s many rules, and the rest in a tooltip', async () => {
    await t.grant({ allow: Array.from({ length: 8 }, (_, n) => `ops GET /${n}`) });
    const { children } = (await drawn(taskRows))[0];
    assert.equal(children!.length, 8);
    const { label, tooltip } = children!.at(-1)!;
    assert.deepEqual([label, tooltip], ['3 more rules', ['GET /5 · ops', 'GET /6 · ops', 'GET /7 · ops']]);
  });

  it('names the agent of a stopped run, also after it has exited', async () => {
    const { run, actor } = await t.show(await t.grant());
    await t.broker.person.request('stop/engage', { run, reason: 'It loops' });
    t.agent.exit();
    await t.broker.restart();
    await eventually(async () => {
      t.broker.clock.advance(500);
      assert.deepEqual((await t.broker.person.request('overview/read', {})).runs, []);
    });
    assert.deepEqual((await drawn(requestRows)).map(textOf), [`Stopped: ${actor}, It loops`]);
  });

  it('opens the timeline on what a capture covers', () => {
    const capture = {
      case: 'SEC-1',
      readers: [],
      expires_at: '',
      review_at: '',
      selector: { task: 'INC-1' },
    };
    const [{ command, argument }] = holdRows({ captures: [capture] } as unknown as Overview, 0);
    assert.deepEqual([command, argument], ['curfew.openTimeline', { kind: 'task', key: 'INC-1' }]);
  });

  it('counts grants and requests apart when they end together', async () => {
    const { run } = await t.show(await t.grant());
    await Promise.all([ask(), ask()]);
    const { grants } = await t.broker.person.request('run/revoke', { run });
    assert.equal(endedWords(grants), 'Ended 1 grant and 2 waiting requests.');
    assert.equal(endedWords([{ withheld: true }]), 'Grants and waiting requests ended: 1.');
  });
});
