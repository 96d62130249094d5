/** Controls, bidi and other format marks, lone surrogates, and whatever else draws as nothing. */
const unseen = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out characters that could hide or rearrange text, so that a person sees all that is there. */
export function visible(text: string, { multiline = false } = {}): string {
  return text.replace(unseen, (character) => {
    if (character === '\n') return multiline ? character : '\\n';
    return spelt(character);
  });
}

/**
 * `visible`, for what will be sent. Blanks that pass for a space are spelt out too, because a shell splits
 * no word at one: after a no-break space, `#` starts no comment.
 */
export function exact(text: string): string {
  return visible(text, { multiline: true }).replace(/(?! )[\p{Zs}\u2800]/gu, spelt);
}

const spelt = (character: string) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;

/** Parts of a line, with a dot between them. Only strings and numbers count, so a part may be `condition && text`. */
export function joined(...parts: unknown[]): string {
  return parts.filter((part) => typeof part === 'number' || (typeof part === 'string' && part)).join(' · ');
}

/** `out_of_scope` as `Out of scope`. */
export const sentence = (name: string) =>
  name.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Such as `1,200`, whatever the machine's locale. */
export const number = (count: number) => count.toLocaleString('en-US');

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** A word as a POSIX shell quotes it. */
export function quoteWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
