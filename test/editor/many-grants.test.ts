import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import type { Window } from '../support/editor/window';
import { eventually } from '../support/eventually';
import type { McpAgent } from '../support/mcp-client';
import { startNamedAgent } from '../support/named-agent';

describe('editor: five grants of three agents over three tasks', function () {
  this.timeout(240_000);
  let desk: Desk;
  const agents: Record<string, McpAgent> = {};
  useDesk((shared) => (desk = shared));
  before(async () => {
    for (const name of ['triage', 'deploy', 'billing'])
      agents[name] = await startNamedAgent(desk.home, `${name}.cjs`);
  });
  after(() => Promise.all(Object.values(agents).map((agent) => agent.close())));

  /** In the order of the view, which has the newest first. */
  const grants = [
    ['PAY-9', 'billing', 'Find the double charge', 'GET /invoices/*'],
    ['OPS-77', 'deploy', 'Watch the rollout', 'GET /rollout'],
    ['OPS-77', 'triage', 'Compare error rates', 'GET /errors'],
    ['INC-900', 'deploy', 'Check the last release', 'GET /releases/*'],
    ['INC-900', 'triage', 'Read the queue depth', 'GET /queue'],
  ];
  const expected = grants.flatMap(([task, agent, purpose, rule], place) => [
    ...(grants[place - 1]?.[0] === task ? [] : [task]),
    ...[purpose, `${agent}.cjs`, rule],
  ]);

  const showsThem = (window: Window) =>
    eventually(async () => {
      const labels = await window.sidebar
        .getByRole('tree', { name: 'Tasks' })
        .getByRole('treeitem')
        .evaluateAll((rows) =>
          rows
            .sort((a, b) => Number(a.dataset.index) - Number(b.dataset.index))
            .map((row) => row.ariaLabel ?? ''),
        );
      // Tasks that other tests have left come after these.
      const found = expected.map((text, place) => (labels[place]?.includes(text) ? text : labels[place]));
      assert.deepEqual(found, expected);
    });

  it('keep their own agent and rules in two windows, through a reload and a change of theme', async () => {
    const second = await desk.editor.open();
    const windows = [desk.window, second];
    const errors: string[] = [];
    try {
      for (const { page } of windows) {
        page.on('console', (message) => errors.push(message.text()));
        page.on('pageerror', ({ message }) => errors.push(message));
        await page.setViewportSize({ width: 1280, height: 1200 });
      }
      await second.openSidebar();
      for (const [task, agent, purpose, rule] of grants.toReversed()) {
        const terms = { task, purpose, duration: '30m', allow: [`ops ${rule}`] };
        const asking = agents[agent].call('request_access', terms);
        await eventually(async () => {
          const { requests } = await desk.admin.request('request/list', {});
          const request = requests.find((each) => each.kind === 'grant' && each.content.purpose === purpose);
          assert.ok(request);
          await desk.approver.approve(request);
        });
        await asking;
      }
      for (const window of windows) await showsThem(window);

      await second.reload();
      await showsThem(second);
      await second.screenshot('many-grants');
      await desk.window.setTheme('light');
      for (const window of windows) await showsThem(window);
      await desk.window.setTheme('dark');
      assert.deepEqual(
        errors.filter((text) => /tree (node|item)/i.test(text)),
        [],
      );
    } finally {
      await second.close();
      await desk.window.page.setViewportSize({ width: 1280, height: 800 });
    }
  });
});
