/** What several vendors have in common. */
import * as z from 'zod';

/** Also takes Jira's offsets, which have no colon. */
export const Timestamp = z.string().transform(Date.parse).pipe(z.number());
/** An item's state counts even when a time beside it is missing or unreadable. */
export const OptionalTimestamp = Timestamp.optional().catch(undefined);

export function bearer(token: string | undefined): Record<string, string> {
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}

/** Path segments that need no escaping, and that no server reads as a step upwards. */
export function isProjectPath(text: string): boolean {
  return text.split('/').every((segment) => /^[\w.-]+$/.test(segment) && /\w/.test(segment));
}

/** The number at the end of a word such as `GH-12`. */
export function numberIn(word: string): string | undefined {
  return /(?<!\d)0*([1-9]\d{0,9})$/.exec(word)?.[1];
}

/** Such as `INC-482`. */
export function teamKey(word: string | null | undefined): string | undefined {
  return word && /^[a-z]\w{0,30}-\d{1,10}$/i.test(word) ? word.toUpperCase() : undefined;
}
