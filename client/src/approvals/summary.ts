/** Requests, in the few words of a notification. Whatever an agent wrote is inside quotation marks that it cannot close. */
import type { PendingRequest } from '../../../server/src/protocol/request';
import {
  type CallCard,
  cardOf,
  type CardRule,
  environmentNames,
  environmentsOf,
  type GrantCard,
  type RequestCard,
} from '../../../server/src/words/card';
import { plural } from '../../../server/src/words/text';
import { formatDuration, localTime } from '../../../server/src/words/time';
import { plain, shorten } from '../ui/text';

/** As much as a person reads in a notification, which has about 50 characters a line. */
const longest = 400;
const longestPart = 80;
const longestName = 50;
const longestReminder = 40;

/** Makes one part of the text fit to show. */
type Fit = (part: string, length?: number) => string;
const unchanged: Fit = (part) => part;
const brief: Fit = (part, length = longestPart) => shorten(plain(withoutQuotes(part)), length);

/** `whole` is true if the text holds all that an approval would permit, exactly. `person` is the store's own. */
export function summarize(request: PendingRequest, person: string, now: number) {
  const card = cardOf(request);
  const full = card.kind === 'grant' ? wholeGrant(card, now) : wholeCall(card);
  const whole =
    full.length <= longest && plain(full) === full && readsExactly(card) && isOrdinary(card, person);
  if (card.kind === 'call') return { text: whole ? full : briefCall(card), whole };
  return { text: whole ? withTracking(full, card) : briefGrant(card, now), whole };
}

/** Requests that came together. */
export function summarizeSeveral(requests: PendingRequest[]): string {
  const cards = requests.map((request) => cardOf(request));
  const environments = environmentsOf(requests.flatMap(({ targets }) => targets));
  const agents = some(cards.map((card) => agentName(card, brief)));
  const tasks = some(cards.map(({ task }) => quotedTask(task)));
  const where = brief(environmentNames({ environments }).toUpperCase());
  return `${where}: ${requests.length} requests are waiting, from ${agents}, for ${tasks}.`;
}

export const quotedTask = (task: string) => `“${brief(task, longestName)}”`;

const whereAndWho = (card: RequestCard, fit: Fit) =>
  `${fit(environmentNames(card).toUpperCase())}: ${agentName(card, fit)}`;

const why = ({ task, purpose }: RequestCard, fit: Fit, length?: number) =>
  `“${fit(task, longestName)}: ${fit(purpose, length)}”`;

const grantLead = (card: GrantCard, fit: Fit) => `${whereAndWho(card, fit)}, for ${why(card, fit)},`;

/** A call's purpose was approved with its grant, so it comes last, and only as a reminder. */
const reminder = (card: CallCard) => `For ${why(card, brief, longestReminder)}.`;

/** An agent chooses its own file names. One with spaces could read as a sentence, so it is quoted. */
function agentName({ agent: { name, attested } }: RequestCard, fit: Fit): string {
  const isUsual = /^(\S+|VS Code extension host|Codex background server) \((\S+, )?pid \d+\)$/.test(name);
  return isUsual || (!attested && name === 'unattested process') ? fit(name) : `“${fit(name)}”`;
}

function wholeGrant(card: GrantCard, now: number): string {
  const end = card.endsAt(now);
  const list = (heading: string, verdict: CardRule['verdict']) => {
    const texts = card.rules.filter((rule) => rule.verdict === verdict).map(({ text }) => `“${text}”`);
    return texts.length === 0 ? '' : ` ${heading}: ${texts.join(', ')}.`;
  };
  const asked =
    `asks for ${formatDuration(end - now)}, until about ${localTime(end, now)}.` +
    list('With no prompt', 'allow') +
    list('With a prompt each time', 'ask') +
    list('Refused', 'refused');
  return [grantLead(card, unchanged), asked, ...card.warnings].join(' ');
}

function briefGrant(card: GrantCard, now: number): string {
  const targets = some(card.targets.map(({ name }) => name));
  const warnings = card.warnings.length + card.rules.flatMap((rule) => rule.warnings).length;
  const toRead =
    plural(card.rules.length, 'rule') + (warnings > 0 ? ` and ${plural(warnings, 'warning')}` : '');
  return `${grantLead(card, brief)} asks for ${formatDuration(card.endsAt(now) - now)} on ${targets}. Review its ${toRead}.`;
}

const risk = ({ irreversible }: CallCard) => (irreversible ? ' This cannot be undone.' : '');

function wholeCall(card: CallCard): string {
  const asked = `asks to ${card.verb} “${card.line}” on ${card.target}, once, within ${card.timeLimit}.${risk(card)}`;
  return [whereAndWho(card, unchanged), asked, ...card.warnings, reminder(card)].join(' ');
}

function briefCall(card: CallCard): string {
  const input = card.inputSize === undefined ? '' : `, with ${plural(card.inputSize, 'byte')} of input`;
  const asked = `asks to ${card.verb} “${brief(card.line)}” on ${card.target}${input}${card.isOutside ? ', outside its grant' : ''}.`;
  return `${whereAndWho(card, brief)} ${asked}${risk(card)} ${reminder(card)} Review it to see the whole request.`;
}

/** Adds whether closing the task's item ends the grant, if that fits. It permits nothing, so it may be left to the card. */
function withTracking(text: string, { tracking }: GrantCard): string {
  const longer = tracking ? `${text} ${plain(tracking.words)}` : text;
  return longer.length <= longest ? longer : text;
}

/** A notification folds runs of spaces, letters of other scripts can pass for ASCII, and `: ` ends the task. */
function readsExactly(card: RequestCard): boolean {
  const actions = card.kind === 'grant' ? card.rules.map(({ text }) => text) : [card.line];
  const prose = [card.agent.name, card.task, card.purpose];
  return (
    actions.every((text) => /^[!-~]+( [!-~]+)*$/.test(text)) &&
    prose.every((text) => plain(withoutQuotes(text)) === text && !/\s\s|\p{M}{3}/u.test(text)) &&
    !/:\s/.test(card.task)
  );
}

/** False if the card has something to show that the text leaves out. */
function isOrdinary(card: RequestCard, person: string): boolean {
  if (!card.agent.attested || card.subject !== person) return false;
  if (card.kind === 'call') return card.fitsOneLine;
  return (card.owner ?? person) === person && card.rules.every(({ warnings }) => warnings.length === 0);
}

/** Quotation marks, and the primes, accents and ornaments that look like them. */
const quoteLike = /(?:[\p{Quotation_Mark}`´¨ʹ-˿׳״′-‷⁗❛-❠〃\u{1f676}-\u{1f678}]|(?<!\p{L}\p{M}*)\p{M})+/gu;

/** Leaves only single apostrophes. */
const withoutQuotes = (text: string) =>
  text.replace(quoteLike, (marks) => (/^['’`]$/.test(marks) ? marks : "'"));

/** Such as `a, b and 3 more`, each named once. */
function some(names: string[]): string {
  const distinct = [...new Set(names)];
  const named = distinct.length > 3 ? [...distinct.slice(0, 2), `${distinct.length - 2} more`] : distinct;
  return new Intl.ListFormat('en-GB').format(named);
}
