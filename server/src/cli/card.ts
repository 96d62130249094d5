/** A request's card, laid out for a terminal. What would be permitted comes last, next to the question. */
import type { PendingRequest } from '../protocol/request';
import type { Narrowing } from '../protocol/terms';
import { type CallCard, cardOf, type CardRule, type GrantCard, type RequestCard } from '../words/card';
import { excludedLines } from '../words/labels';
import { plural } from '../words/text';
import { formatDuration } from '../words/time';
import { at, block, facts, until } from './format';

/** With a `narrowing`, the request must be what `request/show` gives for it. */
export function cardLines(request: PendingRequest, narrowing?: Narrowing): string[] {
  const card = cardOf(request, narrowing);
  return [
    '',
    `${environments(card)}: ${heading(card)}, ${card.id}`,
    ...facts({
      ...agentFacts(card),
      For: card.subject,
      Targets: card.targets.flatMap(({ name, address, via, notes }) => [
        `${name}  ${address}  (${notes.join(', ')})`,
        via && `  through ${via}`,
      ]),
      Lapses: until(card.lapsesAt),
    }),
    card.proposedBy ? `Why, as drawn up by ${card.proposedBy}` : 'Why, as the agent claims',
    ...facts({ Task: card.task, Purpose: card.purpose, 'Done when': card.doneWhen, Owner: card.owner }),
    ...(card.kind === 'grant' ? grantLines(card) : callLines(card)),
    ...facts({ Tracker: card.tracking?.words, WARNING: card.warnings }),
    ...(card.kind === 'call' ? widerLines(card) : []),
    '',
  ];
}

/** The few lines that stand for a request in a list. */
export function briefLines(request: PendingRequest): string[] {
  const card = cardOf(request);
  return [
    `${card.id}  ${card.kind}  ${environments(card)}${card.kind === 'call' && card.isOutside ? '  outside the grant' : ''}`,
    ...facts({
      Agent: card.agent.name,
      Task: card.task,
      Purpose: card.purpose,
      Targets: card.targets.map(({ name }) => name).join(', '),
      'Asks for':
        card.kind === 'grant' ? `${plural(card.rules.length, 'rule')} for ${card.duration}` : card.line,
      Lapses: until(card.lapsesAt),
    }),
  ];
}

function heading(card: RequestCard): string {
  if (card.kind === 'grant') return 'a request for access';
  return card.isOutside ? 'a call OUTSIDE THE GRANT to approve' : 'a call to approve';
}

const environments = (card: RequestCard) =>
  card.environments.map(({ name, production }) => (production ? name.toUpperCase() : name)).join(' + ');

function agentFacts({ agent }: RequestCard) {
  const { name, executable, sha256, parent, started_at } = agent;
  return {
    Agent: agent.attested ? name : `${name}, unattested`,
    'Signed by': agent.signer,
    Package: agent.package,
    Executable: executable && executable + (sha256 ? `  (SHA-256 ${sha256.slice(0, 16)}…)` : ''),
    Script: agent.script,
    Started: started_at && at(started_at) + (parent ? ` by ${parent}` : ''),
    'Its claim': agent.claimedName,
  };
}

function grantLines(card: GrantCard): string[] {
  const now = Date.now();
  const end = card.endsAt(now);
  return [
    'What it may do (allow: with no prompt; ask: a prompt for each call)',
    ...card.rules.flatMap((rule, place) => ruleLines(`${place + 1} ${rule.verdict}`, rule)),
    ...facts({
      Refused: excludedLines(card),
      'Proved by': card.proofs,
      Replaces: card.replaces,
      'At most': card.limits,
      Lasts: `${formatDuration(end - now)}, until about ${at(end)}`,
    }),
  ];
}

function ruleLines(label: string, { text, meaning, effects, warnings, sideEffect }: CardRule): string[] {
  return facts({
    [label]: [
      text,
      `${meaning.replace(/\.$/, '')} · ${effects.line}`,
      ...warnings.map((warning) => `WARNING: ${warning}`),
      sideEffect && `With your changes, it ${sideEffect}.`,
    ],
  });
}

function widerLines({ wider, grantEndsAt }: CallCard): string[] {
  if (!wider) return [];
  return [
    `Only if you also add ${wider.what} to the grant (allow: with no prompt; ask: a prompt for each call)`,
    ...wider.added.flatMap((rule) => ruleLines(`+ ${rule.verdict}`, rule)),
    ...facts({
      Keeps: wider.kept.map(({ verdict, text }) => `${verdict} ${text}`),
      Refused: excludedLines(wider),
      Replaces: `${wider.replaces ?? ''}, with the same end: ${at(grantEndsAt)}`,
      'At most': wider.limits,
    }),
  ];
}

function callLines(card: CallCard): string[] {
  const { input } = card;
  return [
    ...(input ? [`${card.inputName}: ${input.about}`, ...block(input.data)] : []),
    `${card.destination} ${card.target} once, exactly as shown`,
    ...block(card.sent),
    ...facts({
      'Time limit': card.timeLimit,
      Effect: card.effects.line,
      'Grant ends': until(card.grantEndsAt),
    }),
  ];
}
