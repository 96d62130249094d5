/** A record in a person's words. A kind that is not known here still reads well, by its name. */
import type { Closure } from '../../../server/src/protocol/closure';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import type { Terms } from '../../../server/src/protocol/terms';
import { plural } from '../../../server/src/words/text';

export type Tone = 'quiet' | 'call' | 'good' | 'approval' | 'warning' | 'alarm';

export interface Reading {
  icon: string;
  tone: Tone;
  title: string;
  /** What it was about. */
  about?: string;
  /** How it came out, or who did it. */
  result?: string;
}

export const textOf = (value: unknown) =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

/** `out_of_scope` as `Out of scope`. */
export const sentence = (name: string) =>
  name.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());

export const joined = (...parts: unknown[]) => parts.map(textOf).filter(Boolean).join(' · ');
export const number = (count: number) => count.toLocaleString();
export const counted = (count: number, noun: string) => plural(count, noun).replace(/^\d+/, number(count));

const by = (name: unknown) => (textOf(name) ? `by ${String(name)}` : undefined);

export function readingOf(record: LogRecord): Reading {
  const purpose = (record.terms as Terms | undefined)?.purpose;
  if (record.kind.startsWith('call_')) {
    return { ...callReading(record), about: [record.target, record.operation].map(textOf).join(' ').trim() };
  }
  switch (record.kind) {
    case 'grant_requested':
      return { icon: 'key', tone: 'quiet', title: 'Access requested', about: purpose };
    case 'grant_approved':
      return {
        icon: 'check',
        tone: 'approval',
        title: 'Grant approved',
        about: purpose,
        result: by(record.approver),
      };
    case 'grant_denied':
      return {
        icon: 'close',
        tone: 'warning',
        title: 'Request denied',
        about: textOf(record.note),
        result: by(record.approver),
      };
    case 'request_refused':
      return { icon: 'close', tone: 'warning', title: 'Request refused', result: textOf(record.reason) };
    case 'token_refused': {
      const about = joined(counted(Number(record.attempts), String(record.attempted)), record.subject);
      return {
        icon: 'warning',
        tone: 'alarm',
        title: 'Ended token used',
        about,
        result: textOf(record.token_end),
      };
    }
    case 'grant_ended': {
      const about = joined(sentence(String(record.source)), record.reason);
      return { icon: 'debug-stop', tone: 'quiet', title: 'Grant ended', about, result: by(record.by) };
    }
    case 'tracker_outage_began':
      return {
        icon: 'debug-disconnect',
        tone: 'warning',
        title: 'Tracker outage began',
        about: joined(record.tracker, record.key, record.problem),
      };
    case 'tracker_outage_ended':
      return {
        icon: 'link',
        tone: 'quiet',
        title: 'Tracker outage ended',
        about: joined(record.tracker, record.key),
      };
    case 'grant_closed': {
      const { verified, calls_succeeded, proofs } = record.closure as Closure;
      const about = `${counted(calls_succeeded, 'call')} succeeded · ${counted(proofs.length, 'probe')}`;
      return verified
        ? { icon: 'verified', tone: 'good', title: 'End proved', about }
        : { icon: 'unverified', tone: 'alarm', title: 'End not proved', about };
    }
    case 'erased':
      return {
        icon: 'trash',
        tone: 'quiet',
        title: 'Erased',
        about: `A record of the class ${record.class}`,
      };
    default:
      return otherReading(record);
  }
}

function callReading(record: LogRecord): Reading {
  const reason = textOf(record.reason);
  if (record.kind === 'call_held') return { icon: 'question', tone: 'quiet', title: 'Approval asked' };
  if (record.kind === 'call_approved')
    return { icon: 'check', tone: 'approval', title: 'Call approved', result: by(record.approver) };
  if (record.kind === 'call_intent') return { icon: 'arrow-right', tone: 'quiet', title: 'Call allowed' };
  if (record.kind === 'call_refused') {
    if (record.probe) return { icon: 'shield', tone: 'good', title: 'Probe refused', result: reason };
    if (reason === 'grant_ended' && !record.under_way)
      return { icon: 'warning', tone: 'alarm', title: 'Attempt after the end', result: reason };
    return { icon: 'close', tone: 'warning', title: 'Call refused', result: reason };
  }
  const code = record.exit_code === undefined ? record.status : `exit ${String(textOf(record.exit_code))}`;
  return record.outcome === 'ok'
    ? { icon: 'pass', tone: 'call', title: 'Call succeeded', result: textOf(code) }
    : {
        icon: 'error',
        tone: 'warning',
        title: record.outcome === 'unknown' ? 'Outcome unknown' : 'Call failed',
        result: textOf(code ?? record.outcome),
      };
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
  [/^(erasure|retention)/, 'trash'],
  [/export/, 'export'],
  [/verif/, 'verified'],
];

const titles: Partial<Record<string, string>> = {
  genesis: 'Ledger begun',
  succession: 'New ledger begun',
  protected_revealed: 'Values revealed',
  erasure: 'Erasure announced',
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

function otherReading(record: LogRecord): Reading {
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
