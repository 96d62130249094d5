import assert from 'node:assert/strict';
import { placesOf, type TreeRow, update } from '../../../client/src/sidebar/rows';

const task = (...grants: TreeRow[]): TreeRow[] => [{ key: 'INC-1', label: 'INC-1', children: grants }];
const grant = (key: string, description = '0 calls'): TreeRow => ({ key, label: '30m left', description });

describe('a change to the sidebar’s rows', () => {
  it('redraws nothing if there is none', () => {
    assert.deepEqual(update(placesOf(task(grant('a'))), placesOf(task(grant('a')))), []);
  });

  it('redraws only the grant whose calls are counted, as the same place, so that Revoke still knows it', () => {
    const shown = placesOf(task(grant('a'), grant('b')));
    const [, place] = shown[0].children;
    const redrawn = update(shown, placesOf(task(grant('a'), grant('b', '1 call'))))!;
    assert.ok(redrawn.length === 1 && redrawn[0] === place);
    assert.equal(place.row.description, '1 call');
  });

  it('redraws the task that gains or loses a grant', () => {
    for (const grants of [[grant('a'), grant('b')], []]) {
      const shown = placesOf(task(grant('a')));
      assert.deepEqual(update(shown, placesOf(task(...grants))), placesOf(task(...grants)));
    }
  });

  it('redraws the list for a new order, or for a row that runs a command on a click', () => {
    const [a, b] = [grant('a'), grant('b')];
    assert.equal(update(placesOf([a, b]), placesOf([b, a])), undefined);
    const request = (left: string) => placesOf([{ ...grant('a', left), command: 'curfew.review' }]);
    assert.equal(update(request('59s'), request('58s')), undefined);
  });
});
