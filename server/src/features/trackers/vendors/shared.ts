/** What several vendors have in common. */
import * as z from 'zod';
import type { ItemState, HistoryQuery } from '.';

/** Also takes Jira's offsets, which have no colon. */
export const Timestamp = z.string().transform(Date.parse).pipe(z.number());
/** An item's state counts even when a time beside it is missing or unreadable. */
export const OptionalTimestamp = Timestamp.optional().catch(undefined);

const Issue = z.object({
  state: z.enum(['open', 'opened', 'closed']),
  closed_at: OptionalTimestamp,
  updated_at: OptionalTimestamp,
});

/** Reads an issue of GitHub's or GitLab's. */
export function readIssue(json: unknown): ItemState | undefined {
  const issue = Issue.safeParse(json).data;
  return (
    issue && { closed: issue.state === 'closed', closedAt: issue.closed_at, changedAt: issue.updated_at }
  );
}

/** Every page of a list that GitHub or GitLab serves. The address in `Link` is never followed. */
export async function allPages<T>(path: string, entry: z.ZodType<T>, { get }: HistoryQuery): Promise<T[]> {
  const entries: T[] = [];
  for (let page = 1; ; page++) {
    const { data, headers } = await get({ path: `${path}?per_page=100&page=${page}` }, z.array(entry));
    entries.push(...data);
    if (!String(headers.link).includes('rel="next"')) return entries;
  }
}

export const epochSeconds = (value: string) => Number(value) * 1000;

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

/** Such as `acme/shop#12`. */
export function projectKey(project: string | undefined, number: string | undefined): string | undefined {
  return project && number && isProjectPath(project) ? `${project.toLowerCase()}#${number}` : undefined;
}

/** Such as `INC-482`. */
export function teamKey(word: string | null | undefined): string | undefined {
  return word && /^[a-z]\w{0,30}-\d{1,10}$/i.test(word) ? word.toUpperCase() : undefined;
}
