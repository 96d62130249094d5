/**
 * The source of a pattern for a regular expression that stands between two `delimiter`s in awk or sed. Their versions
 * disagree on whether a delimiter inside `[…]` ends it, and one could hide code there. So none may stand inside.
 */
export function regexBody(delimiter: string): string {
  const member = String.raw`[^\][\\${delimiter}\n]|\\[^[\n]|\[:[a-z]+:\]`;
  const bracket = String.raw`\[(?:\^|(?!\^))(?:\]|${member})(?:${member})*\]`;
  return String.raw`(?:[^[\\${delimiter}\n]|\\[^\n]|${bracket})*`;
}
