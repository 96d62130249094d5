/** A request as a person reads it before deciding. What would be permitted comes last, next to the question. */
import { formatDuration } from '../words/time';
import { actionOf, environmentsOf, targetNotes } from '../words/labels';
import { endOf, narrow } from '../protocol/narrow';
import type { PendingCall, PendingGrant, PendingRequest } from '../protocol/request';
import { classWords, excludedLines, inFlightWords, verdictWord } from '../words/rules';
import type { RuleView } from '../protocol/rule';
import type { RunView } from '../protocol/run';
import type { Narrowing } from '../protocol/terms';
import { plural } from '../words/text';
import { at, block, facts, until } from './format';

export const claimsOf = (request: PendingRequest) => (request.kind === 'grant' ? request.content : request);

export function environmentLabel({ targets }: PendingRequest): string {
  return environmentsOf(targets)
    .map(({ name, production }) => (production ? name.toUpperCase() : name))
    .join(' + ');
}

/** With a `narrowing`, the request must be what `request/show` gives for it. */
export function card(request: PendingRequest, narrowing?: Narrowing): string[] {
  const { id, kind, run, subject, targets, warnings } = request;
  const { task, purpose, done_when, owner } = claimsOf(request);
  const proposer = kind === 'grant' && request.proposed_by;
  return [
    '',
    `${environmentLabel(request)}: ${kind === 'grant' ? 'a request for access' : 'a call to approve'}, ${id}`,
    ...facts({
      ...runFacts(run),
      For: subject,
      Targets: targets.map(
        (target) => `${target.name}  ${target.address}  (${targetNotes(target).join(', ')})`,
      ),
      Lapses: until(request.lapses_at),
    }),
    proposer ? `Why, as drawn up by ${proposer}` : 'Why, as the agent claims',
    ...facts({ Task: task, Purpose: purpose, 'Done when': done_when, Owner: owner }),
    ...(kind === 'grant' ? grantLines(request, narrowing) : callLines(request)),
    ...facts({ Tracker: request.tracking?.words, WARNING: warnings }),
    '',
  ];
}

function runFacts({ actor, process, claimed_name }: RunView) {
  const { attested, signer, os_package, npm_package, executable, sha256, script, parent, started_at } =
    process;
  return {
    Agent: attested ? actor : `${actor}, unattested`,
    'Signed by': signer,
    Package: [os_package, npm_package].filter(Boolean).join(', '),
    Executable: executable && executable + (sha256 ? `  (SHA-256 ${sha256.slice(0, 16)}…)` : ''),
    Script: script,
    Started:
      started_at &&
      at(started_at) + (parent ? ` by ${parent.executable ?? 'unknown'} (pid ${parent.pid})` : ''),
    'Its claim': claimed_name,
  };
}

function grantLines(request: PendingGrant, narrowing: Narrowing = {}): string[] {
  const { content, rules } = request;
  const terms = narrow(content, narrowing);
  const { max_calls, rate_per_min } = terms;
  const end = endOf(terms, Date.now());
  const mode = (rule: RuleView, place: number) =>
    narrowing.drop?.includes(place) ? 'dropped' : verdictWord(rule);
  return [
    'What it may do (allow: with no prompt; ask: a prompt for each call)',
    ...rules.flatMap((rule, place) =>
      facts({
        [`${place + 1} ${mode(rule, place)}`]: [
          rule.text,
          [rule.words.replace(/\.$/, ''), ...effects(rule)].join(' · '),
          ...rule.warnings.map((warning) => `WARNING: ${warning}`),
        ],
      }),
    ),
    ...facts({
      Refused: excludedLines(request),
      'Proved by': terms.verify,
      Replaces: terms.supersedes,
      'At most': [
        max_calls && plural(max_calls, 'call'),
        rate_per_min && `${plural(rate_per_min, 'call')} a minute`,
      ]
        .filter(Boolean)
        .join(', '),
      Lasts: `${formatDuration(end - Date.now())}, until about ${at(end)}`,
    }),
  ];
}

function effects(action: Pick<RuleView, 'class' | 'on_end' | 'by'>): string[] {
  const only = action.by ? [`Only ${action.by} may approve`] : [];
  return [classWords[action.class], inFlightWords[action.on_end], ...only];
}

function callLines(request: PendingCall): string[] {
  const { target, headers = [], command, timeout_ms } = request.content;
  const sent = [actionOf(request), ...headers.map(([name, value]) => `${name}: ${value}`)];
  return [
    ...inputLines(request),
    `${command === undefined ? 'Sent to' : 'Run on'} ${target} once, exactly as shown`,
    ...block(sent.join('\n')),
    ...facts({
      'Time limit': formatDuration(timeout_ms),
      Effect: effects(request).join(' · '),
      'Grant ends': until(request.ends_at),
    }),
  ];
}

function inputLines({ content, input }: PendingCall): string[] {
  if (!content.input || !input) return [];
  const name = content.command === undefined ? 'The body' : 'Standard input';
  const size = plural(content.input.size, 'byte');
  return [
    `${name}: ${size}${input.encoding === 'text' ? '' : ' that are not text, in base64'}`,
    ...block(input.data),
  ];
}
