/** The steps from a task to an outcome, as far as they apply to a record. */
import { html, nothing } from 'lit';
import { channelLook } from '../../../server/src/words/call';
import type { Closure } from '../../../server/src/protocol/closure';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import type { ProcessInfo } from '../../../server/src/protocol/run';
import type { Terms } from '../../../server/src/protocol/terms';
import { endName } from '../../../server/src/words/grant';
import { proofPath } from '../../../server/src/words/labels';
import { joined } from '../../../server/src/words/text';
import { code, icon, literal } from '../parts';
import type { Detail } from './inspector';
import { recordOf, textOf } from './rows';
import { moment } from './time';
import { counted, type Tone, wordsFor } from './words';

interface ChainStep {
  name: string;
  icon: string;
  tone?: Tone;
  text: string | undefined;
  isCode?: boolean;
  notes: (string | false | undefined)[];
  /** The search that finds all of its records. */
  term?: [field: string, value: string | undefined];
}

export function chain(detail: Detail, searchFor: (field: string, value: string) => void) {
  const item = (step: ChainStep | undefined) => {
    if (!step?.text) return [];
    const { name, tone = 'quiet', text, isCode, notes, term: [field = '', value] = [] } = step;
    const search = () => value && searchFor(field, value);
    const button = html`<button class="link" title="Show its records" @click=${search}>
      ${isCode ? code(text) : literal(text)}
    </button>`;
    return html`<li>
      <span class="tone-${tone}">${icon(step.icon)}</span>
      <div>
        <h3>${name}</h3>
        <p>${value ? button : literal(text)}</p>
        ${notes.map((note) => (note ? html`<p class="quiet">${literal(note)}</p>` : nothing))}
      </div>
    </li>`;
  };
  const steps = [
    taskStep(detail),
    approverStep(detail),
    runStep(detail),
    ...callSteps(detail),
    endStep(detail),
  ];
  const items = steps.flatMap(item);
  if (items.length === 0) return nothing;
  return html`<ol class="chain" aria-label="From task to outcome">
    ${items}
  </ol>`;
}

/** As approved, or else as asked for. */
const termsOf = (grant: LogRecord[]) => grant.findLast(({ terms }) => terms)?.terms as Terms | undefined;

function taskStep({ record, grant }: Detail): ChainStep {
  const task = textOf(record.task);
  const purpose = termsOf(grant)?.purpose;
  return {
    name: 'Task',
    icon: 'checklist',
    text: task,
    term: ['task', task],
    notes: [purpose && `“${purpose}”`],
  };
}

function approverStep({ record, grant, call }: Detail): ChainStep {
  const [once, approved] = [recordOf(call, 'call_approved'), recordOf(grant, 'grant_approved')];
  const denied = recordOf(grant, 'grant_denied');
  const granter = textOf((approved ?? denied)?.approver);
  const approver = textOf(once?.approver ?? record.approver) ?? granter;
  const granted = granter === approver ? 'Approved the grant' : `${granter ?? ''} approved the grant`;
  return {
    name: 'Approver',
    icon: 'person',
    text: approver,
    term: ['person', approver],
    notes: [
      denied && 'Denied the request',
      approved && `${granted} at ${moment(approved.time)}`,
      once && `Approved this call at ${moment(once.time)}`,
      once && termsOf(grant)?.widened_for === record.call && 'Added rules for it',
      record.reason === 'approval_denied' && 'Denied this call',
    ],
  };
}

function runStep({ record, grant: [requested], lane, run }: Detail): ChainStep {
  const process = run?.process as ProcessInfo | undefined;
  const subject = textOf(record.subject);
  return {
    name: 'Run',
    icon: 'robot',
    text: textOf(record.actor),
    term: ['run', textOf(record.run)],
    notes: [
      joined(subject && `For ${subject}`, process && (process.attested ? 'attested' : 'unattested')),
      process?.script ?? process?.executable,
      lane && record.run !== requested?.run && `The grant belongs to another run: ${lane.actor}`,
    ],
  };
}

function callSteps({ record, grant, call }: Detail): ChainStep[] {
  if (record.call === undefined) return [];
  const intent = recordOf(call, 'call_intent');
  const rules = ((intent?.rules ?? []) as number[]).flatMap(
    (place) => termsOf(grant)?.rules[place]?.text ?? [],
  );
  const credential = textOf(intent?.credential);
  const outcome = call.findLast(({ kind }) => kind === 'call_result' || kind === 'call_refused');
  return [
    {
      name: 'Call',
      icon: channelLook(record.channel).icon,
      text: textOf(record.operation ?? record.call),
      isCode: true,
      term: ['call', textOf(record.call)],
      notes: [
        joined(record.target, record.environment, record.destination),
        call.some(({ outside_rules }) => outside_rules) && 'Outside the rules when it was made',
        ...rules.map((rule) => `Rule: ${rule}`),
        credential && `Credential: ${credential}`,
      ],
    },
    outcome ? outcomeStep(outcome) : { name: 'Outcome', icon: 'ellipsis', text: 'None on record', notes: [] },
  ];
}

function outcomeStep(outcome: LogRecord): ChainStep {
  const { icon: codicon, tone, title, result } = wordsFor(outcome);
  const ended = textOf(outcome.ended_at);
  const notes = [
    (outcome.kind === 'call_refused' || outcome.sent === false) && 'Nothing was sent.',
    outcome.kind === 'call_result' && `Recorded at ${moment(outcome.time)}.`,
    ended && `Access had ended at ${moment(ended)}.`,
    outcome.remote === 'may_still_run' && 'Check the target before it is repeated.',
  ];
  return {
    name: 'Outcome',
    icon: codicon,
    tone,
    text: joined(title, result),
    notes: [notes.filter(Boolean).join(' ')],
  };
}

function endStep({ grant, lane }: Detail): ChainStep | undefined {
  if (!lane?.ended_at) return undefined;
  const { ended_at, end_source, attempts_after_end: late } = lane;
  const { by, via } = recordOf(grant, 'grant_ended') ?? ({} as Partial<LogRecord>);
  const closure = recordOf(grant, 'grant_closed')?.closure as Closure | undefined;
  return {
    name: 'End',
    icon: closure ? (closure.verified ? 'verified' : 'unverified') : 'debug-stop',
    tone: closure && (closure.verified ? 'good' : 'alarm'),
    text: `${endName(end_source)} at ${moment(ended_at)}`,
    notes: [
      textOf(by) && `By ${[by, via].flatMap((name) => textOf(name) ?? []).join(', through ')}`,
      closure?.tracker_closed_at &&
        `Its item closed at ${moment(closure.tracker_closed_at)}, by the tracker’s clock`,
      joined(
        closure && (closure.verified ? 'End proved' : 'End not proved'),
        late > 0 && `${counted(late, 'attempt')} after the end`,
      ),
      closure && proofPath(closure),
    ],
  };
}
