import assert from 'node:assert/strict';
import { placesOf, type TreeRow, TreeRows } from '../../../client/src/sidebar/rows';

const task = (...grants: TreeRow[]): TreeRow[] => [{ key: 'INC-1', label: 'INC-1', children: grants }];
const grant = (key: string, description = '0 calls'): TreeRow => ({ key, label: '30m left', description });

function drawn(rows: TreeRow[]) {
  const tree = new TreeRows();
  tree.set(rows);
  tree.fetch();
  return tree;
}

describe('a change to the sidebar’s rows', () => {
  it('redraws nothing if there is none', () => {
    assert.deepEqual(drawn(task(grant('a'))).set(task(grant('a'))), []);
  });

  it('redraws only the grant whose calls are counted, as the same place, so that Revoke still knows it', () => {
    const tree = drawn(task(grant('a'), grant('b')));
    const [, place] = tree.fetch()[0].children;
    const redrawn = tree.set(task(grant('a'), grant('b', '1 call')))!;
    assert.ok(redrawn.length === 1 && redrawn[0] === place);
    assert.equal(place.row.description, '1 call');
  });

  it('redraws the task that gains or loses a grant', () => {
    for (const grants of [[grant('a'), grant('b')], []])
      assert.deepEqual(drawn(task(grant('a'))).set(task(...grants)), placesOf(task(...grants)));
  });

  it('redraws the list for a new order, or for a row that runs a command on a click', () => {
    const [a, b] = [grant('a'), grant('b')];
    assert.equal(drawn([a, b]).set([b, a]), undefined);
    const request = (left: string) => [{ ...grant('a', left), command: 'curfew.review' }];
    assert.equal(drawn(request('59s')).set(request('58s')), undefined);
  });

  it('redraws the list once for all that changes before VS Code fetches it, and again for what comes after', () => {
    const tree = drawn([]);
    const latest = [grant('a', '1 call'), grant('b')];
    assert.equal(tree.set([grant('a')]), undefined);
    assert.deepEqual(tree.set(latest), []);
    assert.deepEqual(tree.fetch(), placesOf(latest));
    assert.equal(tree.set([]), undefined);
  });
});
