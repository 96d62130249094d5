/** A request's card, in the few sentences of a notification. */
import type { PendingRequest } from '../../../server/src/protocol/request';
import {
  type CallCard,
  cardOf,
  type CardRule,
  environmentNames,
  type GrantCard,
  type RequestCard,
} from '../../../server/src/words/card';
import { plural } from '../../../server/src/words/text';
import { formatDuration, localTime } from '../../../server/src/words/time';
import { plain } from '../ui/text';

/** As much as a person reads in a notification. VS Code itself cuts one at 1,000. */
const longest = 500;
const longestBrief = 900;
const longestPart = 120;

/** `whole` is true if the text holds all that an approval would permit, exactly. `person` is the store's own. */
export function summarize(request: PendingRequest, person: string, now: number) {
  const card = cardOf(request);
  const actions = card.kind === 'grant' ? card.rules.map(({ text }) => text) : [card.line];
  const full = compose(card, now, (part) => part);
  const whole =
    full.length <= longest &&
    plain(full) === full &&
    actions.every(isPlainAction) &&
    [card.agent.name, card.task, card.purpose].every(isPlainProse) &&
    card.subject === person &&
    !hasMoreToShow(card, person);
  if (whole) return { text: withTracking(full, card, longest), whole };
  const brief = compose(card, now, (part) => shorten(plain(part), longestPart));
  return {
    text: `${withTracking(shorten(brief, longestBrief), card, longestBrief)} Review it to see the whole request.`,
    whole,
  };
}

/** Adds whether closing the task's item ends the grant, if that fits. It permits nothing, so it may be left to the card. */
function withTracking(text: string, { tracking }: RequestCard, room: number): string {
  const longer = tracking ? `${text} ${plain(tracking.words)}` : text;
  return longer.length <= room ? longer : text;
}

/** A notification folds runs of spaces, and letters of other scripts can pass for these. */
const isPlainAction = (text: string) => /^[!-~]+( [!-~]+)*$/.test(text);

/** Quotation marks would let the agent's words pose as Curfew's. */
const isPlainProse = (text: string) => !/["“”„‟＂″]|\s\s|\p{M}{3}/u.test(text);

function hasMoreToShow(card: RequestCard, person: string): boolean {
  if (!card.agent.attested) return true;
  if (card.kind === 'call') return !card.fitsOneLine;
  return (card.owner ?? person) !== person || card.rules.some(({ warnings }) => warnings.length > 0);
}

/** Makes one part of the text short enough. */
type Fit = (part: string) => string;

function compose(card: RequestCard, now: number, fit: Fit): string {
  const lead = `${fit(environmentNames(card).toUpperCase())}: ${fit(card.agent.name)}`;
  const asked = card.kind === 'grant' ? grantSentences(card, now, fit) : callSentences(card, now, fit);
  const facts = [lead, asked, ...card.warnings.map(fit)].join(' ');
  return `${facts} Its purpose, for “${fit(card.task)}”: “${fit(card.purpose)}”.`;
}

function grantSentences(card: GrantCard, now: number, fit: Fit): string {
  const end = card.endsAt(now);
  const list = (heading: string, verdict: CardRule['verdict']) => {
    const texts = card.rules.filter((rule) => rule.verdict === verdict).map(({ text }) => `“${text}”`);
    const joined = fit(texts.join(', '));
    const count = joined.endsWith('…') ? ` (${plural(texts.length, 'rule')})` : '';
    return texts.length === 0 ? '' : ` ${heading}: ${joined}${count}.`;
  };
  return (
    `asks for ${formatDuration(end - now)}, until about ${localTime(end, now)}.` +
    list('With no prompt', 'allow') +
    list('With a prompt each time', 'ask') +
    list('Refused', 'refused')
  );
}

function callSentences(card: CallCard, now: number, fit: Fit): string {
  const risk = card.irreversible ? ' This cannot be undone.' : '';
  const limits = `Its time limit is ${card.timeLimit}. Its grant ends at ${localTime(card.grantEndsAt, now)}.`;
  return `asks to ${card.verb} “${fit(card.line)}” on ${card.target}, once.${risk} ${limits}`;
}

function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…`;
}
