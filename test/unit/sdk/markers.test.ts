import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import { MarkerFolder } from '../../../server/src/sdk/markers';
import { eventually } from '../../support/eventually';
import { scratch } from '../../support/scratch';

describe('the list of markers', () => {
  let folder: string, markers: MarkerFolder, now: number, listings: () => number;

  beforeEach(async function () {
    if (process.platform === 'win32') this.skip();
    const home = scratch();
    [folder, markers, now] = [join(home, 'markers'), new MarkerFolder(home), 0];
    await markers.makeSpares();
    // The file system's own clock moves on, as it would have by the times that the tests set.
    await eventually(() => assert.ok(Date.now() > fs.statSync(folder).ctimeMs + 20));
    mock.method(performance, 'now', () => now);
    const readdir = mock.method(fs, 'readdirSync').mock;
    listings = () => readdir.callCount();
  });
  afterEach(() => mock.restoreAll());

  function listAt(...times: number[]) {
    return times.map((time) => ((now = time), markers.list())).at(-1);
  }

  it('is read once while the folder is unchanged, and shows a new marker at the very next look', () => {
    listAt(0, 5000, 5001, 5002);
    assert.equal(listings(), 2);
    fs.writeFileSync(join(folder, 'new.marker'), '');
    assert.deepEqual(listAt(5002), ['new.marker']);
  });

  for (const [when, times] of Object.entries({
    'soon after another change, which its time may not show': [0, 1999, 1999],
    'to a folder that keeps no times, once the last listing is old': [0, 5000, 5050],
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
