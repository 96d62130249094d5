/** The extension in a real VS Code, and its timeline on a ledger that real calls wrote. */
import type { Frame } from 'playwright-core';
import { type Desk, startDesk } from '../support/editor/desk';
import { interleave } from './measure';
import { medians, note, target } from './report';
import { staged } from './stage';

const callsInGrant = 1000;
const atOnce = 20;

async function fill(desk: Desk, records: number) {
  const url = `${desk.production.api.url}/checkout/status`;
  while ((await desk.overview()).records < records) {
    const { grant } = await desk.granted();
    const caller = async () => {
      for (let made = 0; made < callsInGrant / atOnce; made++)
        await desk.agent.request('call/http', { grant, method: 'GET', url });
    };
    await Promise.all(Array.from({ length: atOnce }, caller));
    await desk.admin.request('grant/revoke', { grant });
  }
}

/** Resolves with the time of the first frame in which lanes and rows are drawn. */
const drawn = (frame: Frame) =>
  frame.evaluate(async () => {
    const has = (selector: string) => document.querySelector(selector) !== null;
    do await new Promise(requestAnimationFrame);
    while (!has('.lane') || !has('.rows .what'));
    return Date.now();
  });

async function open({ window }: Desk) {
  await window.tidy();
  const start = Date.now();
  await window.agent.run('curfew.openTimeline');
  const frame = await window.webview('curfew-timeline');
  const ms = (await drawn(frame)) - start;
  await frame.locator('main[aria-busy=false]').waitFor();
  return { frame, ms, wholeMs: Date.now() - start };
}

/** Scrolls three rows in each frame, as a quick wheel does. */
const scroll = (frame: Frame) =>
  frame.evaluate(async () => {
    const rows = document.querySelector('.rows')!;
    const gaps: number[] = [];
    let blank = 0;
    for (let last = await new Promise(requestAnimationFrame); gaps.length < 600;) {
      rows.scrollTop += 66;
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
      const { left, bottom } = rows.getBoundingClientRect();
      if (
        !document
          .elementFromPoint(left + 9, bottom - 9)
          ?.closest('.row')
          ?.querySelector('.what')
      )
        blank++;
    }
    return { gaps, blank };
  });

async function jump(frame: Frame, share: number) {
  const start = await frame.evaluate(async (to) => {
    const [rows, now] = [document.querySelector('.rows')!, Date.now()];
    const ranged = new Promise((resolve) => rows.addEventListener('rangeChanged', resolve, { once: true }));
    rows.scrollTop = rows.scrollHeight * to;
    await ranged;
    return now;
  }, share);
  return (await drawn(frame)) - start;
}

/** As VS Code itself reports it, which includes loading the extension's code. */
async function activation({ window }: Desk, view: string) {
  await window.agent.run(`workbench.view.${view}`);
  await window.reload();
  await window.status.waitFor();
  await window.run('Developer: Show Running Extensions');
  const row = window.page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Curfew' });
  const ms = parseInt(/(\d+)ms/.exec(await row.locator('.activation-time').innerText())![1]);
  await window.tidy();
  return ms;
}

export async function editor() {
  const desk = await staged(startDesk());
  // With Curfew's view open it is the first extension to activate, while the window is still drawing.
  const starts = {
    'with the Explorer open': () => activation(desk, 'explorer'),
    "with Curfew's view open": () => activation(desk, 'extension.curfew'),
  };
  const p50 = medians(await interleave(starts, { rounds: 7, warmUp: 0 }), 'ms');
  for (const [name, ms] of Object.entries(p50)) target(`Activation, ${name}`, ms, 'ms', '<', 100);

  await fill(desk, 100_000);
  const opens: Awaited<ReturnType<typeof open>>[] = [];
  while (opens.length < 5) opens.push(await open(desk));
  const { frame } = opens.at(-1)!;
  const { gaps, blank } = await scroll(frame);
  const jumps: number[] = [];
  for (const share of [0.9, 0.2, 0.6, 0.4, 0.75]) jumps.push(await jump(frame, share));
  const times = medians(
    {
      opening: opens.map(({ ms }) => ms),
      'with 10,000 records read': opens.map(({ wholeMs }) => wholeMs),
      'a frame': gaps,
      'a far jump': jumps,
    },
    'ms',
  );
  note('frames with a blank row', `${blank} of ${gaps.length}`);
  target('Timeline, 100,000 records: opening', times.opening, 'ms', '≤', 1000);
  target('Timeline, 100,000 records: a frame while scrolling', times['a frame'], 'ms', '≤', 17);
}
