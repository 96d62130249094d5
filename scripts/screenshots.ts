// Takes the README's pictures from the packaged extension, in a real VS Code, with a real broker and targets.
// Usage: npm run screenshots [-- --all]     --all also saves every theme and width under .artifacts/
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { incidentTerms, logFolder, workIncident } from '../test/support/busy-incident';
import { type Desk, startDesk } from '../test/support/editor/desk';
import type { Window } from '../test/support/editor/window';
import type { McpAgent } from '../test/support/mcp-client';
import { startNamedAgent } from '../test/support/named-agent';
import { repo } from '../test/support/programs';
import { timelineIn } from '../test/support/timeline-page';

const wide = { width: 1280, height: 860 };
const narrow = { width: 720, height: 860 };

async function save(window: Window, name: string) {
  await window.page.mouse.move(wide.width / 3, 12);
  await pause(500);
  await window.page.screenshot({ path: join(repo, 'media', 'screenshots', `${name}.png`) });
}

async function saveEveryLook(window: Window, name: string) {
  if (!process.argv.includes('--all')) return;
  for (const theme of ['light', 'contrast', 'dark'] as const) {
    await window.setTheme(theme);
    for (const size of [narrow, wide]) {
      await window.page.setViewportSize(size);
      await pause(1000);
      await window.screenshot(`${name}-${theme}-${size.width}`);
    }
  }
}

async function play(desk: Desk, agent: McpAgent, other: McpAgent) {
  const { window, production, approver, admin } = desk;
  const approve = async (id: string, transcript = false) =>
    approver.approve(await admin.request('request/show', { id }), undefined, { transcript });
  const ask = async (who: McpAgent, terms: object) =>
    (await who.call('request_access', { ...terms, no_wait: true })).fields.grant;
  const get = (who: McpAgent, grant: string, path: string) =>
    who.call('http', { grant, method: 'GET', url: production.api.url + path });

  await window.page.setViewportSize(wide);
  const audit = await ask(other, {
    task: 'OPS-217',
    purpose: 'Check the queue after the deploy',
    duration: '1h',
    allow: ['ops GET /checkout/queue'],
  });
  await approve(audit);
  await window.tidy();

  const logs = logFolder();
  const grant = await ask(agent, incidentTerms('INC-482', logs));
  await window.page.setViewportSize({ ...wide, height: 1240 });
  await window.toast('INC-482').waitFor();
  await window.agent.run('curfew.review', grant);
  const card = await window.webview('curfew-card h1');
  await card.locator('vscode-button:not([disabled])', { hasText: 'Approve' }).waitFor();
  await save(window, 'approval');
  await window.page.setViewportSize(wide);
  await saveEveryLook(window, 'grant');
  await window.tidy();
  await approve(grant, true);

  // The pauses are an agent's time to think, which spreads its calls along the timeline.
  await workIncident(desk, agent, { grant, logs }, async (made) => {
    if (made % 45 === 0) await get(other, audit, '/checkout/queue');
    if (made % 35 === 34 || made > 290) await pause(1500);
  });
  await admin.request('task/close', { task: 'INC-482' });
  await pause(1500);
  await get(agent, grant, '/checkout/status');

  await window.tidy();
  await window.run('Curfew: Open Timeline');
  const timeline = await timelineIn(window);
  await timeline.click(/^Reveal$/);
  await timeline.rows(/in_123\/void/).waitFor();
  await timeline.click('Verify Now');
  await timeline.frame.getByText(/^Verified/).waitFor();
  await window.agent.run('notifications.clearAll');
  await save(window, 'timeline');
  await saveEveryLook(window, 'timeline');
  await timeline.search('void');
  await timeline.tally('4 rows');
  await timeline.rows(/in_123\/void/).click();
  await timeline.click('Show Transcript');
  await timeline.shows('card declined');
  await save(window, 'transcript');
  await saveEveryLook(window, 'transcript');
}

async function main() {
  const desk = await startDesk();
  const agents = await Promise.all([
    startNamedAgent(desk.home, 'triage-bot'),
    startNamedAgent(desk.home, 'deploy-bot'),
  ]);
  try {
    await play(desk, ...agents);
  } finally {
    await Promise.all(agents.map((agent) => agent.close()));
    await desk.stop();
  }
}

void main().then(() => process.exit());
