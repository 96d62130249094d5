import { formatDuration, localTime } from '../../../server/src/words/time';
import { actionOf, environmentsOf } from '../../../server/src/words/labels';
import { endOf } from '../../../server/src/protocol/narrow';
import type { PendingCall, PendingGrant, PendingRequest } from '../../../server/src/protocol/request';
import { verdictWord } from '../../../server/src/words/rules';
import { plural } from '../../../server/src/words/text';
import { plain } from '../ui/text';

/** As much as a person reads in a notification. VS Code itself cuts one at 1,000. */
const longest = 500;
const longestBrief = 900;
const longestPart = 120;

export interface Summary {
  text: string;
  /** The text holds all that an approval would permit, exactly as it is. */
  whole: boolean;
}

export const taskOf = (request: PendingRequest) =>
  (request.kind === 'grant' ? request.content : request).task;
export const purposeOf = (request: PendingRequest) =>
  (request.kind === 'grant' ? request.content : request).purpose;

export function environmentLabel(targets: PendingRequest['targets']): string {
  const names = environmentsOf(targets).map(({ name }) => name);
  return names.join(' + ');
}

/** A request in the few sentences of a notification. `person` is the store's own. */
export function summarize(request: PendingRequest, person: string, now: number): Summary {
  const actions =
    request.kind === 'grant' ? request.content.rules.map(({ text }) => text) : [actionOf(request)];
  const words = [request.run.actor, taskOf(request), purposeOf(request)];
  const full = compose(request, now, (part) => part);
  const whole =
    full.length <= longest &&
    plain(full) === full &&
    actions.every(isPlainAction) &&
    words.every(isPlainProse) &&
    request.subject === person &&
    !hasMoreToShow(request, person);
  if (whole) return { text: withTracking(full, request, longest), whole };
  const brief = compose(request, now, (part) => shorten(plain(part), longestPart));
  return {
    text: `${withTracking(shorten(brief, longestBrief), request, longestBrief)} Review it to see the whole request.`,
    whole,
  };
}

/** Adds whether closing the task's item ends the grant, if that fits. It permits nothing, so it may be left to the card. */
function withTracking(text: string, { tracking }: PendingRequest, room: number): string {
  const longer = tracking ? `${text} ${plain(tracking.words)}` : text;
  return longer.length <= room ? longer : text;
}

/** A notification folds runs of spaces, and letters of other scripts can pass for these. */
const isPlainAction = (text: string) => /^[!-~]+( [!-~]+)*$/.test(text);

/** Quotation marks would let the agent's words pose as Curfew's. */
const isPlainProse = (text: string) => !/["“”„‟＂″]|\s\s|\p{M}{3}/u.test(text);

function hasMoreToShow(request: PendingRequest, person: string): boolean {
  if (!request.run.process.attested) return true;
  if (request.kind === 'grant') {
    const { owner = person } = request.content;
    return owner !== person || request.rules.some(({ warnings }) => warnings.length > 0);
  }
  return request.content.input !== undefined || Boolean(request.content.headers?.length);
}

type Fit = (part: string) => string;

function compose(request: PendingRequest, now: number, fit: Fit): string {
  const lead = `${fit(environmentLabel(request.targets).toUpperCase())}: ${fit(request.run.actor)}`;
  const wish = request.kind === 'grant' ? grantWish(request, now, fit) : callWish(request, now, fit);
  const facts = [lead, wish, ...request.warnings.map(fit)].join(' ');
  return `${facts} Its purpose, for “${fit(taskOf(request))}”: “${fit(purposeOf(request))}”.`;
}

function grantWish({ content, rules }: PendingGrant, now: number, fit: Fit): string {
  const end = endOf(content, now);
  const list = (heading: string, verdict: ReturnType<typeof verdictWord>) => {
    const texts = content.rules
      .filter((_, at) => rules[at] && verdictWord(rules[at]) === verdict)
      .map(({ text }) => `“${text}”`);
    const joined = texts.join(', ');
    const count = fit(joined).endsWith('…') ? ` (${plural(texts.length, 'rule')})` : '';
    return texts.length === 0 ? '' : ` ${heading}: ${fit(joined)}${count}.`;
  };
  const time = `asks for ${formatDuration(end - now)}, until about ${localTime(end, now)}.`;
  return (
    time +
    list('With no prompt', 'allow') +
    list('With a prompt each time', 'ask') +
    list('Refused', 'refused')
  );
}

function callWish(request: PendingCall, now: number, fit: Fit): string {
  const verb = request.content.command === undefined ? 'send' : 'run';
  const risk = request.class === 'irreversible' ? ' This cannot be undone.' : '';
  const limit = `Its time limit is ${formatDuration(request.content.timeout_ms)}.`;
  const end = `Its grant ends at ${localTime(request.ends_at, now)}.`;
  return `asks to ${verb} “${fit(actionOf(request))}” on ${request.content.target}, once.${risk} ${limit} ${end}`;
}

function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…`;
}
