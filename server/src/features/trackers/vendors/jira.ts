import * as z from 'zod';
import type { HistoryQuery, Vendor } from '.';
import { bearer, OptionalTimestamp, teamKey, Timestamp } from './shared';

/** Each site names its own statuses, so only the category says what one means. */
const JiraStatus = z.object({ statusCategory: z.object({ key: z.string() }) });
const isDone = (status: z.infer<typeof JiraStatus>) => status.statusCategory.key === 'done';

const Issue = z.object({
  fields: z.object({
    status: JiraStatus,
    updated: OptionalTimestamp,
    /** Only Jira Cloud has this. */
    statuscategorychangedate: OptionalTimestamp,
    resolutiondate: OptionalTimestamp,
  }),
});
const fields = Object.keys(Issue.shape.fields.shape).join();

const Change = z.object({
  created: Timestamp,
  items: z.array(z.object({ field: z.string(), to: z.string().nullish() })),
});
const WithChangelog = z.object({
  changelog: z.object({ total: z.number().optional(), histories: z.array(Change) }),
});
const ChangelogPage = z.object({ values: z.array(Change) });

export const jira: Vendor = {
  example: 'https://example.atlassian.net',
  apiUrl: ({ href }) => href,
  keyOfPage: (path, query) =>
    teamKey(query.get('selectedIssue')) ?? teamKey(/\/(?:browse|projects\/.+)\/([^/]+)\/?$/.exec(path)?.[1]),
  keyOfWord: teamKey,
  // Jira Cloud takes EMAIL:TOKEN; Data Center takes a personal access token.
  headers: (token) =>
    token?.includes(':')
      ? { authorization: `Basic ${Buffer.from(token).toString('base64')}` }
      : bearer(token),
  ask: (key) => ({ path: `/rest/api/2/issue/${key}?fields=${fields}` }),
  read(json) {
    const issue = Issue.safeParse(json).data?.fields;
    const closedAt = issue?.statuscategorychangedate ?? issue?.resolutiondate;
    return issue && { closed: isDone(issue.status), closedAt, changedAt: issue.updated };
  },
  async closes(query) {
    const moves = (await changelogOf(query))
      .filter(({ created }) => created >= query.since)
      .flatMap(({ created, items }) =>
        items.flatMap(({ field, to }) =>
          field === 'status' && to && /^\d+$/.test(to) ? { created, to } : [],
        ),
      );
    // The changelog gives a status's id, and not its category.
    const done = new Set<string>();
    for (const id of new Set(moves.map(({ to }) => to))) {
      const { data } = await query.get({ path: `/rest/api/2/status/${id}` }, JiraStatus);
      if (isDone(data)) done.add(id);
    }
    return moves.filter(({ to }) => done.has(to)).map(({ created }) => created);
  },
  quota: { remaining: 'x-ratelimit-remaining', reset: 'x-ratelimit-reset', resetAt: Date.parse },
};

/** Data Center sends the whole changelog with the issue. Cloud sends 100 changes, and has pages for the rest. */
async function changelogOf({ key, get }: HistoryQuery): Promise<z.infer<typeof Change>[]> {
  const issue = `/rest/api/2/issue/${key}`;
  const { data } = await get({ path: `${issue}?fields=status&expand=changelog` }, WithChangelog);
  const { histories, total = 0 } = data.changelog;
  if (histories.length >= total) return histories;
  const changes: z.infer<typeof Change>[] = [];
  while (changes.length < total) {
    const page = await get(
      { path: `${issue}/changelog?maxResults=100&startAt=${changes.length}` },
      ChangelogPage,
    );
    changes.push(...page.data.values);
  }
  return changes;
}
