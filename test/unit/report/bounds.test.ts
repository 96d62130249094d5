import assert from 'node:assert/strict';
import { channels } from '../../../server/src/channels';
import { emptyState } from '../../../server/src/core/state';
import { History } from '../../../server/src/features/report/history';
import { taskReport } from '../../../server/src/features/report/task-report';
import { emptyRetentionState } from '../../../server/src/features/retention/feature';
import { paced } from '../../../server/src/platform/wait';
import { limits } from '../../../server/src/protocol/limits';
import type { Entry, Records } from '../../../server/src/store/ledger';
import { rowsUnder, summaryIn, under } from './incident';

interface Made {
  submitted: string;
  operation: string;
  effect?: string;
  mode?: string;
  outcome?: string;
}

/** The revealed report of `count` calls, whose records are made as they are read. */
async function reportOf(count: number, callAt: (place: number) => Made) {
  const time = '2031-04-18T16:00:00.000Z';
  function* entries(): Generator<Entry> {
    for (let place = 0; place < count; place++) {
      const { submitted, operation, effect = 'read', mode = 'allow', outcome = 'ok' } = callAt(place);
      const facts = { call: `c_${place}`, grant: 'g_1', target: 'worker', operation };
      const record = (seq: number, event) => ({
        seq,
        time,
        hash: '',
        class: 'action' as const,
        erased: [],
        event,
      });
      yield {
        ...record(2 * place, { kind: 'call_intent', ...facts, effect, mode, approver: 'on-call' }),
        protected: { submitted },
      };
      yield record(2 * place + 1, { kind: 'call_result', ...facts, outcome });
    }
  }
  const history = new History(
    { state: emptyState(channels), retention: emptyRetentionState() },
    { reveal: true },
  );
  await history.read({} as Records, paced(entries()), 2 * count);
  return taskReport({ task: 'INC-482', history, asOf: time, revealedBy: 'on-call', notes: [] });
}

describe('a report on a very large task', function () {
  this.timeout(120_000);

  it('counts all of 100,000 calls, says what it does not list, and still lists the last, which a person approved', async () => {
    const markdown = await reportOf(100_000, (place) => {
      if (place === 99_999)
        return { submitted: 'reboot', operation: 'reboot', effect: 'irreversible', mode: 'ask' };
      if (place % 2) return { submitted: `rm ${place}`, operation: 'rm', effect: 'unclassed' };
      return { submitted: `cat ${place}`, operation: `cat${place}`, outcome: place % 100 ? 'ok' : 'unknown' };
    });
    const { Changes, Reads } = summaryIn(markdown);
    assert.equal(Changes, '50,000 calls that could change something: 50,000 succeeded');
    assert.equal(Reads, '50,000 calls: 49,000 succeeded, 1,000 with no known outcome');
    assert.match(markdown, /^> \*\*1,000 calls may still be running[^#]*^> - and 980 more$/m);
    assert.deepEqual(
      rowsUnder(markdown, 'Changes')
        .slice(-2)
        .map((row) => row.slice(1, 4)),
      [
        ['worker', 'reboot', 'Irreversible'],
        ['49,499', 'worker', 'rm'],
      ],
    );
    assert.deepEqual(
      ['Failures', 'Reads', 'Each different read'].map(
        (heading) => /Not listed here: (\S+) more/.exec(under(markdown, heading))?.[1],
      ),
      ['900', '49,900', '49,500'],
    );
    assert.ok(markdown.length < 200_000, `${markdown.length} characters`);
  });

  it('marks each command that it cuts, and fits in a message however long they are', async () => {
    const markdown = await reportOf(2000, (place) => ({
      submitted: `${place} `.padEnd(limits.commandBytes, place % 3 ? '`' : '\u202e'),
      operation: 'echo',
      effect: place % 2 ? 'read' : 'unclassed',
      mode: place % 4 ? 'allow' : 'ask',
      outcome: 'remote_error',
    }));
    assert.ok(
      rowsUnder(markdown, 'Changes').every(([, , call]) => call.endsWith('(cut, from 65,536 characters)')),
    );
    assert.ok(Buffer.byteLength(JSON.stringify(markdown)) < limits.messageBytes / 2);
  });
});
