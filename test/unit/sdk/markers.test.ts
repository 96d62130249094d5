import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import { MarkerFolder } from '../../../server/src/sdk/markers';
import { scratch } from '../../support/scratch';

describe('the list of markers', () => {
  let folder: string, markers: MarkerFolder, now: number;

  beforeEach(async () => {
    const home = scratch();
    [folder, markers, now] = [join(home, 'markers'), new MarkerFolder(home), 0];
    await markers.makeSpares();
    mock.method(performance, 'now', () => now);
  });
  afterEach(() => mock.restoreAll());

  function listAt(...times: number[]) {
    return times.map((time) => ((now = time), markers.list())).at(-1);
  }

  it('shows a new marker at the very next look, after the folder was long unchanged', () => {
    listAt(0, 5000, 5001, 5002);
    fs.writeFileSync(join(folder, 'new.marker'), '');
    assert.deepEqual(listAt(5002), ['new.marker']);
  });

  it('shows a marker in a folder that has taken the first one’s place', () => {
    listAt(0, 5000);
    fs.rmSync(folder, { recursive: true });
    fs.mkdirSync(folder);
    fs.writeFileSync(join(folder, 'new.marker'), '');
    assert.deepEqual(listAt(5000), ['new.marker']);
  });

  for (const [when, times] of Object.entries({
    'soon after another change, which its time may not show': [0, 1999, 1999],
    'to a folder that keeps no times, once the last listing is old': [0, 5000, 5050],
    'just after a look, with the clock set back to the folder’s last change': [0, 5000, 5000],
  })) {
    it(`shows a marker that is added ${when}`, () => {
      const frozen = fs.statSync(folder);
      mock.method(fs, 'statSync', () => frozen);
      listAt(times[0], times[1]);
      fs.writeFileSync(join(folder, 'new.marker'), '');
      assert.deepEqual(listAt(times[2]), ['new.marker']);
    });
  }
});
