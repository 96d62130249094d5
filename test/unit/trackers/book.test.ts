import assert from 'node:assert/strict';
import { SavedTrackers } from '../../../server/src/features/trackers/saved';

describe('the book of trackers', () => {
  const jira = { name: 'jira', kind: 'jira', url: 'https://one.example', patterns: [], webhooks: false };
  const saved = (definition = jira) => ({ kind: 'tracker_saved', tracker: 'jira', definition, secret: 's' });
  const linked = (task: string, key: string) => ({ kind: 'task_linked', task, tracker: 'jira', key });

  /** As a later broker would find it, from a snapshot. Records are numbered from 0. */
  function bookAfter(...events: { kind: string; [field: string]: unknown }[]) {
    const [book, loaded] = [new SavedTrackers(), new SavedTrackers()];
    events.forEach((event, seq) =>
      book.apply({ seq, time: '', hash: '', class: 'grant', erased: [], event }),
    );
    loaded.load(JSON.parse(JSON.stringify(book.save())));
    return loaded;
  }

  it('keeps nothing of a link or a delivery whose record was erased', () => {
    const book = bookAfter(
      saved(),
      linked('old-task', 'OLD-1'),
      { kind: 'webhook_received', digest: 'old' },
      linked('New-Task', 'NEW-1'),
      { kind: 'webhook_received', digest: 'new' },
      { kind: 'erasure', class: 'grant', ranges: [[1, 2]] },
    );
    assert.doesNotMatch(JSON.stringify(book.save()), /old/i);
    assert.deepEqual(book.addedLinks('new-task'), [{ tracker: 'jira', key: 'NEW-1' }]);
    assert.equal(book.admit('new'), false);
  });

  it("keeps a tracker's links when its token is replaced, and not when it points elsewhere", () => {
    const start = [saved(), linked('outage', 'INC-1')];
    assert.equal(bookAfter(...start, saved()).addedLinks('outage').length, 1);
    assert.deepEqual(
      bookAfter(...start, saved({ ...jira, url: 'https://two.example' })).addedLinks('outage'),
      [],
    );
  });
});
