import type { Window } from './editor/window';

export type TimelinePage = Awaited<ReturnType<typeof timelineIn>>;

/** The timeline that is on show in a window. */
export async function timelineIn(window: Window) {
  const frame = await window.webview('curfew-timeline');
  const pane = frame.getByRole('complementary');
  const box = frame.getByRole('textbox', { name: 'Search' });
  return {
    frame,
    pane,
    box,
    rows: (name?: RegExp) => frame.getByRole('listbox', { name: 'Records' }).getByRole('option', { name }),
    click: (name: string | RegExp) => frame.getByRole('button', { name }).first().click(),
    async search(text: string) {
      await box.fill(text);
      await frame.locator('main[aria-busy=false]').waitFor();
    },
    /** Waits until the count under the list starts so. */
    tally: (start: string) => frame.locator('.tally', { hasText: new RegExp(`^${start}\\b`) }).waitFor(),
    shows: (text: string | RegExp) => pane.filter({ hasText: text }).waitFor(),
    async choose(menu: string, option: string) {
      await frame.getByRole('combobox', { name: menu }).click();
      await frame.getByRole('option', { name: option, exact: true }).click();
    },
  };
}
