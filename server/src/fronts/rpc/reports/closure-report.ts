import type { Records } from '../../../store/ledger';
import { eventOf } from '../../../core/recorder';
import type { Closure } from '../../../protocol/closure';
import { proofPath } from '../../../words/labels';
import { CurfewError } from '../../../protocol/errors';
import type { Event } from '../../../protocol/events';
import type { GrantView } from '../../../protocol/grant';
import { plural, visible } from '../../../words/text';

const attemptsListed = 200;

/** A code span that `text` cannot close, so that no link, image or markup comes of it. */
function code(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  const pad = longest > 0 ? ' ' : '';
  return `${fence}${pad}${visible(text)}${pad}${fence}`;
}

function section(title: string, items: string[], ifNone?: string): string[] {
  if (items.length === 0) return ifNone ? [`## ${title}`, ifNone] : [];
  return [`## ${title}`, items.map((item) => `- ${item}`).join('\n')];
}

/** What the reader may see beyond the grant itself. */
interface ReaderRights {
  corrections: boolean;
  otherRuns: boolean;
}

/** A grant's closure as Markdown, with the attempts that came after it. */
export async function closureReport(
  grant: GrantView,
  ledger: Records,
  rights: ReaderRights,
): Promise<string> {
  const { closure } = grant;
  if (!closure) {
    throw new CurfewError(
      'not_found',
      'The grant has no closure.',
      'One is written when an approved grant has ended and its calls have settled.',
    );
  }
  const blocks = [
    `# Closure of ${grant.grant}`,
    closure.verified
      ? "**Verified.** After the end, the broker's own request on each channel was refused with `grant_ended`."
      : '**Not verified.** The broker could not show that access had ended. Engage an emergency stop and investigate.',
    ...section('Grant', facts(grant, closure)),
    ...section('Corrections', rights.corrections ? await corrections(grant.grant, ledger) : []),
    ...section(
      'Rules',
      grant.rules.map(({ mode, text }) => `${mode} ${code(text)}`),
    ),
    ...section(
      'Dropped by the approver',
      (grant.excluded ?? []).map(({ text, except }) => [text, ...except].map(code).join(', except ')),
    ),
    ...section(
      'Proofs',
      [...closure.proofs.map(proofLine), proofPath(closure)].filter((line) => line !== undefined),
    ),
    ...section(
      'In flight at the end',
      closure.in_flight.map(
        ({ call, outcome, remote }) =>
          `${call}: ${outcome}${remote ? `, ${remote.replaceAll('_', ' ')}` : ''}`,
      ),
      'Nothing.',
    ),
    ...section(
      'Derived credentials',
      closure.derived.map(
        ({ kind, serial, lapses_at }) =>
          `${code(kind)}${serial ? `, serial ${serial}` : ''}, lapses ${lapses_at ?? 'at an unknown time'}`,
      ),
    ),
    ...section('What this does not prove', closure.not_proved),
    ...section('Later attempts', await laterAttempts(grant, closure, ledger, rights), 'None so far.'),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function facts(grant: GrantView, closure: Closure): string[] {
  const named = {
    Task: grant.task,
    Purpose: grant.purpose,
    'Done when': grant.done_when,
    Owner: grant.owner,
    Subject: grant.subject,
    Run: `${grant.run}, ${grant.actor}`,
    'Approved by': grant.approver,
    'Ended by': grant.ended_by,
    Reason: grant.end_reason,
  };
  return [
    ...Object.entries(named).flatMap(([name, value]) => (value ? `${name}: ${code(value)}` : [])),
    `Active from ${grant.approved_at ?? ''} to ${closure.ended_at}; the end's source was ${code(closure.source)}`,
    ...(closure.tracker_closed_at
      ? [`The task's item closed at ${closure.tracker_closed_at}, by the tracker's clock`]
      : []),
    `Calls that succeeded: ${closure.calls_succeeded}; refused after the end, before this closure: ${closure.denied_after_end}`,
    `Records: ${closure.records.count}, with the root ${code(closure.records.root)}`,
  ];
}

function proofLine({
  channel,
  call,
  reason,
  target = '',
  operation = '',
  earlier_success,
}: Closure['proofs'][number]): string {
  if (!call) return `${channel}: no proof (${code(reason)})`;
  const earlier = earlier_success
    ? `The same action succeeded in ${earlier_success}.`
    : 'That action never succeeded under the grant.';
  return `${channel}: ${code(`${target} ${operation}`)} was answered ${code(reason)} in ${call}. ${earlier}`;
}

async function corrections(grant: string, ledger: Records): Promise<string[]> {
  const lines = [];
  for await (const entry of ledger.read({ kind: ['record_corrected'] })) {
    const event = eventOf(entry);
    if (event.kind !== 'record_corrected') continue;
    const { original, field, reading = `(protected in record ${entry.seq})`, reason, by } = event;
    for await (const { hash } of ledger.read({ grant, after: original - 1, before: original + 1 })) {
      if (hash !== event.original_hash) continue;
      lines.push(
        `Record ${original}: ${code(field)} should read ${code(reading)}, says ${code(by)}: ${code(reason)}`,
      );
    }
  }
  return lines;
}

async function laterAttempts(
  { grant, run, subject }: GrantView,
  closure: Closure,
  ledger: Records,
  rights: ReaderRights,
): Promise<string[]> {
  const query = { grant, kind: ['call_refused', 'token_refused'], after: closure.records.before - 1 };
  const lines = [];
  for await (const entry of ledger.read({ ...query, limit: attemptsListed })) {
    const event = eventOf(entry);
    if (event.kind === 'token_refused') lines.push(`${entry.time}: ${tokenAttempts(event)}`);
    if (event.kind !== 'call_refused') continue;
    if (!rights.otherRuns && (event.run !== run || event.subject !== subject)) {
      lines.push(`${entry.time}: a call by another run or person, refused with ${code(event.reason)}`);
      continue;
    }
    const what = [event.target, event.operation].filter(Boolean).join(' ') || event.channel;
    lines.push(
      `${entry.time}: ${code(what)} by ${code(event.actor)}, refused with ${code(event.reason)} in ${event.call}`,
    );
  }
  const more = (await ledger.count(query)) - lines.length;
  return more > 0 ? [...lines, `${more} more: see \`curfew log --grant ${grant}\``] : lines;
}

function tokenAttempts({ attempts, attempted, token, token_end }: Event<'token_refused'>): string {
  const line = `${plural(attempts, attempted)} with the token ${token} (${token_end}), refused with \`unauthenticated\``;
  return attempted === 'connection' ? `${line} before any grant was named` : line;
}
