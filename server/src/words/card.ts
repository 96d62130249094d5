/**
 * What a request says to the person who decides it. The terminal, the editor's card, notifications and lists
 * only lay this out. What would be permitted is read from `request.content`, which is what an approval signs.
 * Many of these strings come from the agent, so whoever shows one must escape it.
 */
import type { TranscriptOffer } from '../features/retention/protocol/capture-methods';
import { endOf } from '../protocol/narrow';
import type { PendingCall, PendingGrant, PendingRequest } from '../protocol/request';
import type { ActionClass, OnEnd, RuleView } from '../protocol/rule';
import type { RunView } from '../protocol/run';
import type { Narrowing } from '../protocol/terms';
import { callWords } from './call';
import { targetNotes, verdictWord } from './labels';
import { plural } from './text';
import { formatDuration, localTime } from './time';

export type GrantCard = ReturnType<typeof grantCard>;
export type CallCard = ReturnType<typeof callCard>;
export type RequestCard = GrantCard | CallCard;
export type Wider = NonNullable<CallCard['wider']>;
export type CardRule = GrantCard['rules'][number];

/** With a `narrowing`, the request must be what `request/show` gives for it. */
export function cardOf(request: PendingRequest, narrowing: Narrowing = {}): RequestCard {
  return request.kind === 'grant' ? grantCard(request, narrowing) : callCard(request);
}

function grantCard(request: PendingGrant, { drop = [], duration_ms }: Narrowing) {
  const { content, proposed_by, excluded = [] } = request;
  const { max_calls, rate_per_min } = content;
  const durationMs = duration_ms ?? content.duration_ms;
  const rules = content.rules.map(({ text, mode }, place) => {
    const view = request.rules[place];
    if (!view) throw new Error(`The broker did not describe rule ${place + 1}.`);
    return {
      text,
      meaning: view.words,
      verdict: drop.includes(place) ? ('dropped' as const) : verdictWord(view),
      /** It was requested with no prompt, and the approver has chosen that it asks. */
      asksByChoice: view.mode !== mode,
      effects: effectsOf(view),
      warnings: view.warnings,
      /** What the approver's changes to other rules mean for it, as in `now asks each time`. */
      sideEffect: view.side_effect,
    };
  });
  const limits = [
    max_calls && plural(max_calls, 'call'),
    rate_per_min && `${plural(rate_per_min, 'call')} a minute`,
  ];
  return {
    kind: 'grant' as const,
    ...commonParts(request),
    title: content.supersedes && proposed_by ? 'Renew this grant?' : 'Grant this access?',
    /** Its name in a list. */
    label: content.purpose,
    /** The approver who wrote the task and the purpose. Otherwise they are the agent's claim. */
    proposedBy: proposed_by,
    rules,
    excluded,
    proofs: content.verify,
    replaces: content.supersedes,
    limits: limits.filter(Boolean).join(', '),
    duration: formatDuration(durationMs),
    /** When the grant would end, if it were approved at `now`. */
    endsAt: (now: number) => endOf({ ...content, duration_ms: durationMs }, now),
  };
}

function callCard(request: PendingCall) {
  const { content } = request;
  const words = callWords(request);
  return {
    kind: 'call' as const,
    ...commonParts(request),
    title: content.outside_rules ? 'Approve this call outside the grant?' : 'Approve this call?',
    isOutside: content.outside_rules === true,
    wider: widerOf(request),
    label: words.line,
    proposedBy: undefined,
    ...words,
    target: content.target,
    /** True if `line` is all that would be sent. */
    fitsOneLine: words.sent === words.line && content.input === undefined,
    input: inputOf(request),
    inputSize: content.input?.size,
    timeLimit: formatDuration(content.timeout_ms),
    irreversible: request.class === 'irreversible',
    effects: effectsOf(request),
    grantEndsAt: request.ends_at,
  };
}

/** The grant that the person may approve with the call, in place of the one that it is outside of. */
function widerOf({ wider, ...call }: PendingCall) {
  if (!wider) return undefined;
  const { rules, excluded, limits, replaces } = grantCard({ ...call, ...wider, kind: 'grant' }, {});
  const kept = rules.length - wider.added;
  return {
    id: wider.id,
    /** Such as `the rule` or `2 rules`. */
    what: wider.added === 1 ? 'the rule' : plural(wider.added, 'rule'),
    added: rules.slice(kept),
    kept: rules.slice(0, kept),
    excluded,
    limits: limits && `${limits}, counting this call and any made meanwhile`,
    replaces,
  };
}

function commonParts(request: PendingRequest) {
  const { id, run, subject, targets, warnings, tracking, lapses_at } = request;
  const { task, purpose, done_when, owner } = request.kind === 'grant' ? request.content : request;
  return {
    id,
    environments: environmentsOf(targets),
    agent: agentOf(run),
    subject,
    targets: targets.map((target) => ({
      name: target.name,
      address: target.address,
      /** Such as `ssh://ops@bastion, then ssh://ops@inner`. */
      via: target.via?.join(', then '),
      notes: targetNotes(target),
    })),
    task,
    purpose,
    doneWhen: done_when,
    owner,
    warnings,
    /** Whether closing the task's item in a tracker ends the grant. */
    tracking,
    lapsesAt: lapses_at,
  };
}

/** Each named once, production first. */
export function environmentsOf(targets: { environment: string; production: boolean }[]) {
  const isProduction = new Map(targets.map(({ environment, production }) => [environment, production]));
  return [...isProduction]
    .map(([name, production]) => ({ name, production }))
    .sort((one, other) => Number(other.production) - Number(one.production));
}

/** Only `claimedName` is the agent's own word. The rest is what the operating system says. */
function agentOf({ actor, process, claimed_name }: RunView) {
  const { parent, os_package, npm_package, ...facts } = process;
  return {
    ...facts,
    name: actor,
    package: [os_package, npm_package].filter(Boolean).join(', '),
    parent: parent && `${parent.executable ?? 'unknown'} (pid ${parent.pid})`,
    claimedName: claimed_name,
  };
}

/** Undefined also for a request from a list, which comes without the input's bytes. */
function inputOf({ content, input, input_start }: PendingCall) {
  const shown = input ?? input_start;
  if (!content.input || !shown) return undefined;
  const size = plural(content.input.size, 'byte');
  const about = shown.encoding === 'text' ? size : `${size} that are not text, in base64`;
  return {
    data: shown.data,
    about: input ? about : `${about}. Only the start is shown. The rest is sent too, and is not shown`,
  };
}

const classWords: Record<ActionClass, string> = {
  read: 'Only reads',
  reversible: 'Can be undone',
  irreversible: 'Cannot be undone',
  unclassed: 'May change things',
};

const inFlightWords: Record<OnEnd, string> = {
  cancel: 'Cancelled if still running at the end',
  finish: 'May finish if still running at the end',
};

function effectsOf(action: Pick<RuleView, 'class' | 'on_end' | 'by'>) {
  const each = {
    change: classWords[action.class],
    inFlight: inFlightWords[action.on_end],
    approver: action.by && `Only ${action.by} may approve`,
  };
  return { ...each, line: Object.values(each).filter(Boolean).join(' · ') };
}

/** The transcripts that a task has, and then what a new one would keep, or why there can be none. */
export function transcriptWords({ existing, needless, period, refusal }: TranscriptOffer, now: number) {
  const kept = existing.map(
    ({ case: name, readers, expires_at }) =>
      `Already kept for ${readers.join(' and ')}, as the case ${name}, until ${localTime(expires_at, now)}.`,
  );
  const howLong = /^\d+d$/.test(period) ? plural(parseInt(period), 'day') : period;
  const offer = `Whole URLs, bodies, input and output, without the credential. Only you can read them, for ${howLong}.`;
  return needless ? kept : [...kept, refusal ?? offer];
}

/** Such as `production + staging`. */
export const environmentNames = ({ environments }: Pick<RequestCard, 'environments'>): string =>
  environments.map(({ name }) => name).join(' + ');
