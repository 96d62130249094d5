import { invalid } from '../../protocol/errors';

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
