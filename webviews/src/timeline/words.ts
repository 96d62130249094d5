/** A record in a person's words. A kind that is not known here still reads well, by its name. */
import type { Closure } from '../../../server/src/protocol/closure';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import type { Terms } from '../../../server/src/protocol/terms';
import { callsLeftRunning, endName, isLateAttempt } from '../../../server/src/words/grant';
import { joined, plural, sentence } from '../../../server/src/words/text';
import { textOf } from './rows';

export type Tone = 'quiet' | 'call' | 'write' | 'good' | 'approval' | 'warning' | 'alarm';

export interface RecordWords {
  icon: string;
  tone: Tone;
  title: string;
  /** What it was about. */
  about?: string;
  /** How it came out, or who did it. */
  result?: string;
}

export const number = (count: number) => count.toLocaleString();
export const counted = (count: number, noun: string) => plural(count, noun).replace(/^\d+/, number(count));

/** `claude (node, pid 4121)` as `claude`. */
export const agentName = (actor: unknown) => textOf(actor)?.replace(/ \([^(]*\)$/, '');

const by = (name: unknown) => (textOf(name) ? `by ${String(name)}` : undefined);

type Look = [icon: string, tone: Tone, title: string];

const looks = {
  grant_requested: ['key', 'quiet', 'Access requested'],
  grant_approved: ['check', 'approval', 'Grant approved'],
  grant_denied: ['close', 'warning', 'Request denied'],
  request_refused: ['close', 'warning', 'Request refused'],
  token_refused: ['warning', 'alarm', 'Ended token used'],
  grant_ended: ['debug-stop', 'quiet', 'Grant ended'],
  end_proved: ['verified', 'good', 'End proved'],
  end_not_proved: ['unverified', 'alarm', 'End not proved'],
  tracker_outage_began: ['debug-disconnect', 'warning', 'Tracker outage began'],
  tracker_outage_ended: ['link', 'quiet', 'Tracker outage ended'],
  erased: ['trash', 'quiet', 'Erased'],
  call_held: ['question', 'quiet', 'Approval asked'],
  call_approved: ['check', 'approval', 'Call approved'],
  call_intent: ['arrow-right', 'quiet', 'Call allowed'],
  call_refused: ['close', 'warning', 'Call refused'],
  told_of_successor: ['arrow-swap', 'quiet', 'Sent on to the newer grant'],
  probe_refused: ['shield', 'good', 'Probe refused'],
  late_attempt: ['warning', 'alarm', 'Attempt after the end'],
  call_succeeded: ['pass', 'call', 'Call succeeded'],
  call_failed: ['error', 'warning', 'Call failed'],
  call_may_run: ['warning', 'alarm', 'May still be running'],
  call_unknown: ['error', 'warning', 'Outcome unknown'],
} satisfies Record<string, Look>;

function shownAs(look: keyof typeof looks, about?: unknown, result?: unknown): RecordWords {
  const [icon, tone, title] = looks[look];
  return { icon, tone, title, about: textOf(about), result: textOf(result) };
}

export function wordsFor(record: LogRecord): RecordWords {
  const { kind, reason } = record;
  const purpose = (record.terms as Terms | undefined)?.purpose;
  const call = [record.target, record.operation].map(textOf).join(' ').trim();
  switch (kind) {
    case 'grant_requested':
      return shownAs(kind, purpose);
    case 'grant_approved':
      return shownAs(kind, purpose, by(record.approver));
    case 'grant_denied':
      return shownAs(kind, record.note ?? 'No reason given', by(record.approver));
    case 'request_refused':
      return shownAs(kind, undefined, reason);
    case 'token_refused': {
      const attempts = counted(Number(record.attempts), String(record.attempted));
      return shownAs(kind, joined(attempts, record.subject), record.token_end);
    }
    case 'grant_ended':
      return shownAs(
        kind,
        joined(endName(textOf(record.source)), textOf(reason) && `“${String(reason)}”`),
        by(record.by),
      );
    case 'grant_closed': {
      const closure = record.closure as Closure;
      const { verified, calls_succeeded, proofs } = closure;
      const about = `${counted(calls_succeeded, 'call')} succeeded · ${counted(proofs.length, 'probe')}`;
      const words = shownAs(verified ? 'end_proved' : 'end_not_proved', about);
      const running = callsLeftRunning({ closure });
      return running > 0
        ? { ...words, tone: 'alarm', result: `${number(running)} may still be running` }
        : words;
    }
    case 'tracker_outage_began':
      return shownAs(kind, joined(record.tracker, record.key, record.problem));
    case 'tracker_outage_ended':
      return shownAs(kind, joined(record.tracker, record.key));
    case 'erased':
      return shownAs(kind, `A record of the class ${record.class}`);
    case 'call_held':
    case 'call_intent':
      return shownAs(kind, call);
    case 'call_approved':
      return shownAs(kind, call, by(record.approver));
    case 'call_refused':
      if (record.probe) return shownAs('probe_refused', call, reason);
      if (record.told_of_successor) return shownAs('told_of_successor', call, reason);
      return shownAs(isLateAttempt(record) ? 'late_attempt' : kind, call, reason);
    case 'call_result': {
      const { outcome, exit_code, status } = record;
      const code = exit_code === undefined ? status : `exit ${String(textOf(exit_code))}`;
      if (record.remote === 'may_still_run') return shownAs('call_may_run', call, outcome);
      if (outcome === 'ok') return shownAs('call_succeeded', call, code);
      return shownAs(outcome === 'unknown' ? 'call_unknown' : 'call_failed', call, code ?? outcome);
    }
    default:
      return otherWords(record);
  }
}

const icons: [RegExp, string, Tone?][] = [
  [/failed$|^succession$/, 'error', 'alarm'],
  [/^stop_engaged$/, 'stop-circle', 'warning'],
  [/^run_/, 'robot'],
  [/^task_/, 'pass'],
  [/^(target|credential|certificate)_/, 'server'],
  [/^(approver|role|subject|token)_/, 'person'],
  [/^hold_/, 'pinned'],
  [/correct/, 'edit'],
  [/revealed$/, 'eye'],
  [/erasure|^retention/, 'trash'],
  [/export/, 'export'],
  [/verif/, 'verified'],
];

const titles: Partial<Record<string, string>> = {
  genesis: 'Ledger begun',
  succession: 'New ledger begun',
  protected_revealed: 'Values revealed',
  erasure: 'Erasure announced',
  earlier_erasure: 'Erasure in an earlier ledger',
  capture_read: 'Transcript read',
};

/** The first of these that a record has says what it is about. */
const subjects = [
  'target',
  'tracker',
  'preset',
  'case',
  'witness',
  'stream',
  'format',
  'erased_class',
  'name',
  'actor',
  'task',
  'org',
];

function otherWords(record: LogRecord): RecordWords {
  const [, icon = 'gear', tone = 'quiet'] = icons.find(([kinds]) => kinds.test(record.kind)) ?? [];
  const subject = subjects.map((field) => textOf(record[field])).find(Boolean);
  const records = Array.isArray(record.seqs) && counted(record.seqs.length, 'record');
  const original = typeof record.original === 'number' && `Record ${record.original}`;
  return {
    icon,
    tone,
    title: titles[record.kind] ?? sentence(record.kind),
    about: joined(subject, record.serial, records, original, record.field, record.reason, record.error),
    result: by(record.by ?? record.executor),
  };
}
