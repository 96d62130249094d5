import { invalid } from '../../protocol/errors';
import type { TrackerItem } from '../../protocol/grant';
import type { Tracker } from './protocol/schema';
import { vendors } from './vendors';

/** The item that a task's text links it to: the first that it names. Later ones tend to be background. */
export function linkOf(task: string, trackers: Tracker[]): TrackerItem | undefined {
  return itemsIn(task, trackers)[0];
}

/** The items that a task names anywhere in its text, in order and each once. */
export function itemsIn(task: string, trackers: Tracker[]): TrackerItem[] {
  // In prose, a loose pattern would also match a plain number or word: `\d+` the 500 of "Fix 500 errors".
  const words = task
    .split(/[\s,;()[\]<>"'`“”‘’]+/)
    .map((word) => word.replace(/[:.!?]+$/, ''))
    .filter((word) => /\d/.test(word) && /\D/.test(word));
  const items = [firstWordLink(task, trackers), ...words.map((word) => linkOfWord(word, trackers))].filter(
    (item) => item !== undefined,
  );
  return items.filter((item, index) => items.findIndex((other) => sameItem(other, item)) === index);
}

/** What a text's first word names. */
export function firstWordLink(text: string, trackers: Tracker[]): TrackerItem | undefined {
  const [word = ''] = text.split(/\s/, 1);
  return linkOfWord(word.replace(/[:,;.]$/, ''), trackers);
}

/**
 * A word names an item as a page of a tracker or as a key. The text is an agent's: it only ever picks a
 * tracker and gives a key of that vendor's shape, and no address is taken from it.
 */
function linkOfWord(word: string, trackers: Tracker[]): TrackerItem | undefined {
  const page = /^https?:/i.test(word) ? URL.parse(word) : null;
  const narrowestFirst = trackers.toSorted((a, b) => reach(b) - reach(a));
  for (const tracker of page ? narrowestFirst : trackers) {
    const key = page ? keyOfPage(page, tracker) : keyOfWord(word, tracker);
    if (key) return { tracker: tracker.name, key };
  }
  return undefined;
}

export function keyOfPage(page: URL, { kind, url, project }: Tracker): string | undefined {
  const address = page.origin + page.pathname;
  if (!url || !address.toLowerCase().startsWith(`${url.toLowerCase()}/`)) return undefined;
  const key = vendors[kind]?.keyOfPage(address.slice(url.length), page.searchParams);
  return !project || key?.startsWith(`${project}/`) || key?.startsWith(`${project}#`) ? key : undefined;
}

export function sameItem(a: TrackerItem, b: TrackerItem): boolean {
  return a.tracker === b.tracker && a.key === b.key;
}

function keyOfWord(word: string, tracker: Tracker): string | undefined {
  if (!tracker.patterns.some((pattern) => matches(pattern, word))) return undefined;
  const vendor = vendors[tracker.kind];
  return vendor ? vendor.keyOfWord(word, tracker) : word.toUpperCase();
}

function reach({ url = '', project = '' }: Tracker): number {
  return url.length + project.length;
}

// An agent chooses the text that a pattern meets. Matching stays quick because the word is short, and
// the pattern has few repeats and alternatives, none inside another.
const longestWord = 32;
const mostChoices = 4;

const character = String.raw`[\w#/-]|\\[dw.#/-]|\[(?:[\w.#/-]|\\[dw.-])+\]`;
const repeat = String.raw`[+*?]|\{\d{1,2}(?:,\d{0,2})?\}`;
const alternatives = String.raw`\((?:\?:)?[\w-]+(?:\|[\w-]+)*\)`;
const piece = new RegExp(`(?:${character})(${repeat})?|(${alternatives})`, 'gy');

const hint = String.raw`Use letters, digits, \d, \w, [classes], and up to ${mostChoices} repeats or (ONE|OTHER) groups, as in 'INC-\d+'.`;

/** Returns the pattern without anchors, or throws if some word could make it slow. */
export function checkPattern(text: string): string {
  const pattern = text.replace(/^\^/, '').replace(/\$$/, '');
  const refusal = invalid(`${JSON.stringify(text)} is not a key pattern.`, hint);
  const pieces = [...pattern.matchAll(piece)];
  const choices = pieces.filter(([, repeated, grouped]) => repeated ?? grouped);
  if (!pattern || pieces.map(([whole]) => whole).join('') !== pattern || choices.length > mostChoices) {
    throw refusal;
  }
  try {
    compile(pattern);
  } catch {
    throw refusal;
  }
  return pattern;
}

export function matches(pattern: string, word: string): boolean {
  return word.length <= longestWord && compile(pattern).test(word);
}

function compile(pattern: string): RegExp {
  return new RegExp(`^${pattern}$`, 'i');
}
