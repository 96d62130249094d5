import assert from 'node:assert/strict';
import type { Desk } from '../support/editor/desk';
import { useDesk } from '../support/editor/shared-desk';
import { eventually } from '../support/eventually';

describe('Run Retention Now', () => {
  let desk: Desk;
  useDesk((started) => (desk = started));

  it('shows in its dry run what a live grant keeps as needed', async () => {
    const { admin, window } = desk;
    const { grant } = await desk.granted();
    await desk.agent.request('call/http', {
      grant,
      method: 'GET',
      url: `${desk.production.api.url}/checkout/status`,
    });
    await admin.request('retention/set', { classes: { action: { period: '1s' } } });
    try {
      await eventually(async () => {
        const { classes } = await admin.request('retention/run', { dry_run: true });
        assert.equal(classes.find((each) => each.class === 'action')?.needed, 2);
      });
      await window.run('Curfew: Run Retention Now');
      await window.dialog.getByText(/Records of calls: .*2 kept as needed/).waitFor();
      await window.screenshot('retention-dry-run');
      await window.page.keyboard.press('Escape');
    } finally {
      await admin.request('retention/set', { classes: { action: { period: '400d' } } });
    }
  });
});
