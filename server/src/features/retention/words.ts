/** Retention in words: what a pass would do, and the policy as one page of Markdown that reads as well in a terminal. */
import type { Result } from '../../protocol/methods';
import type { ClassResult, DeletionState, ErasableClass, PolicyView } from './protocol/schema';
import { number, plural, visible } from '../../words/text';

/** What each class holds, for someone who has not read the policy. */
export const classWords: Record<ErasableClass, string> = {
  action: 'Records of calls',
  denial: 'Records of refusals',
  grant: 'Records of grants and runs',
  protected: 'Commands and URLs',
  diagnostic: 'Timings and error text',
  capture: 'Transcripts and captures',
};

export const goesWithItsCall =
  'A call’s command or URL, error text and transcript go with its record, even if the transcript has not expired.';

/** What else a reader should know of these counts. */
export function planNotes(classes: ClassResult[]): string[] {
  const erases = (name: ErasableClass) => classes.some((each) => each.class === name && each.erased > 0);
  return [
    erases('action') && erases('capture') && goesWithItsCall,
    classes.some(({ needed }) => needed > 0) &&
      'A part is kept as needed while its grant or run is live, or while a record that stays depends on it.',
  ].filter((note) => note !== false);
}

/** A line for each class that has parts past their period, such as "Records of calls: 1,200 to erase, 3 on hold". */
export function describePlan(classes: ClassResult[]): string[] {
  const lines = classes.flatMap(({ class: name, erased, held, needed, deferred }) => {
    const counts = Object.entries({
      'to erase': erased,
      'on hold': held,
      'kept as needed': needed,
      'waiting for the clock to be confirmed': deferred,
    }).flatMap(([fate, count]) => (count > 0 ? `${number(count)} ${fate}` : []));
    return counts.length > 0 ? `${classWords[name]}: ${counts.join(', ')}` : [];
  });
  return [...lines, ...planNotes(classes).flatMap((note) => ['', note])];
}

/** Whatever a person typed stays text. */
const literal = (text: string) => visible(text).replace(/[\\`*[\]<>|&]/g, '\\$&');

const day = (time: string) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;

function table(headings: string[], rows: string[][]): string[] {
  const cells = [headings, ...rows.map((row) => row.map(literal))];
  const widths = headings.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const rule = widths.map((width) => '-'.repeat(width));
  return cells
    .toSpliced(1, 0, rule)
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`);
}

function origin({ version, by, at, reason }: PolicyView): string {
  if (by === undefined || at === undefined) return `Version ${version}, which every store starts with.`;
  return `Version ${version}, set by ${literal(by)} on ${day(at)}${reason ? `: ${literal(reason)}` : '.'}`;
}

function lastPass({ last_pass: pass }: DeletionState): string {
  if (!pass) return 'No pass of deletion has been recorded.';
  const sum = (count: 'erased' | 'held') => pass.classes.reduce((total, each) => total + each[count], 0);
  const counts = `${plural(sum('erased'), 'part')} erased, ${sum('held')} held`;
  return `Last recorded pass: ${day(pass.at)}, by ${literal(pass.executor)}, ${pass.result}; ${counts}.`;
}

function holdSection({ policy, holds }: Result<'retention/show'>): string[] {
  const { hold_review: cadence } = policy.cadences;
  const rule = cadence
    ? `Each hold is to be reviewed at least every ${cadence}.`
    : 'Each hold has its own review date. To state how often, run `curfew retention set --cadence hold_review=90d`.';
  const rows = holds?.map((hold) => [
    hold.case,
    day(hold.placed_at),
    hold.reviewed_at ? day(hold.reviewed_at) : 'not yet',
    day(hold.review_at),
  ]);
  const list = rows?.length
    ? table(['Case', 'Placed', 'Last review', 'Next review'], rows)
    : ['No hold is in force.'];
  return ['## Holds', '', `${rule} An overdue hold goes on holding.`, ...(rows ? ['', ...list] : [])];
}

function backupSection({
  policy: { backup_period: period },
  last_backup: last,
}: Result<'retention/show'>): string[] {
  return [
    '## Backups',
    '',
    'Deletion does not reach a backup or an export. A backup keeps every record that had not been erased when it was made.',
    period
      ? `Whoever keeps a backup is to delete it after ${period}, so a record can outlive its period by that long.`
      : 'The policy does not say how long backups are kept. To state it, run `curfew retention set --period backup=14d`.',
    ...(last ? ['', `The last backup was started on ${day(last.at)}, by ${literal(last.by)}.`] : []),
  ];
}

export function policyDocument(shown: Result<'retention/show'>): string[] {
  const { policy, deletion, warnings } = shown;
  const { classes, owners, cadences } = policy;
  const periods: Partial<Record<string, string>> = {
    capture: `its expiry, ${classes.capture.period} at most`,
    governance: 'the life of the store',
  };
  return [
    '# Retention policy',
    '',
    origin(policy),
    '',
    ...table(
      ['Class', 'Kept for', 'Owner', 'Purpose'],
      Object.entries(classes).map(([name, terms]) => [
        name,
        periods[name] ?? ('period' in terms ? terms.period : ''),
        terms.owner,
        terms.purpose,
      ]),
    ),
    '',
    'A grant’s records stay until its last call’s have gone. A hold keeps what it covers past any period.',
    '',
    ...table(
      ['Responsibility', 'Owner'],
      [
        ['Schema', owners.schema],
        ['Privacy review', owners.privacy],
        ['Holds', owners.holds],
        ['Integrity', owners.integrity],
      ],
    ),
    '',
    ...table(
      ['Job', 'Every'],
      [
        ['Deletion', cadences.deletion],
        ['Verification', cadences.verification],
        ['Checkpoint export', cadences.checkpoint_export],
      ],
    ),
    '',
    lastPass(deletion),
    ...['', ...holdSection(shown), '', ...backupSection(shown)],
    ...(warnings.length > 0 ? ['', '## Needs attention', ''] : []),
    ...warnings.map((warning) => `- ${literal(warning)}`),
  ];
}
