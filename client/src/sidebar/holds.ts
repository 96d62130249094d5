import type {
  CaptureView,
  DeletionState,
  HoldView,
  Selector,
} from '../../../server/src/features/retention/protocol/schema';
import type { Overview } from '../../../server/src/protocol/methods/broker';
import { localTime } from '../../../server/src/words/time';
import { inWords } from '../evidence/scopes';
import type { TreeRow } from './rows';

const warning: TreeRow['icon'] = ['warning', 'list.warningForeground'];
const day = (time: string) => new Date(time).toLocaleDateString(undefined, { dateStyle: 'medium' });

/** Whatever keeps records for longer than the retention policy says, with overdue reviews first. */
export function holdRows({ holds = [], captures = [], deletion }: Overview, now: number): TreeRow[] {
  return [
    ...deletionRows(deletion),
    ...holds.toSorted((a, b) => a.review_at.localeCompare(b.review_at)).map((hold) => holdRow(hold, now)),
    ...captures.map((capture) => captureRow(capture, now)),
  ];
}

function deletionRows(deletion: DeletionState | undefined): TreeRow[] {
  const row = (label: string, description: string): TreeRow[] => [
    { key: ' deletion', label, description, icon: warning, command: 'curfew.runRetention' },
  ];
  if (deletion?.suspended) return row('Erasure is suspended', 'confirm the holds and keys');
  if (deletion?.clock_leap_ms !== undefined) return row('Erasure is deferred', 'confirm the clock');
  return deletion?.last_pass?.result === 'failed'
    ? row('Erasure failed', deletion.last_pass.error ?? '')
    : [];
}

const reviewOf = ({ overdue, review_at }: HoldView | CaptureView) =>
  overdue ? `review overdue since ${day(review_at)}` : `review by ${day(review_at)}`;

function holdRow(hold: HoldView, now: number): TreeRow {
  const scopes = hold.selectors.map((selector) => inWords(selector, now));
  return {
    key: hold.case,
    label: hold.case,
    description: `${reviewOf(hold)} · ${scopes.join('; ')}`,
    tooltip: [
      ...scopes.map((scope) => `Holds ${scope}`),
      `Authority: ${hold.authority}`,
      `Placed by ${hold.by}, ${localTime(hold.placed_at, now)}`,
    ],
    icon: hold.overdue ? warning : ['pinned'],
    kind: 'hold',
    command: 'curfew.openTimeline',
  };
}

function captureRow(capture: CaptureView, now: number): TreeRow {
  return {
    // A case may have both a hold and a capture. No case begins with a space.
    key: ` capture ${capture.case}`,
    label: capture.case,
    description: `captures until ${day(capture.expires_at)} · ${reviewOf(capture)}`,
    tooltip: [
      `Keeps the bodies and output of ${inWords(capture.selector, now)}`,
      `Readers: ${capture.readers.join(', ')}`,
      `Approved by ${capture.by}: ${capture.reason}`,
    ],
    icon: capture.overdue ? warning : ['record'],
    command: 'curfew.openTimeline',
    argument: narrowest(capture.selector),
  };
}

/** What the timeline should search for, to show the calls that a capture covers. */
function narrowest(selector: Selector): TreeRow['argument'] {
  const [first] = (['grant', 'task', 'run', 'target', 'subject'] as const).flatMap((kind) => {
    const key = selector[kind];
    return key ? { kind, key } : [];
  });
  return first ?? { kind: 'capture', key: '' };
}
